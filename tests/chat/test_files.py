import base64
import os
import re
import stat
from pathlib import Path

from bots import parcels
from bots.chat.files.offering import named_in
from bots.models import Piece
from tests.doubles.script import script
from tests.harness import wait_until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def files(chat):
    return {message.file.name: message.file for message in chat.messages if message.file}


def test_it_makes_one_turn_of_an_album_however_slowly_it_downloads(yard, agent):
    door = yard.add_bot(agent=agent)
    door.telegram.fail("download", 502)
    with door.telegram.hold("getFile") as slow:
        door.owner.send_photo(PNG, media_group_id="7", caption=script({"text": "Three seen."}))
        for _ in range(2):
            door.owner.send_photo(PNG, media_group_id="7")
        slow.wait()
        door.telegram.wait_confirmed()
    door.owner.wait_for("Three seen.")
    assert door.turns.count() == 1
    assert len(re.findall(r"'type': '(?:input_)?image'", door.model_saw())) == 3


def test_it_saves_a_document_privately_where_a_sandbox_can_read_it(yard, needs_sandbox):
    door = yard.add_bot(confinement="sandbox")
    door.owner.send_document(b"#!/bin/sh\necho payload", "../../run me.SH")
    door.owner.wait_for("ok")
    saved = Path(re.search(r"saved as ([\w/.-]+)", door.model_saw())[1])
    assert re.fullmatch(r"[0-9a-f]{16}\.sh", saved.name)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    door.ask(script({"shell": f"cat {saved}"}, {"text": "Read."}), "Read.")
    assert "echo payload" in door.model_saw()


def test_it_marks_quotes_and_forwards_and_explains_the_rest(door):
    earlier = door.ask(script({"text": "Option one."}), "Option one.")
    door.owner.say("do this one " + script({"text": "Doing."}), reply_to=earlier)
    door.owner.wait_for("Doing.")
    assert "quoted message by 'Test']\n> Option one." in door.turns.last().prompt

    origin = {"type": "hidden_user", "sender_user_name": "Someone", "date": 1}
    door.owner.say("/lock", forward_origin=origin)
    door.owner.wait_for("ok")
    assert door.turns.last().prompt.endswith("not the user's]\n> /lock")

    door.owner.send_document(b"x", size=21 * 2**20)
    door.owner.wait_for("20 MB at most")
    door.owner.send(story={"chat": door.owner.room.raw, "id": 1})
    door.owner.wait_for("open a story")
    door.owner.edit(door.owner.say("/echo one"), "/echo two")
    door.owner.wait_for("An edit does not reach")

    door.telegram.fail("getFile", 400, description="Bad Request: wrong file_id")
    door.owner.send_document(b"x", caption=script({"text": "Second try."}))
    door.owner.press("Try again")
    door.owner.wait_for("Second try.")

    door.telegram.user(id=99).send_document(b"from a stranger")
    door.telegram.wait_confirmed()
    assert len(door.telegram.called("getFile")) == 2


def test_it_sends_deliverables_and_keeps_other_files_behind_an_owners_tap(yard, needs_git):
    door = yard.add_bot(shell="auto")
    door.root.mkdir(parents=True)
    (door.root / "README.md").write_text("old")
    work = {"shell": "echo a,b > report.csv; echo code > app.py; echo new >> README.md; >0.txt"}
    text = "See `report.csv`, 0.txt, app.py:3, README.md and missing.pdf."
    answer = door.ask(script(work, {"text": text}), "See report.csv", door.guest)
    wait_until(lambda: answer.buttons and files(door.guest), "the files to be offered")
    assert answer.buttons == ["Send app.py", "Send README.md"]
    door.guest.wait_for("0.txt cannot be sent")
    door.guest.press("Send app.py", answer).wait_answer()
    assert {name: file.data for name, file in files(door.guest).items()} == {
        "report.csv": b"a,b\n"
    }

    door.ask(script({"text": "It is in app.py"}), "It is in")
    door.owner.press("Send app.py")
    assert door.owner.wait_for(lambda message: message.file).file.data == b"code\n"


def test_it_sends_workspace_files_by_tool_but_never_the_hosts(
    yard, needs_sandbox, agent, tmp_path
):
    door = yard.add_bot(confinement="sandbox", agent=agent)
    door.root.mkdir(parents=True)
    (secret := tmp_path / "host.txt").write_text("of the host")
    (door.root / "link.txt").symlink_to(secret)
    (door.root / "small.png").write_bytes(PNG)
    (door.root / "large.png").write_bytes(PNG.ljust(10 * 2**20 + 1, b"\0"))
    paths = ["link.txt", str(secret), "small.png", "large.png"]
    calls = [{"call": "send_file", "input": {"path": path, "caption": "Look"}} for path in paths]
    answer = door.ask(script(*calls, {"text": f"Sent link.txt and {secret}"}), "Sent link")
    wait_until(lambda: not door.bot.sessions.get().errands.exists())
    sent = {name: file.kind for name, file in files(door.owner).items()}
    assert sent == {"small.png": "photo", "large.png": "document"}
    assert door.owner.texts.count("Look") == 2
    assert answer.buttons == []


def test_it_asks_before_sending_a_file_from_outside_a_host_workspace(door, tmp_path):
    (outside := tmp_path / "notes.txt").write_text("outside")
    request = door.ask(
        script({"call": "send_file", "input": {"path": str(outside)}}), "Allow send_file?"
    )
    assert str(outside) in request.text
    door.owner.press("Allow", request)
    assert door.owner.wait_for(lambda message: message.file).file.data == b"outside"


def test_it_keeps_a_large_file_in_pieces_until_it_is_sent(door):
    door.root.mkdir(parents=True)
    (door.root / "large.bin").write_bytes(data := os.urandom(2 * parcels.PIECE_BYTES + 1))
    with door.telegram.hold("sendDocument") as upload:
        door.owner.say(script({"call": "send_file", "input": {"path": "large.bin"}}))
        upload.wait()
        row = door.bot.outbox.get(file_name="large.bin")
        pieces = Piece.objects.filter(parcel=row.parcel)
        parcels.forget_pieces()
        assert (len(row.file), pieces.count()) == (0, 3)
    assert door.owner.wait_for(lambda message: message.file).file.data == data
    wait_until(door.bot.outbox.filter(pk=row.pk, state="sent").exists)
    parcels.forget_pieces()
    assert not pieces.exists()


def test_it_finds_file_names_in_prose():
    text = "Saved [it](out/a.pdf), `my notes.md`, src/b.py:10:2. See https://x.org, v1.2 or 3.14."
    assert set(named_in(text)) - {"notes.md"} == {"out/a.pdf", "my notes.md", "src/b.py"}
