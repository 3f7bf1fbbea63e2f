"""A throwaway PostgreSQL server on a loopback port.

`python -m tests.harness.postgres -- pytest` runs a command with TEST_POSTGRES_URL pointing at one.
"""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from tests.harness.services import free_port
from tests.harness.waiting import wait_until

MISSING = "PostgreSQL's initdb is not installed"


def binaries():
    """Debian keeps the server's programs off the PATH."""
    packaged = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    found = shutil.which("initdb") or max(packaged, default=None)
    return found and Path(found).resolve().parent


def _unprivileged():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    users = {user.pw_name: user for user in pwd.getpwall()}
    user = users.get("postgres") or users["nobody"]
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


class Postgres:
    def __init__(self):
        self.port = free_port()
        self.url = f"postgresql://botyard@127.0.0.1:{self.port}/postgres"
        self._user = _unprivileged()
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="botyard-postgres-"))
        if self._user:
            os.chown(self._folder, self._user["user"], self._user["group"])
        initdb = self._spawn("initdb", "-U", "botyard", "-A", "trust", "-E", "UTF8", "--no-sync")
        assert initdb.wait() == 0, self.output
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.stop()
        shutil.rmtree(self._folder)

    @property
    def output(self):
        return (self._folder / "log").read_text()

    def start(self):
        # Without fsync a commit still outlives the server, though not the machine.
        self._process = self._spawn("postgres", "-F", "-h", "127.0.0.1", "-p", self.port, "-k", "")
        wait_until(self._ready, "PostgreSQL")

    def stop(self):
        """A fast shutdown: every connection is cut and open transactions roll back."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def _ready(self):
        assert self._process.poll() is None, self.output
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def _spawn(self, program, *args):
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(
                [binaries() / program, "-D", "data", *map(str, args)],
                cwd=self._folder,
                env={"LC_ALL": "C.UTF-8"},
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._user,
            )


def main(argv):
    command = argv[1:] if argv[:1] == ["--"] else argv
    if not command:
        return "Usage: python -m tests.harness.postgres -- COMMAND..."
    if not binaries():
        return f"{MISSING}."
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as server:
        return subprocess.call(command, env={**os.environ, "TEST_POSTGRES_URL": server.url})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
