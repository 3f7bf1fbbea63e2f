import itertools
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import environ
from django.conf import settings
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from access.audit import COMMAND_LINE
from bots.actions import setup, tokens
from bots.models import Bot
from botyard.core.models import Node
from sessions.models import Turn
from tests.doubles.telegram import Chat, FakeBot
from tests.harness.node import NodeProcess
from tests.harness.services import Database, Redis
from tests.harness.waiting import wait_until

MANAGE = Path(__file__).resolve().parents[2] / "manage.py"
OWNER, GUEST = 1001, 1002

_numbers = itertools.count(1)


@dataclass
class Door:
    """A bot, seen from both sides."""

    bot: Bot
    telegram: FakeBot
    owner: Chat
    guest: Chat
    key: str
    """The API key of its tenant, by which a fake model knows its calls."""
    api: object
    """The fake model that its agent talks to."""

    @property
    def workspace(self):
        return self.bot.tenant.workspaces.get(name=self.bot.name)

    @property
    def root(self):
        return self.workspace.root

    @property
    def turns(self):
        return Turn.objects.filter(session__bot=self.bot).order_by("pk")

    @property
    def model_calls(self):
        return [request for request in self.api.requests if request.key == self.key]

    def model_saw(self):
        """All that the latest model call held, as text."""
        return str(self.model_calls[-1].body)

    def ask(self, text, expected, chat=None):
        """Say something, as the owner unless a chat is given, and wait for the reply."""
        (chat or self.owner).say(text)
        return (chat or self.owner).wait_for(expected)

    def configure(self, **fields):
        Bot.objects.filter(pk=self.bot.pk).update(**fields)

    def wait_idle(self):
        wait_until(lambda: not self.turns.filter(state__in=Turn.OPEN).exists(), "turns to end")


class Yard:
    """One install: a home, a database, and any number of nodes."""

    def __init__(self, folder, doubles, *, postgres_url="", template=None, **variables):
        """`template` is an install whose empty database is copied, to save migrating."""
        self.folder, self.doubles, self.home = folder, doubles, folder / "home"
        self.command = [sys.executable, str(MANAGE)]
        self.nodes, self.doors = [], []
        self.database = self.redis = None
        self._stack = ExitStack()
        (folder / "user").mkdir(parents=True)
        self.home.mkdir()
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(folder / "user"),
            "BOTYARD_HOME": str(self.home),
            "BOTYARD_TELEGRAM_URL": doubles.telegram.url,
            "BOTYARD_ANTHROPIC_URL": doubles.anthropic.url,
            "BOTYARD_OPENAI_URL": doubles.openai.url,
            **{f"BOTYARD_{name}": str(value) for name, value in variables.items()},
        }
        if postgres_url:
            self.database = Database(postgres_url, template and template.database.name)
            self._stack.callback(self.database.drop)
            self.redis = Redis()
            self._stack.callback(self.redis.stop)
            self.env |= {
                "BOTYARD_DATABASE_URL": self.database.url,
                "BOTYARD_REDIS_URL": self.redis.url,
            }
        if template:
            shutil.copytree(template.home, self.home, dirs_exist_ok=True)
        else:
            self.run("status")

    @property
    def node(self):
        return self.nodes[-1]

    def run(self, *args, check=True, **variables):
        """Run a `botyard` command. Keywords are BOTYARD_ variables, without the prefix."""
        result = subprocess.run(
            [*self.command, *map(str, args)],
            env=self._env_with(variables),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0 or not check, result.stderr
        return result

    def start(self, *args, wait=True, **variables):
        argv = [*self.command, "runbot", *args]
        self.nodes.append(NodeProcess(argv, self._env_with(variables), self.folder))
        return self.node.wait_healthy() if wait else self.node

    def crash(self):
        """`kill -9` the latest node. A cluster is spared the wait for its leases to lapse."""
        self.node.kill()
        if self.redis:
            Node.objects.filter(pid=self.node.process.pid).delete()

    def add_bot(self, *, tenant=None, allow=(OWNER, GUEST), key=None, **workspace):
        """As `bot add` does it. Keywords are fields of the workspace; the default is the host."""
        name = f"bot{next(_numbers)}"
        fake, key = self.doubles.telegram.add_bot(), key or f"sk-dummy-key-of-{name}-0123456789"
        identity = tokens.Identity(fake.token, fake.id, fake.username)
        workspace.setdefault("confinement", "host")
        keys = {"anthropic": key, "openai": key}
        bot = setup.set_up_bot(
            COMMAND_LINE, tenant or name, name, identity, keys, allow, **workspace
        )
        api = self.doubles.openai if workspace.get("agent") == "codex" else self.doubles.anthropic
        owner, guest = fake.user(id=OWNER, name="Owner"), fake.user(id=GUEST, name="Guest")
        self.doors.append(Door(bot, fake, owner, guest, key, api))
        return self.doors[-1]

    @contextmanager
    def attached(self):
        """Point this thread's ORM, and the settings that actions read, at this install."""
        config = {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": self.home / "botyard.sqlite3",
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},
        }
        if self.database:
            config = environ.Env.db_url_config(self.database.url)
        ours, theirs = connections["default"], ConnectionHandler({"default": config})["default"]
        connections["default"] = theirs
        try:
            with override_settings(**self._settings()):
                yield self
        finally:
            theirs.close()
            connections["default"] = ours

    def _settings(self):
        return {
            "HOME": self.home,
            "DATA_DIR": self.home,
            "SECRET_KEY": (self.home / "secret.key").read_text().strip(),
            "ENCRYPTION_KEYS": (self.home / "encryption.key").read_text().split(),
            "TELEGRAM_URL": self.doubles.telegram.url,
            "MODEL_URLS": {p: getattr(self.doubles, p).url for p in settings.MODEL_URLS},
        }

    def _env_with(self, variables):
        return self.env | {f"BOTYARD_{name}": str(value) for name, value in variables.items()}

    def close(self):
        for node in self.nodes:
            if node.process.poll() is None:
                node.kill()
        self._stack.close()
