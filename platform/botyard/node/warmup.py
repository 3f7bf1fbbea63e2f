"""Pays the one-off costs of a first turn before anyone is waiting for one."""

import asyncio
import gc

from sessions.agents import registry
from sessions.confinement import sandbox
from sessions.ledger import prices

# Imports hold the interpreter, so the first polls are let out ahead of them.
HEAD_START_SECONDS = 0.2


async def warm_up() -> None:
    await asyncio.sleep(HEAD_START_SECONDS)
    await asyncio.gather(asyncio.to_thread(sandbox.probe), asyncio.to_thread(_import_libraries))


def _import_libraries() -> None:
    registry.load("claude")
    prices.warm()
    # What is loaded by now stays for good, and would otherwise be walked in every full collection.
    gc.freeze()
