import signal
import subprocess
import urllib.request

import psutil

from tests.harness.services import free_port
from tests.harness.waiting import wait_until

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class NodeProcess:
    """One `runbot`, with its output in a file."""

    def __init__(self, argv, env, cwd):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._log = cwd / f"node-{port}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                argv,
                env={"BOTYARD_BIND": f"127.0.0.1:{port}", **env},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_healthy(self):
        wait_until(self._healthy, "/healthz")
        return self

    def _healthy(self):
        assert self.process.poll() is None, self.output
        try:
            return _direct.open(f"{self.url}/healthz", timeout=30).status == 200
        except OSError:
            return False

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """`kill -9`, which no process that the node started may outlive."""
        started = self.descendants()
        self.process.kill()
        self.process.wait()
        wait_until(lambda: not any(map(alive, started)), "the node's processes to die")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
