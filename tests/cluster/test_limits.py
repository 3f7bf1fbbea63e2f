"""A node's limits: live agents, silence, memory and disk."""

import errno
import http.client
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from sessions.models import Turn
from tests.doubles.script import script
from tests.harness import wait_until

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]
ON_A_SMALL_DISK = (
    'cp -a home seed && mount -t tmpfs -o size=16m tmpfs home && cp -a seed/. home && exec "$@"'
)


def wait_evicted(door):
    wait_until(door.bot.sessions.filter(node=None).exists, "the session to be evicted")


@pytest.mark.parametrize(
    "limit", [{"IDLE_SECONDS": 0}, {"MIN_FREE_MB": 2**30}], ids=["age", "memory"]
)
def test_it_evicts_only_an_idle_agent_and_resumes_unnoticed(new_yard, limit):
    yard = new_yard(**limit)
    door = yard.add_bot(shell="auto")
    yard.start()
    door.ask("quince " + script({"shell": "sleep 1.2"}, {"text": "Worked on."}), "Worked on.")
    wait_evicted(door)
    said = len(door.owner.texts)
    door.ask(script({"text": "Resumed."}), "Resumed.")
    assert door.owner.texts[said:] == ["Resumed."]
    assert "quince" in door.model_saw()


def test_it_evicts_the_oldest_past_the_count_and_ends_a_stalled_turn(new_yard):
    yard = new_yard(MAX_SESSIONS=1, STALL_SECONDS=5)
    idle, stalled = yard.add_bot(), yard.add_bot()
    yard.start()
    idle.ask(script({"text": "Done here."}), "Done here.")
    stalled.owner.say(script({"text": "And then silence", "gate": "never"}))
    wait_evicted(idle)
    assert stalled.owner.wait_for("did nothing for").buttons == ["Continue"]
    assert stalled.turns.get().state == Turn.State.CUT


def test_it_says_once_that_a_turn_waits_for_room(new_yard):
    yard = new_yard(MAX_SESSIONS=1)
    working, waiting = yard.add_bot(), yard.add_bot()
    yard.start()
    working.owner.say(script({"text": "Holding on.", "gate": "the-only-slot"}))
    working.owner.wait_draft("Holding")
    waiting.owner.say(script({"text": "Had room."}))
    notice = waiting.owner.wait_for("starts when there is room", timeout=20)
    working.api.open("the-only-slot")
    waiting.owner.wait_for("Had room.")
    assert waiting.owner.texts == [notice.text, "Had room."]


def test_it_leaves_no_database_connection_open_after_a_request(yard):
    node = psutil.Process(yard.node.process.pid)
    web = http.client.HTTPConnection(urlsplit(yard.node.url).netloc)
    before = node.num_fds()
    for _ in range(40):
        web.request("GET", "/admin/", headers={"Cookie": f"botyard_session={'x' * 32}"})
        with web.getresponse() as response:
            assert (response.status, response.read()) == (302, b"")
    assert node.num_fds() < before + 20
    web.close()


def test_it_keeps_messages_through_a_full_disk(new_yard, tmp_path):
    probe = [*PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    try:
        subprocess.run(probe, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs a private mount namespace, for a small tmpfs")
    yard = new_yard(postgres_url="", template=None)
    door = yard.add_bot()
    yard.command = [*PRIVATE_MOUNTS, "sh", "-c", ON_A_SMALL_DISK, "sh", *yard.command]
    node = yard.start()
    door.telegram.wait_polling()

    ballast = Path(f"/proc/{node.process.pid}/root{yard.home}/ballast")
    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        ballast.write_bytes(bytes(17 * 2**20))
    door.owner.say(script({"text": "Room again."}))
    wait_until(lambda: "not taking writes" in node.output, "the node to notice")
    assert door.telegram.pending, "what is not stored is not confirmed"
    ballast.unlink()
    door.owner.wait_for("Room again.")
