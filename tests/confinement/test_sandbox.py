import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import sessions
from sessions.confinement import mounts, sandbox
from sessions.confinement.run import run
from sessions.confinement.sandbox import Limits
from tests.confinement.helpers import need_sandbox, place_in

MB = 1 << 20
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

FORKS = """
import os, time
for started in range(100):
    try:
        if os.fork() == 0:
            break
    except BlockingIOError:
        raise SystemExit("refused")
time.sleep(60)
"""
HOG = "import time; held = b'x' * (200 << 20); time.sleep(60)"


async def shell(launcher, script):
    return (await run(launcher, ["sh", "-c", script], timeout=60)).output


def canary(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("canary\n")
    return path


async def test_it_shows_only_the_sessions_own_place(sandboxed, place, tmp_path):
    outside = canary(tmp_path / "neighbour/secret")
    private = canary(place.private / "secret")
    (place.root / "link").symlink_to(outside)
    (place.shared / "upload").write_text("handed over\n")
    output = await shell(
        sandboxed(),
        f"""
        cat {outside} {private} link /proc/1/root{outside} {place.shared}/upload
        for d in . ~ {place.state} /tmp {place.shared} / /usr /etc /dev; do
            test -w $d && echo "writable $d"
        done
        echo "processes $(ls /proc | grep -c '^[0-9]')"
        unshare --user true || echo "no namespaces"
        """,
    )
    assert "canary" not in output and "handed over" in output and "no namespaces" in output
    writable = [line.split()[1] for line in output.splitlines() if line.startswith("writable")]
    assert writable == [".", str(place.home), str(place.state), "/tmp"]
    assert int(output.partition("processes ")[2].split()[0]) < 8


async def test_it_masks_hidden_paths_and_lets_nobody_move_them(sandboxed, tmp_path):
    root, tools = tmp_path / "project", tmp_path / "tools"
    node_home = root / "data/botyard"
    canary(node_home / "keys")
    (tmp_path / "alias").symlink_to(node_home)
    (tools / "bin").mkdir(parents=True)
    (tools / "bin/greet").write_text("#!/bin/sh\necho hello\n")
    (tools / "bin/greet").chmod(0o755)
    place = place_in(node_home / "session", root)
    canary(place.private / "secret")
    hidden = [tmp_path / "alias", canary(tools / "token"), tmp_path / "absent"]
    launcher = sandboxed(place, mounts=[tools], hidden=hidden)

    await shell(launcher, f"mv data moved; touch ~/kept data/new {node_home}/new {tools}/new")
    output = await shell(launcher, f"greet; grep -r canary . {tools}")
    assert "hello" in output and "canary" not in output
    assert (place.home / "kept").exists() and (root / "data/new").exists()
    assert not (node_home / "new").exists() and not (tools / "new").exists()


def test_it_keeps_the_workspaces_variables_off_the_hosts_side(sandboxed):
    command = sandboxed(env={"LD_PRELOAD": "./mine.so", "PATH": "."}).command(["true"])
    assert "LD_PRELOAD" not in command.env and command.env["PATH"].startswith("/")
    with pytest.raises(ValueError, match="cannot name a variable"):
        sandboxed(env={"A;B": ""}).command(["true"])


async def test_it_reaches_the_bridges_and_no_other_port(sandboxed, gateway):
    script = f"""
import urllib.request
for url in "{sandbox.GATEWAY_URL}", "{gateway.url}":
    try:
        urllib.request.urlopen(url)
    except OSError as error:
        print(error)
"""
    launcher = sandboxed(gateway=gateway.socket)
    finished = await run(launcher, ["python3", "-c", script], timeout=60)
    bridged, direct = finished.output.splitlines()
    assert "401" in bridged and "refused" in direct


async def test_it_is_a_place_to_work(sandboxed):
    checks = {
        "git": "git init -q && git commit -q --allow-empty -m first",
        "python3": "python3 -c 'import ssl; assert ssl.create_default_context().get_ca_certs()"
        ' or __import__("os").listdir(ssl.get_default_verify_paths().capath)\'',
        "pip": "pip --version",
        "node": "node -e 'require(\"os\").userInfo()'",
        "npm": 'test "$(npm prefix -g)" = ~/.local',
    }
    if missing := [name for name in checks if not shutil.which(name, path=os.defpath)]:
        pytest.skip(f"needs {', '.join(missing)} in /usr/bin")
    finished = await run(sandboxed(), ["sh", "-c", " && ".join(checks.values())], timeout=60)
    assert finished.code == 0, finished.output


async def test_it_limits_files_and_scratch_space(sandboxed, place):
    launcher = sandboxed(limits=Limits(file_size=2 * MB, tmp_size=MB))
    script = "for d in . /tmp /dev/shm; do head -c 3000000 /dev/zero > $d/big; done"
    assert (await shell(launcher, script)).count("No space left") == 2
    assert (place.root / "big").stat().st_size == 2 * MB


async def test_it_limits_memory_and_processes(sandboxed):
    hog, forks = await asyncio.gather(
        shell(sandboxed(limits=Limits(memory=100 * MB)), f'python3 -c "{HOG}"; echo "got $?"'),
        run(sandboxed(limits=Limits(processes=20)), ["python3", "-c", FORKS], timeout=30),
    )
    assert "got 137" in hog
    assert forks.code != 0 and not forks.timed_out


@as_root
async def test_it_gives_a_root_nodes_agent_nothing_of_roots(sandboxed, tmp_path, monkeypatch):
    system = tmp_path / "system"
    canary(system / "secret").chmod(0o600)
    canary(system / "closed/secret").parent.chmod(0o700)
    (system / "open").write_text("public\n")
    paths = (*mounts.system_paths(), system)
    real = mounts.root_only
    monkeypatch.setattr(sandbox, "system_paths", lambda: paths)
    monkeypatch.setattr(sandbox, "root_only", lambda *at: real(*at[-1:]))
    output = await shell(
        sandboxed(),
        f"""
        grep -rh . {system}
        find /etc /proc/sys /proc/*info -path /proc/sys/net -prune -o -type f \\
            '(' -writable -o ! -perm -o=r -readable ')' ! -samefile /dev/null -printf 'exposed %p'
        grep ' /dev/null ' /proc/mounts
        """,
    )
    assert "public" in output and "canary" not in output and "exposed" not in output, output
    assert " ro," in output.splitlines()[-1]


@as_root
def test_it_confines_an_ordinary_users_agent_too():
    need_sandbox()
    script = f"""
import asyncio
from pathlib import Path
from sessions.confinement.launcher import Place
from sessions.confinement.run import run
from sessions.confinement.sandbox import Limits, SandboxLauncher, probe

assert probe() == "", probe()
secret = Path.home() / "secret"
secret.write_text("canary")
place = Place(*(Path.home() / name for name in "rrhsap"))
limits = Limits(memory={100 * MB}, processes=20)
launcher = SandboxLauncher(place, gateway=None, egress=None, limits=limits)
script = f'cat {{secret}}; touch made; python3 -c "$1"; echo "got $?"; python3 -c "$2"'
argv = ["sh", "-c", script, "sh", {HOG!r}, {FORKS!r}]
print(asyncio.run(run(launcher, argv, timeout=30)).output)
"""
    # The tests' own interpreter and checkout may be closed to other users.
    python = shutil.which("python3", path=os.defpath)
    if not python or subprocess.run([python, "-c", "import tomllib"]).returncode:
        pytest.skip("needs Python 3.11 or later in /usr/bin")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home = Path(name)
        shutil.copytree(
            Path(sessions.__file__).with_name("confinement"), home / "sessions/confinement"
        )
        shutil.copytree(Path(psutil.__file__).parent, home / "psutil")
        os.chown(home, 65534, 65534)
        ordinary = {"user": 65534, "group": 65534, "extra_groups": []}
        result = subprocess.run(
            [python, "-c", script],
            cwd=home,
            env={"HOME": name},
            capture_output=True,
            text=True,
            **ordinary,
        )
        assert result.returncode == 0, result.stderr
        assert (home / "r/made").stat().st_uid == 65534
    assert "canary" not in result.stdout
    assert "got 137" in result.stdout and "refused" in result.stdout


def test_it_says_why_there_is_no_sandbox(monkeypatch, tmp_path):
    need_sandbox()
    probe = sandbox.probe.__wrapped__
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: Unknown option --size' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setattr(sandbox, "_PATH", f"{tmp_path}:{sandbox._PATH}")
    assert "Unknown option --size). Install bubblewrap 0.8" in probe()
    monkeypatch.setattr(sandbox, "_PATH", str(tmp_path))
    assert "apt install bubblewrap socat" in probe()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "macOS" in probe()
