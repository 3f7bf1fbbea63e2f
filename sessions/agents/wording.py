"""Putting a tool call into words for a person."""

import difflib
import json
from pathlib import Path

from botyard.core import text as core_text

SUMMARY_LENGTH = 200
# Comparing takes quadratic time, so longer texts are shown as replaced whole.
COMPARED_LINES = 500


def one_line(text: str) -> str:
    return core_text.one_line(text, SUMMARY_LENGTH)


def short_path(path: str, root: Path) -> str:
    return path if ".." in path else path.removeprefix(f"{root}/")


def show_arguments(arguments: object) -> str:
    return json.dumps(arguments, indent=2, ensure_ascii=False)


def unified_diff(path: str, old: str, new: str) -> str:
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) <= COMPARED_LINES:
        lines = difflib.unified_diff(before, after, path, path, n=COMPARED_LINES, lineterm="")
        return "\n".join(lines)
    header = [f"--- {path}", f"+++ {path}", f"@@ -1,{len(before)} +1,{len(after)} @@"]
    return "\n".join([*header, *(f"-{line}" for line in before), *(f"+{line}" for line in after)])
