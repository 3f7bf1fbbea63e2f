"""Tools for reading files, which Codex itself can only do through its shell.

Both have the app server run its bundled ripgrep, inside the confinement. The model chooses
a path and patterns, but never the program or an option.
"""

from pathlib import Path

from sessions.agents.codex.config import PACKAGE
from sessions.agents.codex.rpc import Connection, Refused
from sessions.agents.process import Json

RIPGREP = PACKAGE / "codex-path" / "rg"
SECONDS = 20
MAX_OUTPUT = 4 * 2**20
MAX_SHOWN = 30_000

_TEXT = {"type": "string"}
_FIRST_LINE = {"type": "integer", "description": "Where to go on, in a long result."}
TOOLS: dict[str, tuple[str, Json]] = {
    "read_file": (
        "Read a text file, with line numbers. Needs no shell.",
        {"properties": {"path": _TEXT, "first_line": _FIRST_LINE}, "required": ["path"]},
    ),
    "search_files": (
        "Find lines that match the regular expression `pattern` under `path`, in files that "
        "match `glob`. Without a pattern, list those files. Needs no shell.",
        {
            "properties": {
                "pattern": _TEXT,
                "path": _TEXT,
                "glob": _TEXT,
                "first_line": _FIRST_LINE,
            }
        },
    ),
}


def target(arguments: Json, cwd: Path) -> Path:
    return cwd / str(arguments.get("path") or "")


async def run(rpc: Connection, name: str, arguments: Json, cwd: Path) -> tuple[str, bool]:
    """Returns what the agent is told, and whether the call failed."""
    command = [str(RIPGREP), "--no-config", *_options(name, arguments), "--"]
    try:
        ended = await rpc.call(
            "command/exec",
            command=[*command, str(target(arguments, cwd))],
            sandboxPolicy={"type": "dangerFullAccess"},  # Only Codex's own sandbox is off.
            timeoutMs=SECONDS * 1000,
            outputBytesCap=MAX_OUTPUT,
        )
    except Refused as refused:
        return refused.detail, True
    if not ended["stdout"]:
        failed = ended["exitCode"] != 1
        return (ended["stderr"] or "It took too long.") if failed else "Nothing found.", failed
    first = arguments.get("first_line")
    return _page(ended["stdout"], max(1, first) if isinstance(first, int) else 1), False


def _options(name: str, arguments: Json) -> list[str]:
    if name == "read_file":
        return ["--line-number", "--max-depth=0", "--regexp="]
    pattern, glob = arguments.get("pattern"), arguments.get("glob")
    options = ["--line-number", "--max-columns=500", f"--regexp={pattern}"]
    wanted = [f"--glob={glob}"] if glob else []
    return [*(options if pattern else ["--files"]), "--sort=path", "--hidden", *wanted, "-g!.git"]


def _page(output: str, first: int) -> str:
    rest = "\n".join(output.split("\n")[first - 1 :])
    if len(rest) > MAX_SHOWN:
        shown = rest[:MAX_SHOWN].rsplit("\n", 1)[0]
        following = first + shown.count("\n") + 1
        return f"{shown}\n[There is more. Go on with first_line={following}.]"
    if len(output.encode()) >= MAX_OUTPUT:
        return f"{rest}\n[The rest is too long to page through. Search for what you need.]"
    return rest or "The result has fewer lines than that."
