"""Telling code that an agent wrote in passing from the Markdown that it resembles.

CommonMark reads `2*3*4` as emphasis and `C:\\dir\\*.txt` as an escape, and drops characters
from both. Where the intent is in doubt, these rules keep the characters.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from bots.telegram.rendering.runs import Run, monospace

# Unicode sets these aside for a program's own use. They hide characters from the parser.
BACKSLASH, AMPERSAND, COLON, ANGLE, ESCAPED_BAR = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
_HIDDEN = {BACKSLASH: "\\", AMPERSAND: "&", COLON: ":", ANGLE: ">", ESCAPED_BAR: "\\|"}
_STAND_IN = re.compile(f"[{''.join(_HIDDEN)}]")

_WORD_WITH_BACKSLASH = re.compile(r"(?<!\S)[^\s\\]*+\\\S*+")
_NOT_AN_ESCAPE = re.compile(r"\\(?![*_`~#])|\b[A-Za-z]:\\|\.\\")
_CHARACTER_REFERENCE = re.compile(r"&(?=#?\w{1,32};)")
_PROMPT_OR_OPERATOR = re.compile(r"^>(?=>>|=)", re.MULTILINE)
_DUNDER = re.compile(rb"__\w{1,80}__")

# Extensions that are also top-level domains, so that Telegram would link to a website.
_EXTENSION = r"\.(?:md|py|sh|rs|pl|pm|so|cc|ml|tf|ps|mk|am|ac|in|zip|mov|java|pub|work)"
_HAS_EXTENSION = re.compile(_EXTENSION + r"\b")
_FILE_NAME = re.compile(
    rf"""(?<![^\s(\[{{"'“«,])([\w./~-]*\w{_EXTENSION}(?::\d+)*)(?![\w/@-]|\.\w)"""
)


def hide(markdown: str) -> str:
    """Swap the characters that the parser would swallow for stand-ins."""
    text = _STAND_IN.sub("\ufffd", markdown)
    if "\\" in text:
        text = _WORD_WITH_BACKSLASH.sub(_hide_backslashes, text.replace("\\|", ESCAPED_BAR))
    text = _CHARACTER_REFERENCE.sub(AMPERSAND, text)
    text = _PROMPT_OR_OPERATOR.sub(ANGLE, text)
    # A link definition leaves no trace in the output, and a footnote looks just like one.
    return text.replace("]:", "]" + COLON)


def reveal(text: str) -> str:
    return _STAND_IN.sub(lambda match: _HIDDEN[match[0]], text)


def _hide_backslashes(match: re.Match[str]) -> str:
    word = match[0]
    return word.replace("\\", BACKSLASH) if _NOT_AN_ESCAPE.search(word) else word


def is_emphasis(source: bytes, start: int, end: int, width: int) -> bool:
    """Whether the delimiters at both ends of `source[start:end]` were meant as formatting."""
    delimiter = source[start : start + 1]
    before, after = source[max(start - 1, 0) : start], source[end : end + 1]
    first, last = source[start + width], source[end - width - 1]
    if delimiter == b"~":
        return source[start + 1] == ord("~")  # ~/src, ~5 minutes
    if delimiter == b"_":
        in_name = before in (b".", b"/") or after in (b"/", b"(")
        in_name |= after == b"." and source[end + 1 : end + 2].isalnum()
        dunder = width == 2 and _DUNDER.fullmatch(source, start, end)
        return not (in_name or dunder)  # _private_.py, __init__
    if before.isalnum() or after.isalnum() or before in (b")", b"]"):
        return False  # 2*3*4, x**2 + y**2
    opens_glob = first in b"./" and (width == 1 or before == b"/")
    closes_glob = last in b"./" and after in (b".", b"/", b"*")
    return not (opens_glob or closes_glob)  # src/*.py and lib/*.js


def is_call(source: bytes, start: int) -> bool:
    """Whether the link at `start` is really code, like `handlers[name](event)`."""
    before = source[max(start - 1, 0) : start]
    return before.isalnum() or before in (b"]", b")")


def finish(runs: Iterable[Run]) -> Iterator[Run]:
    """Bring back the hidden characters, and set file names as code."""
    for marks, group in groupby(runs, key=lambda run: run.marks):
        yield from file_names_as_code(Run(reveal("".join(run.text for run in group)), marks))


def file_names_as_code(run: Run) -> list[Run]:
    text, marks = run
    if not _HAS_EXTENSION.search(text) or any(mark.type in ("code", "pre") for mark in marks):
        return [run]
    pieces = enumerate(_FILE_NAME.split(text))
    return [monospace(piece, marks) if index % 2 else Run(piece, marks) for index, piece in pieces]
