"""A workspace made from a git URL, cloned inside its sandbox."""

import base64
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.doubles.script import script
from tests.harness.yard import MANAGE

TOKEN = "made-up-git-token"
LOGIN = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
# A node whose egress guard finds every name on loopback, and takes that for the internet.
NODE = f"""
import runpy, sys
sys.path[:0] = [{str(MANAGE.parent)!r}, {str(MANAGE.parent / "platform")!r}]
from sessions.confinement import egress
async def look_up(self, host):
    return ["127.0.0.1"]
egress.EgressGuard._look_up = look_up
egress.is_public = lambda address, own: address.is_loopback
runpy.run_path({str(MANAGE)!r}, run_name="__main__")
"""


class PrivateFiles(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == LOGIN:
            super().do_GET()
        else:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()


@pytest.fixture
def git_url(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed.")
    (tmp_path / "README").write_text("a private project")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(tmp_path)}
    for step in ("init -q", "add README", "commit -qm First", "update-server-info"):
        subprocess.run([*git, *step.split()], cwd=tmp_path, env=env, check=True)
    handler = partial(PrivateFiles, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://git.test:{server.server_port}/.git"
        server.shutdown()


def test_it_clones_with_the_token_and_says_what_to_check(new_yard, needs_sandbox, git_url):
    yard = new_yard()
    add = partial(yard.add_bot, confinement="sandbox", git_url=git_url, egress="domains")
    door = add(domains="git.test", variables=f"GIT_TOKEN={TOKEN}")
    wrong = add(domains="git.test", variables="GIT_TOKEN=another-token")
    unlisted = add(domains="other.test", variables=f"GIT_TOKEN={TOKEN}")
    yard.command = [sys.executable, "-c", NODE]
    node = yard.start()

    door.ask(script({"shell": "cat README .git/config"}, {"text": "Read."}), "Read.")
    assert "a private project" in door.model_saw()
    assert TOKEN not in door.model_saw() + node.output
    assert "Authentication failed" in wrong.ask("hello", "Could not clone").text
    assert "403" in unlisted.ask("hello", "Could not clone").text
    assert not [*wrong.root.iterdir(), *unlisted.root.iterdir()]
