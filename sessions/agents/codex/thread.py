"""Opening a conversation, which Codex calls a thread, with what its workspace offers."""

import base64
from contextlib import suppress
from pathlib import Path

from sessions.agents.codex import reading
from sessions.agents.codex.config import THREAD_POLICY
from sessions.agents.codex.rpc import Connection, Refused
from sessions.agents.events import Fault
from sessions.agents.process import Json
from sessions.agents.protocol import AgentError, Setup
from sessions.agents.rules import folders, within

INSTRUCTIONS_LIMIT = 2**18
REPLACING = "These instructions replace those that Botyard and AGENTS.md gave earlier."


async def open_thread(rpc: Connection, setup: Setup) -> tuple[str, str]:
    """Returns the thread's id and its model."""
    instructions = await _instructions(rpc, setup)
    params: Json = {
        **THREAD_POLICY,
        "cwd": str(setup.launcher.place.cwd),
        "model": setup.model or None,
        "modelProvider": "botyard",
        "developerInstructions": instructions,
    }
    if not setup.launcher.confined:
        _, strays = await find_skills(rpc, setup)
        switches = [{"path": skill["path"], "enabled": False} for skill in strays]
        params["config"] = {"skills.config": switches}
    opened = await (_resume if setup.resume else _start)(rpc, setup, params)
    thread = opened["thread"]["id"]

    # A resumed thread would not see new instructions until its next compaction.
    record = setup.launcher.place.private / "codex-instructions"
    current = ascii((thread, instructions))
    if setup.resume and (not record.exists() or record.read_text() != current):
        await tell(rpc, thread, f"{REPLACING}\n\n{instructions}", role="developer")
    record.write_text(current)
    return thread, opened["model"]


async def tell(rpc: Connection, thread: str, text: str, role: str = "user") -> None:
    """Put a note where the model will next read it, without starting a turn."""
    note = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    await rpc.call("thread/inject_items", threadId=thread, items=[note])


async def _start(rpc: Connection, setup: Setup, params: Json) -> Json:
    # Whatever the shell setting, since a thread keeps the tools that it began with.
    offered = reading.TOOLS | {tool.name: (tool.description, tool.schema) for tool in setup.tools}
    tools = [
        {
            "type": "function",
            "name": name,
            "description": description,
            "inputSchema": {"type": "object", **schema},
        }
        for name, (description, schema) in offered.items()
    ]
    return await rpc.call("thread/start", **params, dynamicTools=tools)


async def _resume(rpc: Connection, setup: Setup, params: Json) -> Json:
    params = {**params, "threadId": setup.resume, "excludeTurns": True}
    try:
        if setup.resume_at:
            return await rpc.call("thread/fork", **params, lastTurnId=setup.resume_at)
        return await rpc.call("thread/resume", **params)
    except Refused as refused:
        raise AgentError(Fault.NO_TRANSCRIPT, refused.detail) from refused


async def find_skills(rpc: Connection, setup: Setup) -> tuple[list[Json], list[Json]]:
    """The skills that Codex may use, and those that it found outside the workspace."""
    place = setup.launcher.place
    listing = await rpc.call("skills/list", cwds=[str(place.cwd)], forceReload=True)
    usable: list[Json] = []
    strays: list[Json] = []
    for skill in listing["data"][0]["skills"]:
        safe = setup.launcher.confined or within(Path(skill["path"]), place.root)
        (usable if safe else strays).append(skill)
    return usable, strays


async def _instructions(rpc: Connection, setup: Setup) -> str:
    """Ours, then each AGENTS.md, which Codex leaves out of a project that it does not trust."""
    parts = [setup.instructions]
    for path in _instruction_files(setup):
        # Read inside the confinement, where a link swapped in since the check leads nowhere.
        with suppress(Refused):
            file = await rpc.call("fs/readFile", path=str(path))
            text = base64.b64decode(file["dataBase64"]).decode(errors="replace")
            parts.append(f"# Instructions from {path}\n\n{text}")
    return "\n\n".join(filter(None, parts))


def _instruction_files(setup: Setup) -> list[Path]:
    place = setup.launcher.place
    found = []
    for path in (folder / "AGENTS.md" for folder in folders(place)):
        with suppress(OSError):
            if (
                within(path, place.root)
                and path.is_file()
                and path.stat().st_size <= INSTRUCTIONS_LIMIT
            ):
                found.append(path)
    return found
