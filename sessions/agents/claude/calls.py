"""Claude's tools: which it gets, and what a call to each amounts to."""

import re
from pathlib import Path

from sessions.agents.events import ToolCall, ToolKind
from sessions.agents.process import Json
from sessions.agents.wording import one_line, short_path, show_arguments, unified_diff

SERVER = "botyard"
OWN_PREFIX = f"mcp__{SERVER}__"

# For each tool: its kind, and the argument that sums up a call.
WORK_TOOLS = {
    "Bash": (ToolKind.SHELL, "command"),
    "Read": (ToolKind.READ, "file_path"),
    "Glob": (ToolKind.READ, "pattern"),
    "Grep": (ToolKind.READ, "pattern"),
    "Write": (ToolKind.EDIT, "file_path"),
    "Edit": (ToolKind.EDIT, "file_path"),
    "NotebookEdit": (ToolKind.EDIT, "notebook_path"),
    "WebFetch": (ToolKind.WEB, "url"),
    "WebSearch": (ToolKind.WEB, "query"),
    "Agent": (ToolKind.SUBAGENT, "description"),
    "Skill": (ToolKind.OTHER, "skill"),
    "TaskStop": (ToolKind.OTHER, "task_id"),
}
# These reach the user as a task list, a question or a plan, so they are not reported as calls.
QUIET_TOOLS = (
    "TaskCreate",
    "TaskUpdate",
    "TaskList",
    "TaskGet",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
)


def describe(call_id: str, name: str, arguments: Json, root: Path, parent: str = "") -> ToolCall:
    kind, key = WORK_TOOLS.get(name, (ToolKind.OTHER, next(iter(arguments), "")))
    subject = str(arguments.get(key, ""))
    if key.endswith("path"):
        subject = short_path(subject, root)
    if name == "Bash":
        detail = subject
    elif name in ("Write", "Edit") and not arguments.get("replace_all"):
        new = arguments.get("content" if name == "Write" else "new_string", "")
        detail = unified_diff(subject, str(arguments.get("old_string", "")), str(new))
    else:
        detail = show_arguments(arguments)
    return ToolCall(
        call_id, name.removeprefix(OWN_PREFIX), kind, one_line(subject), detail, parent
    )


def paths_touched(name: str, arguments: Json, cwd: Path, home: Path) -> list[Path]:
    def locate(text: str, base: Path) -> Path:
        text = text.strip()
        return home / text[2:] if text == "~" or text.startswith("~/") else base / text

    if name not in ("Glob", "Grep"):
        return [locate(str(arguments.get(WORK_TOOLS[name][1], "")), cwd)]
    folder = locate(str(arguments.get("path") or ""), cwd)
    if name == "Grep":
        return [folder]
    # A pattern brings its own starting point: all that comes before the first wildcard.
    start = re.split(r"[*?\[{]", str(arguments.get("pattern", "")), maxsplit=1)[0]
    return [folder, locate(start, folder)]
