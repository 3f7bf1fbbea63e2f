"""What each of Codex's items amounts to, as a tool call and its result."""

import re
import shlex
from pathlib import Path

from sessions.agents.codex import reading
from sessions.agents.events import ToolCall, ToolKind, ToolResult
from sessions.agents.process import Json
from sessions.agents.wording import one_line, short_path, show_arguments, unified_diff
from sessions.confinement.launcher import Place

# The model can name any program as its shell, and a person must then see which.
USUAL_SHELL = re.compile(r"(/usr)?/bin/(ba|z)?sh -l?c ")


def describe(item: Json, place: Place, parent: str = "") -> ToolCall | None:
    match item:
        case {"type": "commandExecution"}:
            return describe_command(item["id"], item, place, parent)
        case {"type": "fileChange", "changes": changes}:
            name, kind = "Edit", ToolKind.EDIT
            subject = ", ".join(short_path(str(path), place.root) for path in paths_touched(item))
            detail = "\n".join(_diff(change, place.root) for change in changes)
        case {"type": "dynamicToolCall", "tool": name, "arguments": dict(arguments)} if (
            name in reading.TOOLS
        ):
            return describe_reading(item["id"], name, arguments, parent)
        case {"type": "dynamicToolCall" | "mcpToolCall", "tool": name, "arguments": arguments}:
            kind, detail = ToolKind.OTHER, show_arguments(arguments)
            subject = (
                str(next(iter(arguments.values()), "")) if isinstance(arguments, dict) else ""
            )
        case {"type": "webSearch", "query": subject}:
            name, kind, detail = "WebSearch", ToolKind.WEB, subject
        case {"type": "imageView", "path": detail}:
            name, kind, subject = "Read", ToolKind.READ, short_path(detail, place.root)
        case _:
            return None
    return ToolCall(item["id"], name, kind, one_line(subject), detail, parent)


def describe_command(call_id: str, source: Json, place: Place, parent: str = "") -> ToolCall:
    """`source` is a command's item or its request for approval."""
    command = source.get("command") or ""
    if USUAL_SHELL.match(command) and len(words := shlex.split(command)) == 3:
        command = words[2]
    if (cwd := source.get("cwd")) and Path(cwd) not in (place.cwd, place.cwd.resolve()):
        command = f"cd {shlex.quote(cwd)} && {command}"
    return ToolCall(call_id, "Shell", ToolKind.SHELL, one_line(command), command, parent)


def describe_reading(call_id: str, name: str, arguments: Json, parent: str = "") -> ToolCall:
    subject = arguments.get("pattern") or arguments.get("glob") or arguments.get("path") or "."
    label, detail = "Read" if name == "read_file" else "Search", show_arguments(arguments)
    return ToolCall(call_id, label, ToolKind.READ, one_line(str(subject)), detail, parent)


def outcome(item: Json) -> ToolResult:
    parts = item.get("contentItems") or ()
    output = item.get("aggregatedOutput") or "\n".join(part.get("text", "") for part in parts)
    failed = item.get("status") in ("failed", "declined") or item.get("success") is False
    return ToolResult(item["id"], output, failed)


def paths_touched(item: Json) -> list[Path]:
    pairs = ((change["path"], change["kind"].get("move_path")) for change in item["changes"])
    return [Path(path) for pair in pairs for path in pair if path]


def _diff(change: Json, root: Path) -> str:
    path, text = short_path(change["path"], root), change["diff"]
    match change["kind"]:
        case {"type": "add"}:
            return unified_diff(path, "", text)
        case {"type": "delete"}:
            return unified_diff(path, text, "")
    target = short_path(change["kind"].get("move_path") or path, root)
    return f"--- {path}\n+++ {target}\n{text}"
