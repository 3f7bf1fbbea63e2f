"""A real agent binary, a launcher and the gateway, in front of a fake model."""

import asyncio
import json
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from sessions.agents import registry
from sessions.agents.events import Text, ToolResult, TurnEnded, TurnStarted
from sessions.agents.protocol import Decision, ModelAccess, Prompt, Setup
from sessions.confinement.grants import Upstream
from sessions.confinement.host import HostLauncher
from sessions.confinement.launcher import Place
from sessions.confinement.metering import CallRefused, Tokens
from sessions.confinement.sandbox import GATEWAY_URL, SandboxLauncher
from tests.doubles.model import USAGE
from tests.doubles.script import script

PATIENCE = 30


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


@dataclass
class Person:
    """A supervisor who gives the decisions lined up, and then keeps the agent waiting."""

    decisions: list[Decision] = field(default_factory=list)
    asked: list = field(default_factory=list)
    cancelled: int = 0
    preparations: int = 0
    unprepared: bool = False

    async def before_tool(self):
        self.preparations += 1
        if self.unprepared:
            raise OSError("No room for a snapshot.")

    async def permit(self, request):
        self.asked.append(request)
        try:
            return self.decisions.pop(0) if self.decisions else await asyncio.Future()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise

    ask = review_plan = permit


class Tab:
    tokens = Tokens()

    async def record(self, model, tokens):
        self.tokens = tokens


class Budget:
    def __init__(self):
        self.refusal = ""
        self.tabs = []

    async def admit(self):
        if self.refusal:
            raise CallRefused(self.refusal)
        self.tabs.append(Tab())
        return self.tabs[-1]

    @property
    def spent(self):
        return Counter({kind: sum(tab.tokens.total(kind) for tab in self.tabs) for kind in USAGE})


class DeadEnd:
    """A proxy that notes what it is asked for, and forwards nothing."""

    def __init__(self):
        self.requests = []

    async def serve(self, reader, writer):
        self.requests.append((await reader.readline()).decode().strip())
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    @asynccontextmanager
    async def listening(self):
        with TemporaryDirectory(dir="/tmp") as folder:
            self.socket = Path(folder, "proxy")
            async with (
                await asyncio.start_unix_server(self.serve, self.socket),
                await asyncio.start_server(self.serve, "127.0.0.1") as server,
            ):
                url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
                self.env = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
                yield self


class Turn(list):
    def of(self, kind):
        return [event for event in self if isinstance(event, kind)]

    @property
    def started(self):
        (event,) = self.of(TurnStarted)
        return event

    @property
    def ended(self):
        return self[-1]

    @property
    def text(self):
        return "".join(event.text for event in self.of(Text))

    @property
    def output(self):
        return "".join(event.output for event in self.of(ToolResult))


class Rig:
    def __init__(self, name, api, gateway, proxy, base):
        self.proxy = proxy
        self.name, self.api, self.gateway, self.base = name, api, gateway, base
        self.root = base / "workspace"
        self.root.mkdir()
        self.person = Person()
        self.budget = Budget()
        self.agent = None

    def write(self, files):
        """Create files under the workspace. A path for a content makes a symlink to it."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content) if isinstance(content, str) else path.symlink_to(content)

    async def start(self, shell="auto", *, sandbox=False, key="key", cwd=".", **settings):
        await self.close()
        folders = (self.base / name for name in ("home", "state", "shared", "private"))
        self.place = Place(self.root, self.root / cwd, *folders)
        provider = "anthropic" if self.name == "claude" else "openai"
        self.token = self.gateway.grant(Upstream(provider, self.api.url, key), self.budget)
        if sandbox:
            launcher = SandboxLauncher(
                self.place, gateway=self.gateway.socket, egress=self.proxy.socket
            )
            url = GATEWAY_URL
        else:
            launcher = HostLauncher(self.place, self.proxy.env)
            url = self.gateway.url + ("" if key else self.gateway.path_for(self.token))
        access = settings.pop("access", ModelAccess(url, self.token))
        setup = Setup(launcher, self.person, access, shell, own_login=not key, **settings)
        self.agent = registry.load(self.name).create(setup)
        await self.agent.start()
        self.events = self.agent.events()

    async def close(self):
        if self.agent:
            await self.agent.close()

    async def send(self, *steps, **prompt):
        await self.agent.send(Prompt(script(*steps), **prompt))

    async def next_turn(self):
        turn = Turn()
        async with asyncio.timeout(PATIENCE):
            while not turn or not isinstance(turn[-1], TurnEnded):
                turn.append(await anext(self.events))
        return turn

    async def play(self, *steps, **prompt):
        await self.send(*steps, **prompt)
        return await self.next_turn()

    async def say(self, text, **prompt):
        await self.agent.send(Prompt(text, **prompt))
        return await self.next_turn()

    @property
    def seen(self):
        """All that the model was sent in the latest call."""
        return json.dumps(self.api.requests[-1].body)
