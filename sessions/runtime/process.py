"""A session's live agent, with the confinement and the gateway token that go with it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from botyard.core.concurrency import Turnstile
from sessions.agents import registry
from sessions.agents.events import Fault
from sessions.agents.protocol import Agent, AgentError, ModelAccess, Setup, Supervisor, Tool
from sessions.confinement import sandbox
from sessions.confinement.gateway import Gateway
from sessions.confinement.launcher import Launcher
from sessions.confinement.metering import Meter
from sessions.runtime.blueprint import Blueprint
from sessions.runtime.enclosure import enclose

# A start keeps a core busy, so more at once would only starve the node and each other. One that
# takes longer is waiting for something, such as a workspace's MCP server.
_cores = Turnstile(os.cpu_count() or 1, seconds=0.5)


@dataclass(frozen=True, slots=True)
class Process:
    agent: Agent
    launcher: Launcher
    context_lost: bool
    recorded: Callable[[], Awaitable[None]]
    """Waits until its model calls so far are in the ledger."""
    close: Callable[[], Awaitable[None]]


async def start(
    blueprint: Blueprint,
    gateway: Gateway,
    meter: Meter,
    supervisor: Supervisor,
    tools: Sequence[Tool],
) -> Process:
    session = blueprint.session
    workspace = session.workspace
    name: Any = session.agent
    shell: Any = workspace.shell
    kind = await asyncio.to_thread(registry.load, name)
    async with AsyncExitStack() as stack:
        launcher = await stack.enter_async_context(enclose(session, blueprint.hidden, gateway))
        token = gateway.grant(blueprint.upstream, meter)
        stack.callback(gateway.revoke, token)
        url = sandbox.GATEWAY_URL if launcher.confined else gateway.url
        setup = Setup(
            launcher=launcher,
            supervisor=supervisor,
            access=ModelAccess(
                url + (gateway.path_for(token) if workspace.own_login else ""), token
            ),
            shell=shell,
            own_login=workspace.own_login,
            instructions=blueprint.instructions,
            model=session.model or (workspace.model if name == workspace.agent else ""),
            effort=session.effort,
            resume=session.conversation,
            resume_at=session.resume_at,
            tools=tuple(tools),
            web_search=blueprint.upstream.online,
        )
        context_lost = False
        try:
            agent = await _started(stack, kind.create(setup))
        except AgentError as error:
            if error.fault != Fault.NO_TRANSCRIPT:
                raise
            context_lost = True
            agent = await _started(stack, kind.create(replace(setup, resume="", resume_at="")))
        recorded = partial(gateway.recorded, token)
        return Process(agent, launcher, context_lost, recorded, stack.pop_all().aclose)


async def _started(stack: AsyncExitStack, agent: Agent) -> Agent:
    stack.push_async_callback(agent.close)
    async with _cores.hold():
        await agent.start()
    return agent
