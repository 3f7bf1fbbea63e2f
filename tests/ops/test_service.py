import plistlib
import shutil
import subprocess
import sys

import pytest

from botyard.core.errors import Refused
from botyard.ops.service import launchd, plan, systemd
from sessions.models import Workspace


def test_it_installs_and_removes_a_user_service_that_holds_no_secret(new_yard):
    yard = new_yard(DRAIN_SECONDS=100, SECRET_KEY="a-secret-of-the-shell")
    (programs := yard.folder / "bin").mkdir()
    (programs / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {yard.folder}/calls\n')
    (programs / "systemctl").chmod(0o755)
    root = yard.add_bot().root
    yard.env["PATH"] = f"{programs}:{root}/bin:{yard.env['PATH']}"
    unit = yard.folder / "user/.config/systemd/user/botyard.service"

    result = yard.run("service", "install", "--manager", "systemd")

    text = unit.read_text()
    assert "TimeoutStopSec=125" in text
    assert "a-secret-of-the-shell" not in text + result.stdout + result.stderr
    assert "BOTYARD_SECRET_KEY" in result.stderr
    assert str(root) not in text
    assert "--user restart botyard.service" in (yard.folder / "calls").read_text()

    yard.run("service", "uninstall", "--manager", "systemd")
    assert not unit.exists()
    assert "--user disable --now" in (yard.folder / "calls").read_text()


def test_it_refuses_root_and_code_that_an_agent_can_change(new_yard, monkeypatch):
    door = new_yard().add_bot()
    for name, words in (
        ("root", "ordinary user"),
        ("no-such-user", "useradd"),
        ("nobody", "chown"),
    ):
        with pytest.raises(Refused, match=words):
            plan.check_account(name)
    Workspace.objects.update(path=str(project := door.root.parents[3] / "project"))
    monkeypatch.setattr(sys, "argv", [str(project / "manage.py")])
    with pytest.raises(Refused, match="is in a workspace"):
        plan.draw("")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="It needs systemd-analyze.")
@pytest.mark.parametrize("user", ["", "botyard"])
def test_it_writes_units_that_systemd_accepts(tmp_path, user):
    (python := tmp_path / "100% $odd").symlink_to(sys.executable)
    wanted = plan.Plan((str(python), "a $b", "runbot"), {"BOTYARD_HOME": '/a "b" %c'}, 45, user)
    (unit := tmp_path / systemd.NAME).write_text(systemd.render(wanted))
    argv = ["systemd-analyze", "verify", "--system" if user else "--user", unit]
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": "/usr/bin:/bin"}
    result = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert systemd.NAME not in result.stderr


def test_it_has_launchd_give_up_on_a_crash_loop(tmp_path):
    wanted = plan.Plan(
        ("false",), {"BOTYARD_HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}, 45, ""
    )
    job = plistlib.loads(launchd.render(wanted).encode())
    codes = [
        subprocess.run(job["ProgramArguments"], env=job["EnvironmentVariables"]).returncode
        for _ in range(plan.CRASH_LIMIT + 1)
    ]
    assert job["KeepAlive"] == {"SuccessfulExit": False}
    assert codes == [1] * plan.CRASH_LIMIT + [0]
    assert "keeps crashing" in (tmp_path / "launchd.log").read_text()
