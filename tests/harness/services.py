"""The PostgreSQL database and the Redis server of one clustered install."""

import os
import secrets
import socket
import subprocess
from urllib.parse import urlsplit

import psycopg

from tests.harness.waiting import wait_until

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL", "")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Database:
    def __init__(self, server_url=POSTGRES_URL, template=None):
        self._server_url = server_url
        self.name = f"yard_{secrets.token_hex(6)}"
        self.url = urlsplit(server_url)._replace(path=f"/{self.name}").geturl()
        self._execute(f"CREATE DATABASE {self.name} TEMPLATE {template or 'template0'}")

    def drop(self):
        self._execute(f"DROP DATABASE {self.name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self._server_url, autocommit=True) as connection:
            connection.execute(statement)


class Redis:
    """A server for each install, since publishing crosses a server's numbered databases."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        argv = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, cwd="/")
        wait_until(lambda: listening(self.port), "Redis")

    def stop(self):
        self._process.kill()
        self._process.wait()
