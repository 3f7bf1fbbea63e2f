import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sessions.confinement.host import HostLauncher
from sessions.confinement.marks import Lineage, kill_marked
from sessions.confinement.run import run
from tests.confinement.helpers import need_sandbox, sleepers, until

NODE = """
import subprocess, sys, time
from pathlib import Path
from sessions.confinement import warden
from sessions.confinement.host import HostLauncher
from sessions.confinement.launcher import Place
from sessions.confinement.sandbox import SandboxLauncher

base, kind, script = sys.argv[1:]
place = Place(*(Path(base, name) for name in "rrhsap"))
if kind == "host":
    launcher = HostLauncher(place)
else:
    launcher = SandboxLauncher(place, gateway=None, egress=None)
command = launcher.command(["sh", "-c", script])
subprocess.Popen(command.argv, env=command.env, cwd=command.cwd)
sys.stdin.readline()
warden.beat(0.3)
print(flush=True)
time.sleep(120)
"""


def three_sleepers(label):
    """One that detaches itself, one that clears its environment, and an ordinary one."""
    detach = f"perl -MPOSIX -e 'fork and exit; setsid; exec @ARGV' sleep {label}"
    return f"{detach}; env -i sleep {label} & sleep {label}"


async def test_it_starts_from_an_empty_environment(launcher, monkeypatch):
    monkeypatch.setenv("BOTYARD_CANARY", "node-secret")
    script = 'env; printf "[%s]" "$OWN"; cat; pwd -P >&2; exit 3'
    finished = await run(launcher, ["sh", "-c", script], timeout=20, stdin=b"typed")
    assert "node-secret" not in finished.output
    assert f"HOME={launcher.place.home}\n" in finished.output
    assert finished.output.endswith(f"[it's $mine\nreally]typed{launcher.place.cwd}\n")
    assert (finished.code, finished.timed_out, finished.truncated) == (3, False, False)
    assert not any("really" in word for word in launcher.command(["true"]).argv)
    assert launcher.place.private.stat().st_mode & 0o777 == 0o700


def test_it_keeps_the_nodes_virtualenv_off_the_path(place, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/srv/venv")
    monkeypatch.setenv("PATH", "/srv/venv/bin:.:/opt/tools::/bin")
    path = HostLauncher(place).command(["true"]).env["PATH"]
    assert path == "/opt/tools:/bin:/usr/local/bin:/usr/bin"


async def test_it_keeps_both_ends_of_long_output(launcher):
    finished = await run(launcher, ["seq", "100000"], timeout=20, max_output=100)
    assert finished.truncated
    assert finished.output.startswith("1\n2\n") and finished.output.endswith("\n100000\n")
    assert len(finished.output) < 110


async def test_it_reports_a_missing_program(launcher):
    finished = await run(launcher, ["no-such-program"], timeout=20)
    assert finished.code == 127 and "no-such-program" in finished.output


async def test_it_stops_a_command_at_its_time_limit(launcher, label):
    finished = await run(launcher, ["sh", "-c", three_sleepers(label)], timeout=0.3)
    assert finished.timed_out and finished.code != 0
    assert not sleepers(label)


async def test_it_kills_one_command_on_cancel_and_all_on_kill(launcher, label):
    first, second = (
        asyncio.create_task(run(launcher, ["sh", "-c", three_sleepers(name)], timeout=60))
        for name in (label, f"{label}1")
    )
    await until(lambda: len(sleepers(label)) == len(sleepers(f"{label}1")) == 3)
    first.cancel()
    await asyncio.wait([first])
    assert (len(sleepers(label)), len(sleepers(f"{label}1"))) == (0, 3)
    await launcher.kill()
    assert not sleepers(f"{label}1")
    assert (await second).code == -signal.SIGKILL


async def test_it_remembers_an_orphan_that_shows_no_mark(label):
    script = f"sleep {label} & read line"
    with subprocess.Popen(["/bin/sh", "-c", script], env={}, stdin=subprocess.PIPE) as parent:
        lineage = Lineage(parent.pid)
        await until(lambda: sleepers(label))
        lineage.check()
    lineage.check()
    assert lineage.members == set(sleepers(label)) != set()
    kill_marked("unused/", lineage.members)
    assert not sleepers(label)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("kind", ["host", "sandbox"])
async def test_it_ends_every_agent_with_its_node(tmp_path, label, kind, fate):
    if kind == "sandbox":
        need_sandbox()
    with subprocess.Popen(
        [sys.executable, "-c", NODE, tmp_path, kind, three_sleepers(label)],
        cwd=Path(__file__).parents[2],
        env={"HOME": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as node:
        try:
            await until(lambda: len(sleepers(label)) == 3)
            if fate == signal.SIGSTOP:
                node.stdin.close()
                node.stdout.readline()
            node.send_signal(fate)
            await until(lambda: not sleepers(label))
        finally:
            node.kill()
