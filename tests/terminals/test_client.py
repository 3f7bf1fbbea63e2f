"""The parts of `botyard mcp` that need no platform."""

import asyncio
import json

import pytest

from botyard.core.errors import Refused
from botyard.remote import pins
from botyard.remote.mailbox import Mailbox
from botyard.remote.wire import Delivery, State

HELLO = Delivery(id="message:1", kind="message", text="hello", meta={"chat_id": "7"})
ARRIVAL = State(holding=["bot"], waiting=[HELLO.id], new=[HELLO])


async def test_it_keeps_a_push_for_a_client_that_greets_before_it_first_waits():
    mailbox = Mailbox(lambda ids: None)
    mailbox.update(ARRIVAL)
    mailbox.pushed(await mailbox.next_push())
    mailbox.answered(chat_id=7)
    assert await mailbox.wait(0) == [HELLO]
    assert await mailbox.wait(0) == []


async def test_it_loses_nothing_to_a_cancelled_wait_and_repeats_nothing_for_a_new_socket():
    acknowledged = []
    mailbox = Mailbox(acknowledged.extend)
    waiting = asyncio.create_task(mailbox.wait(30))
    await asyncio.sleep(0)
    mailbox.update(ARRIVAL)
    waiting.cancel()
    await asyncio.wait([waiting])
    assert acknowledged == []
    assert await mailbox.wait(0) == [HELLO]
    mailbox.update(ARRIVAL)
    assert await mailbox.wait(0) == []
    assert acknowledged == [HELLO.id]


async def test_it_still_pushes_what_a_cancelled_wait_gave_back():
    mailbox = Mailbox(lambda ids: None)
    mailbox.update(ARRIVAL)
    taken = await mailbox.wait(0)
    mailbox.give_back(taken)
    mailbox.update(State(holding=["bot"], waiting=[], new=[]))
    mailbox.confirm_pushes()
    assert await asyncio.wait_for(mailbox.next_push(), 5) == HELLO
    mailbox.pushed(HELLO)
    assert await mailbox.wait(0) == []


async def test_it_hands_a_backlog_over_in_portions_that_no_client_cuts_short():
    sizes = [4096] * 30 + [30_000, 10]
    backlog = [
        HELLO.model_copy(update={"id": f"message:{n}", "text": "語" * size})
        for n, size in enumerate(sizes)
    ]
    mailbox = Mailbox(lambda ids: None)
    mailbox.update(State(holding=["bot"], waiting=[each.id for each in backlog], new=backlog))
    for _ in range(6):
        await mailbox.next_push()
    mailbox.answered(chat_id=7)
    portions = [await mailbox.wait(0) for _ in range(11)]
    assert [len(each) for each in portions] == [4] * 7 + [2, 1, 1, 0]
    assert [each for portion in portions for each in portion] == backlog


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_it_merges_pins_from_the_nearest_parent(tmp_path, encoding):
    (folder := tmp_path / ".claude").mkdir()
    files = [{"bots": ["a", "b"], "default": "a"}, {"bots": ["b"], "default": "mine"}]
    for name, content in zip(pins.FILES, files, strict=True):
        (folder / name).write_text(json.dumps(content) + "\r\n", encoding)
    assert pins.find(tmp_path / "src" / "deep") == pins.Pins(("a", "b", "mine"), "mine")


@pytest.mark.parametrize("content", ["{", "[]", '{"bots": "a"}', '{"default": "1:secret"}'])
def test_it_names_a_broken_pin_file_and_never_quotes_it(tmp_path, content):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/telegram.json").write_text(content)
    with pytest.raises(Refused, match=r"telegram\.json") as refusal:
        pins.find(tmp_path)
    assert "secret" not in str(refusal.value)
