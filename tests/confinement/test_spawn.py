import asyncio
from pathlib import Path

import psutil
import pytest

from sessions.confinement.launcher import Command
from sessions.confinement.spawn import Piped, outcome_of
from tests.harness.waiting import wait_until

SLEEP = ("sleep", "98765")


def command(*argv):
    return Command(argv, {"PATH": "/usr/bin:/bin"}, Path("/"))


def sleepers():
    children = psutil.Process().children(recursive=True)
    return [p for p in children if p.as_dict(["cmdline"])["cmdline"] == list(SLEEP)]


@pytest.fixture(autouse=True)
async def nothing_is_left_open():
    before = psutil.Process().num_fds()
    yield
    await asyncio.to_thread(wait_until, lambda: psutil.Process().num_fds() <= before)
    wait_until(lambda: not sleepers())


async def test_it_gives_the_status_and_both_streams():
    script = "cat; head -c 1000000 /dev/zero; echo no >&2; exit 3"
    assert await outcome_of(command("sh", "-c", script), 30) == (3, bytes(10**6), b"no\n")


async def test_a_missing_program_is_an_error():
    with pytest.raises(FileNotFoundError):
        await outcome_of(command("no-such-program"), 30)


async def test_one_that_takes_too_long_is_ended_with_its_children():
    with pytest.raises(TimeoutError):
        await outcome_of(command("sh", "-c", "{0} {1} & {0} {1}".format(*SLEEP)), 0.05)


@pytest.mark.parametrize("steps", range(1, 16, 2))
async def test_a_start_can_be_cancelled_at_any_point(steps):
    starting = asyncio.create_task(outcome_of(command(*SLEEP), 30))
    for _ in range(steps):
        await asyncio.sleep(0)
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting


async def test_its_pipes_cannot_be_opened_through_proc():
    child = Piped()
    await child.open(command("sh", "-c", "sh -c 'echo forged >/proc/$PPID/fd/1'; echo own"))
    assert (await child.communicate())[0] == b"own\n"
