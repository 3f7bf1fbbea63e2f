"""One Codex app server holding one conversation."""

import asyncio
import base64
from collections.abc import AsyncIterator

from sessions.agents.codex.config import PACKAGE, build_command
from sessions.agents.codex.thread import find_skills, open_thread
from sessions.agents.codex.turns import Job, Turns
from sessions.agents.events import Event, Fault
from sessions.agents.process import Json
from sessions.agents.protocol import AgentError, Catalog, Image, ModelChoice, Prompt, Setup, Skill

CLIENT = {"name": "botyard", "version": "1"}
# Nothing reads these, and a command's output alone can run to thousands of them.
UNWANTED = (
    "item/commandExecution/outputDelta",
    "item/plan/delta",
    "item/reasoning/summaryTextDelta",
    "turn/diff/updated",
)
START_TIMEOUT = 60


class CodexAgent:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._turns = Turns(setup)
        self._rpc = self._turns.rpc

    async def start(self) -> None:
        try:
            async with asyncio.timeout(START_TIMEOUT):
                await self._start()
        except BaseException as error:
            await self.close()
            if isinstance(error, TimeoutError):
                raise AgentError(Fault.CRASHED, "Codex took too long to start.") from error
            raise

    async def _start(self) -> None:
        argv, env = await asyncio.to_thread(build_command, self._setup)
        await self._rpc.process.start(argv, env, [PACKAGE])
        capabilities = {"experimentalApi": True, "optOutNotificationMethods": UNWANTED}
        await self._rpc.call("initialize", clientInfo=CLIENT, capabilities=capabilities)
        self._rpc.notify("initialized")
        self._turns.stream.thread, self._turns.model = await open_thread(self._rpc, self._setup)

    def events(self) -> AsyncIterator[Event]:
        return self._rpc.process.events()

    async def send(self, prompt: Prompt) -> None:
        content = [_image_item(image) for image in prompt.images]
        text = prompt.text
        if prompt.skill:
            content.append(await self._skill_item(prompt.skill))
            text = f"${prompt.skill} {text}"
        if text.strip() or not content:
            content.append({"type": "text", "text": text})
        self._turns.add(Job(content, plan=prompt.plan))

    async def compact(self) -> None:
        self._turns.add(Job(None))

    async def interrupt(self) -> None:
        self._turns.stop_all()

    async def catalog(self) -> Catalog:
        models = tuple(
            ModelChoice(
                model["model"],
                model["displayName"],
                tuple(level["reasoningEffort"] for level in model["supportedReasoningEfforts"]),
                default=model["isDefault"],
            )
            for model in (await self._rpc.call("model/list"))["data"]
        )
        skills, _ = await find_skills(self._rpc, self._setup)
        return Catalog(models, tuple(Skill(each["name"], each["description"]) for each in skills))

    async def close(self) -> None:
        await self._rpc.process.close()

    async def _skill_item(self, name: str) -> Json:
        skills, _ = await find_skills(self._rpc, self._setup)
        for skill in skills:
            if skill["name"] == name:
                return {"type": "skill", "name": name, "path": skill["path"]}
        raise AgentError(Fault.OTHER, f"This workspace has no skill named {name}.")


def _image_item(image: Image) -> Json:
    data = base64.b64encode(image.data).decode()
    return {"type": "image", "url": f"data:{image.media_type};base64,{data}"}
