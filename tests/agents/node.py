"""A stand-in for a node, to be killed: it starts an agent, sends one prompt and waits."""

import asyncio
import sys
from pathlib import Path

from sessions.agents import registry
from sessions.agents.protocol import ModelAccess, Prompt, Setup
from sessions.confinement.host import HostLauncher
from sessions.confinement.launcher import Place
from tests.agents.rig import Person


async def main(name, base, url, prompt):
    folders = ("workspace", "workspace", "home", "state", "shared", "private")
    launcher = HostLauncher(Place(*(Path(base, folder) for folder in folders)))
    agent = registry.load(name).create(Setup(launcher, Person(), ModelAccess(url, "key"), "auto"))
    await agent.start()
    await agent.send(Prompt(prompt))
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
