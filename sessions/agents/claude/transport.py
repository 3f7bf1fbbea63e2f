"""The SDK's link to a CLI that was started through a launcher.

The SDK's own transport hands the node's whole environment to the CLI.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from claude_agent_sdk import ClaudeAgentOptions, Transport
from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport

from sessions.agents.claude.options import CLI
from sessions.agents.process import AgentProcess, Json


class ControlTransport(Transport):
    """Carries control messages only. The SDK's parser drops some frames that turns depend on."""

    def __init__(self, process: AgentProcess, options: ClaudeAgentOptions) -> None:
        self.inbox: asyncio.Queue[Json] = asyncio.Queue()
        self._process = process
        self._options = options

    async def connect(self) -> None:
        options = replace(self._options, permission_prompt_tool_name="stdio")
        argv = SubprocessCLITransport("", options)._build_command()
        await self._process.start(argv, options.env, [CLI])

    async def write(self, data: str) -> None:
        self._process.write(data)

    async def read_messages(self) -> AsyncIterator[Json]:
        while True:
            yield await self.inbox.get()

    def is_ready(self) -> bool:
        return True

    async def end_input(self) -> None:
        """The process belongs to the agent, which closes it."""

    async def close(self) -> None:
        """The process belongs to the agent, which closes it."""
