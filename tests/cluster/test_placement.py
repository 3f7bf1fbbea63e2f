"""A node that polls on one host, and a node for sessions on another."""

import pytest
import redis
from django.conf import settings
from django.db import connection

from bots.models import SpeechEndpoint
from botyard.core.models import Node
from sessions.models import Turn
from tests.cluster.nodes import host_of, wait_holding, wait_joined
from tests.doubles.script import script
from tests.harness import wait_until
from tests.voice.notes import note

pytestmark = pytest.mark.cluster


def start_worker(yard, host="back", **variables):
    node = yard.start("--roles", "sessions", wait=False, HOST_NAME=host, **variables)
    return wait_joined(node)


def test_it_reaches_a_session_on_its_own_host_and_waits_while_that_is_down(new_cluster):
    yard = new_cluster()
    door = yard.add_bot()
    worker = start_worker(yard)
    yard.start("--roles", "web,bots", HOST_NAME="front")

    door.owner.say(script({"shell": "touch allowed"}, {"text": "Ran it."}))
    door.owner.press("Allow")
    door.owner.wait_for("Ran it.")
    assert (door.root / "allowed").exists()
    assert door.workspace.host == "back"
    door.owner.say(script({"text": "Never ending", "gate": "across"}))
    door.owner.wait_draft("Never")
    door.owner.say("/stop")
    wait_until(door.turns.filter(state=Turn.State.STOPPED).exists, "the turn to stop")
    refusal = yard.run("workspace", "add", "w", "--dir", yard.folder / "user", check=False).stderr
    assert "name the host that has the directory: back" in refusal

    assert worker.stop() == 0
    start_worker(yard, "elsewhere")
    door.ask("first while down", "is down")
    door.owner.say("second while down " + script({"text": "Caught up."}))
    wait_until(lambda: door.turns.filter(state=Turn.State.QUEUED).count() == 2)
    assert redis.from_url(yard.redis.url).llen("sessions.back") == 0
    start_worker(yard)
    door.owner.wait_for("Caught up.")
    assert "first while down" in door.model_saw()
    assert sum("is down" in text for text in door.owner.texts) == 1


def test_it_leaves_a_session_to_a_node_with_room_on_shared_storage(new_cluster, tmp_path):
    yard = new_cluster(DATA_DIR=tmp_path, MAX_SESSIONS=1)
    first, second = yard.add_bot(), yard.add_bot()
    full = yard.start(HOST_NAME="one")
    first.owner.say("quince " + script({"text": "Holding on.", "gate": "full"}))
    first.owner.wait_draft("Holding")
    second.owner.say(script({"text": "Found room."}))
    second.owner.wait_for("starts when there is room")

    roomy = start_worker(yard, "two")
    second.owner.wait_for("Found room.")
    assert host_of(yard, second) is roomy

    yard.doubles.anthropic.open("full")
    first.owner.wait_for("Holding on.")
    full.process.terminate()
    wait_until(lambda: not first.bot.sessions.get().node_id, "the session to be let go")
    yard.start("--roles", "bots", wait=False, HOST_NAME="three")
    first.ask(script({"text": "Moved."}), "Moved.")
    assert host_of(yard, first) is roomy
    assert "quince" in first.model_saw()
    assert first.workspace.host == ""


def test_it_works_through_the_loss_of_redis_and_of_postgresql(new_cluster, postgres):
    yard = new_cluster()
    door = yard.add_bot()
    start_worker(yard)
    front = yard.start("--roles", "web,bots", HOST_NAME="front")
    wait_holding(front, 1)

    yard.redis.stop()
    door.ask(script({"text": "Without Redis."}), "Without Redis.")
    yard.redis.start()
    broker = redis.from_url(yard.redis.url)
    wait_until(lambda: broker.pubsub_numsub("asgi__group__nodes")[0][1] == 2, "subscriptions")

    ids = set(Node.objects.values_list("pk", flat=True))
    seen = {node: len(node.output) for node in yard.nodes}

    def logs():
        return [node.output[start:] for node, start in seen.items()]

    postgres.stop()
    try:
        door.owner.say(script({"text": "After the outage."}))
        wait_until(lambda: all("lost its leases" in log for log in logs()))
        assert door.telegram.pending, "what is not stored is not confirmed"
    finally:
        postgres.start()
        connection.close()
    door.owner.wait_for("After the outage.")
    wait_until(lambda: Node.objects.exclude(pk__in=ids).count() == 2, "both to rejoin")
    for log in logs():
        assert log.count("lost its leases") == 1
        assert log.count("WARNING") + log.count("ERROR") < 20


def test_it_carries_files_and_voice_between_hosts_that_share_no_disk(new_cluster, doubles):
    yard = new_cluster()
    door = yard.add_bot(shell="auto")
    endpoint = {"url": doubles.openai.url, "key": door.key, "private": True}
    SpeechEndpoint.objects.create(tenant=door.bot.tenant, **endpoint)
    keys = {"SECRET_KEY": settings.SECRET_KEY, "ENCRYPTION_KEYS": settings.ENCRYPTION_KEYS[0]}
    start_worker(yard)
    for role in ("bots", "voice"):
        elsewhere = {"HOST_NAME": role, "HOME": yard.folder / role, **keys}
        wait_joined(yard.start("--roles", role, wait=False, **elsewhere))

    steps = [{"shell": "echo out > made.txt"}, {"text": "See made.txt"}]
    door.owner.send_document(b"came across", caption=script(*steps))
    assert door.owner.wait_for(lambda message: message.file).file.data == b"out\n"
    assert [path.read_bytes() for path in yard.home.rglob("uploads/*")] == [b"came across"]
    door.owner.send_voice(note("short_speech.ogg").audio)
    heard = door.owner.wait_for("🎤").text.removeprefix("🎤 ")
    door.wait_idle()
    assert heard in door.model_saw()
