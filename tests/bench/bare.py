"""An agent with nothing of Botyard's around it, in a process of its own.

It gets the binary and the options that a default workspace's agent gets. For each line on its
input, `first`, `live` or `long`, it plays one turn and prints the milliseconds that it took.
"""

import asyncio
import contextlib
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from sessions.agents.protocol import ModelAccess, Setup, Tool
from sessions.confinement.launcher import Place
from tests.doubles.script import script

ROOT = Path(__file__).resolve().parents[2]
PROMPT = script({"text": "Short answer."})
LONG_PROMPT = "Some prose, and `code` in it.\n" * 4000 + PROMPT


class Claude:
    async def start(self, setup):
        from claude_agent_sdk import ClaudeSDKClient

        from sessions.agents.claude.options import build_options

        self._client = ClaudeSDKClient(build_options(setup))
        await self._client.connect()

    async def turn(self, prompt):
        await self._client.query(prompt)
        *_, result = [message async for message in self._client.receive_response()]
        assert result.result == "Short answer.", result

    async def close(self):
        await self._client.disconnect()


class Codex:
    async def start(self, setup):
        from sessions.agents.codex.config import THREAD_POLICY, build_command

        argv, env = build_command(setup)
        self._ids = itertools.count(1)
        self._process = await asyncio.create_subprocess_exec(
            *argv,
            env={"HOME": str(Path.home()), **env},
            cwd=setup.launcher.place.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            limit=2**24,
        )
        await self._call("initialize", clientInfo={"name": "bench", "version": "1"})
        self._process.stdin.write(b'{"method": "initialized"}\n')
        started = await self._call(
            "thread/start", developerInstructions=setup.instructions, **THREAD_POLICY
        )
        self._thread = started["thread"]["id"]

    async def turn(self, prompt):
        content = [{"type": "text", "text": prompt}]
        await self._call("turn/start", threadId=self._thread, input=content)
        ended = await self._read(lambda message: message.get("method") == "turn/completed")
        assert ended["params"]["turn"]["status"] == "completed", ended

    async def close(self):
        self._process.kill()
        await self._process.wait()

    async def _call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        return (await self._read(lambda message: message.get("id") == request["id"]))["result"]

    async def _read(self, wanted):
        while not wanted(message := json.loads(await self._process.stdout.readline())):
            pass
        return message


def _setup(folder, plan):
    place = Place(*(folder / name for name in ("work", "work", "home", "state", "shared", "own")))
    return Setup(
        # Confined in name only, so that the options are those of a sandbox.
        launcher=SimpleNamespace(place=place, confined=True),
        supervisor=None,
        access=ModelAccess(plan["url"], "sk-dummy-bare"),
        shell="auto",
        instructions=plan["instructions"],
        tools=tuple(Tool(*tool, run=None) for tool in plan["tools"]),
    )


async def _serve(plan):
    """Earlier agents stay alive, as Botyard's do, so that neither side starts in freed memory."""
    kind, agents = {"claude": Claude, "codex": Codex}[plan["agent"]], []
    for number, line in enumerate(sys.stdin):
        began = time.monotonic()
        if line.strip() == "first":
            agents.append(kind())
            await agents[-1].start(_setup(Path.home() / str(number), plan))
        await agents[-1].turn(LONG_PROMPT if line.strip() == "long" else PROMPT)
        print((time.monotonic() - began) * 1000, flush=True)
    for agent in agents:
        await agent.close()


@contextlib.contextmanager
def beside(yard, door):
    """Yields a function that times a turn of the bare twin of this bot's agent."""
    from sessions import extensions

    session = door.bot.sessions.first()
    plan = {
        "agent": session.agent,
        "url": door.api.url,
        "instructions": "\n\n".join(instruct(session) for instruct in extensions.instructors),
        "tools": [
            (t.name, t.description, t.schema) for t in extensions.tools if t.offered(session)
        ],
    }
    (home := yard.folder / "bare").mkdir()
    env = {"HOME": str(home), "PATH": yard.env["PATH"], "PYTHONPATH": f"{ROOT}:{ROOT}/platform"}
    argv = [sys.executable, "-m", "tests.bench.bare", json.dumps(plan)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=env, cwd=home, text=True, bufsize=1, **pipes) as process:

        def time_turn(which):
            print(which, file=process.stdin)
            return float(process.stdout.readline())

        yield time_turn


if __name__ == "__main__":
    asyncio.run(_serve(json.loads(sys.argv[1])))
