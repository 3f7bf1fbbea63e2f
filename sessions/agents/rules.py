"""What an agent may do unasked. The same rules serve every make of agent."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sessions.agents.events import ToolCall, ToolKind
from sessions.agents.protocol import Setup, Tool, ToolRefused
from sessions.confinement.launcher import Place

logger = logging.getLogger(__name__)

# What is written under these names is run later, by git or by an agent.
RUNS_LATER = frozenset({".git", ".claude", ".codex", ".agents", ".mcp.json"})
NO_SHELL = "The shell is turned off in this workspace."
PLANNING = "Nothing may change until the user has approved a plan."
UNANSWERED = "The user did not answer."
DENIED = "The user did not allow this."


def trusts_workspace(setup: Setup) -> bool:
    """Whether the workspace's hooks and servers can do nothing that its agent could not."""
    return setup.launcher.confined and setup.shell == "auto"


def folders(place: Place) -> list[Path]:
    """From the workspace's root down to the working directory."""
    chain = (*reversed(place.cwd.parents), place.cwd)
    return [folder for folder in chain if folder.is_relative_to(place.root)]


def within(path: Path, *folders: Path) -> bool:
    """Whether `path` leads into one of `folders`, whichever way its `..` parts are read."""
    real_folders = [os.path.realpath(folder) for folder in folders]
    return all(any(map(end.is_relative_to, real_folders)) for end in _destinations(path))


def _destinations(path: Path) -> set[Path]:
    return {Path(os.path.realpath(form)) for form in (path, os.path.normpath(path))}


def _runs_later(path: Path, root: Path) -> bool:
    bases = (root, os.path.realpath(root))
    return any(
        part.lower() in RUNS_LATER
        for form in (path, *_destinations(path))
        for base in bases
        if form.is_relative_to(base)
        for part in form.relative_to(base).parts
    )


def must_ask(setup: Setup, kind: ToolKind, paths: Iterable[Path] = ()) -> bool:
    place = setup.launcher.place
    if trusts_workspace(setup):
        return False
    match kind:
        case ToolKind.SHELL:
            return setup.shell != "auto"
        case ToolKind.READ if not setup.launcher.confined:
            return not all(within(path, place.root, place.shared, place.state) for path in paths)
        case ToolKind.EDIT:
            # Even a sandbox has start-up files outside the workspace, such as ~/.bashrc.
            return any(
                not within(path, place.root)
                or (setup.shell != "auto" and _runs_later(path, place.root))
                for path in paths
            )
    return False


async def refusal(
    setup: Setup, call: ToolCall, paths: Iterable[Path] = (), *, ask: bool, changes: bool
) -> str:
    """Put a call before the supervisor. Returns why it may not run, or nothing if it may."""
    if call.kind is ToolKind.SHELL and setup.shell == "off":
        return NO_SHELL
    try:
        if ask:
            files = frozenset(str(end) for path in paths for end in _destinations(path))
            if not (decision := await setup.supervisor.permit(replace(call, files=files))).allowed:
                return decision.message or DENIED
        if changes:
            await setup.supervisor.before_tool()
    except Exception:
        logger.exception("Refused a tool call that could not be supervised")
        return "Botyard could not prepare for this tool call, so it did not run."
    return ""


async def run_tool(tool: Tool, arguments: Mapping[str, Any]) -> tuple[str, bool]:
    """Run one of our own tools. Returns what the agent is told, and whether the call failed."""
    try:
        return await tool.run(arguments), False
    except ToolRefused as refused:
        return str(refused), True
    except Exception:
        # Its message could name the node's files, so only the log gets it.
        logger.exception("The tool %s failed", tool.name)
        return f"{tool.name} failed. Check its arguments.", True
