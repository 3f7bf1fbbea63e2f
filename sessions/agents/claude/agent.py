"""One Claude CLI holding one conversation."""

import asyncio
import base64
import json
import uuid
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from claude_agent_sdk import ClaudeSDKClient

from sessions.agents.claude.gate import Gate
from sessions.agents.claude.options import build_options
from sessions.agents.claude.stream import Stream
from sessions.agents.claude.transport import ControlTransport
from sessions.agents.claude.workspace import PLUGIN
from sessions.agents.events import Event, Fault
from sessions.agents.process import AgentProcess, Json
from sessions.agents.protocol import AgentError, Catalog, Image, ModelChoice, Prompt, Setup, Skill
from sessions.agents.rules import trusts_workspace


class ClaudeAgent:
    _client: ClaudeSDKClient
    _transport: ControlTransport

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process = AgentProcess(setup.launcher, self._receive)
        self._stream = Stream(setup.launcher.place.root, self._process.emit, self._stop_soon)
        self._advertised: Json = {}

    async def start(self) -> None:
        options = await asyncio.to_thread(build_options, self._setup)
        Gate(self._setup, self._is_built_in).install(options)
        self._transport = ControlTransport(self._process, options)
        self._client = ClaudeSDKClient(options, self._transport)
        try:
            await self._control(self._client.connect())
        except BaseException:
            await self.close()
            raise
        self._advertised = await self._client.get_server_info() or {}

    def events(self) -> AsyncIterator[Event]:
        return self._process.events()

    async def send(self, prompt: Prompt) -> None:
        text = prompt.text
        if prompt.skill:
            text = f"/{self._command_for(prompt.skill)} {text}"
        content = [_image_block(image) for image in prompt.images]
        if text.strip() or not content:
            content.append({"type": "text", "text": text})
        message_id = self._enqueue()
        try:
            if prompt.skill and trusts_workspace(self._setup):
                await self._setup.supervisor.before_tool()  # A skill's text can run commands.
            if prompt.plan:
                await self._control(self._client.set_permission_mode("plan"))
            self._write(message_id, content, verbatim=not prompt.skill)
        except BaseException:
            del self._stream.queued[message_id]
            raise

    async def compact(self) -> None:
        self._write(self._enqueue(), "/compact", verbatim=False)

    async def interrupt(self) -> None:
        # Stopped as they begin rather than withdrawn, so that each is in the transcript.
        self._stream.queued.update(dict.fromkeys(self._stream.queued, True))
        if self._stream.in_turn:
            await self._stop()

    async def catalog(self) -> Catalog:
        models = tuple(
            ModelChoice(
                model["value"],
                model["displayName"],
                tuple(model.get("supportedEffortLevels", ())),
                default=model["value"] == "default",
            )
            for model in self._advertised["models"]
        )
        skills = tuple(
            Skill(name, command["description"].removeprefix(f"({PLUGIN}) "))
            for name, command in self._skills().items()
        )
        return Catalog(models, skills)

    async def close(self) -> None:
        try:
            await self._process.close()
        finally:
            if hasattr(self, "_client"):
                await self._client.disconnect()

    def _receive(self, frame: Json) -> None:
        if frame["type"].startswith("control_"):
            self._transport.inbox.put_nowait(frame)
        elif frame["type"] == "result" and frame["is_error"] and not self._advertised:
            # Only a refusal to start comes this early.
            fault = Fault.NO_TRANSCRIPT if self._setup.resume else Fault.CRASHED
            self._process.fail(AgentError(fault, "; ".join(frame.get("errors", ()))))
        else:
            self._stream.feed(frame)

    async def _control(self, request: Coroutine[Any, Any, object]) -> None:
        try:
            await self._process.reply(asyncio.create_task(request))
        except AgentError:
            raise
        except Exception as error:  # The SDK raises nothing narrower.
            raise AgentError(Fault.OTHER, str(error)) from error

    async def _stop(self) -> None:
        await self._control(self._client.interrupt())

    def _stop_soon(self) -> None:
        self._process.spawn(self._stop())

    def _enqueue(self) -> str:
        message_id = str(uuid.uuid4())
        self._stream.queued[message_id] = False
        return message_id

    def _write(self, message_id: str, content: str | list[Json], *, verbatim: bool) -> None:
        frame = {
            "type": "user",
            "uuid": message_id,
            "message": {"role": "user", "content": content},
            "parent_tool_use_id": None,
            "client_composed": verbatim,
        }
        self._process.write(json.dumps(frame) + "\n")

    def _skills(self) -> dict[str, Json]:
        return {
            command["name"].removeprefix(f"{PLUGIN}:"): command
            for command in self._advertised["commands"]
            if not command.get("builtin")
        }

    def _command_for(self, skill: str) -> str:
        if (command := self._skills().get(skill)) is None:
            raise AgentError(Fault.OTHER, f"This workspace has no skill named {skill}.")
        return str(command["name"])

    def _is_built_in(self, name: str) -> bool:
        return any(
            command.get("builtin") and name in (command["name"], *command.get("aliases", ()))
            for command in self._advertised["commands"]
        )


def _image_block(image: Image) -> Json:
    data = base64.b64encode(image.data).decode()
    source = {"type": "base64", "media_type": image.media_type, "data": data}
    return {"type": "image", "source": source}
