"""An agent's Markdown as Telegram messages, with nothing that it wrote left out."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from bots.telegram.rendering import literals, tables
from bots.telegram.rendering.chunks import Chunk, split
from bots.telegram.rendering.runs import (
    BOLD,
    ITALIC,
    QUOTE,
    STRIKE,
    Mark,
    Run,
    link_mark,
    monospace,
    pre_mark,
)
from botyard.core.text import storable

OPTIONS = pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
MAX_COLUMNS = 40
MAX_INDENT = 6
# Each style's mark, and the width of its delimiter.
STYLES = {"Emphasis": (ITALIC, 1), "Strong": (BOLD, 2), "Strikethrough": (STRIKE, 1)}
_MARKUP = re.compile(r"[\\`*_~\[<|]|^(?:[ \t#>+=-]|\d+[.)])", re.MULTILINE)
_ITEM_MARKER = re.compile(rb"[\s>]*(\d+[.)]|\+)?")

# An element's handler runs up to its `yield` at the start tag, and on from there at the end tag.
Element = Iterator[None]


def render(markdown: str) -> list[Chunk]:
    text = storable(markdown).replace("\r\n", "\n").replace("\r", "\n")
    if not _MARKUP.search(text):
        return split(literals.file_names_as_code(Run(text)))
    runs = _Writer(literals.hide(text)).write()
    # Markup with nothing in it, such as a lone "#", is shown as written.
    return split(list(literals.finish(runs))) or split([Run(text)])


def _options(markdown: str) -> pyromark.Options:
    # The parser pads every row to its heading's width, so a very wide table stays as written.
    if any(line.count("|") > MAX_COLUMNS for line in markdown.split("\n")):
        return OPTIONS
    return OPTIONS | pyromark.Options.ENABLE_TABLES


def _unpack(tagged: Any) -> tuple[str, Any]:
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


class _Writer:
    """Turns the parser's events into runs. It keeps its own stack, so depth costs nothing."""

    def __init__(self, markdown: str) -> None:
        self.source = markdown.encode()  # the parser's positions count bytes
        self.events = iter(pyromark.events_with_range(markdown, options=_options(markdown)))
        self.runs: list[Run] = []
        self.marks: tuple[Mark, ...] = ()
        self.gap = 0  # line breaks owed before the next text
        self.gap_marks: tuple[Mark, ...] = ()
        self.after_marker = False
        self.list_depth = 0
        self.in_link = False
        self.rows: list[tables.Row] = []
        self.cell_end = 0

    def write(self) -> list[Run]:
        elements: list[Element] = []
        for event, span in self.events:
            kind, value = _unpack(event)
            if kind == "Start":
                element = self.element(*_unpack(value), span["start"], span["end"])
                # A handler that finishes at once has consumed its own end tag.
                if next(element, True) is None:
                    elements.append(element)
            elif kind == "End":
                next(elements.pop(), None)
            else:
                self.leaf(kind, value)
        return self.runs

    def leaf(self, kind: str, value: Any) -> None:
        match kind:
            case "Code":
                self.add(monospace(value, self.marks))
            case "SoftBreak" | "HardBreak":
                self.text("\n")
            case "TaskListMarker":
                self.marker("☑ " if value else "☐ ")
            case "Rule":
                self.separate()
                self.text("———")
                self.separate()
            case _:
                self.text(value)

    def element(self, name: str, value: Any, start: int, end: int) -> Element:
        match name:
            case "Emphasis" | "Strong" | "Strikethrough":
                return self.style(*STYLES[name], start, end)
            case "Link" | "Image":
                return self.link(value, start, end)
            case "CodeBlock":
                return self.code_block(_unpack(value)[1] or "")
            case "HtmlBlock":
                return self.html_block()
            case "Heading":
                return self.block(BOLD)
            case "BlockQuote":
                return self.quote()
            case "List":
                return self.items()
            case "Item":
                return self.item(start)
            case "Table":
                return self.table(value)
            case "TableHead" | "TableRow":
                return self.row(end)
            case "TableCell":
                return self.cell(end)
        return self.block()

    def add(self, run: Run) -> None:
        if self.gap and self.runs:
            shared = tuple(mark for mark in self.gap_marks if mark in run.marks)
            self.runs.append(Run("\n" * self.gap, shared))
        self.gap, self.after_marker = 0, False
        self.runs.append(run)

    def text(self, text: str) -> None:
        self.add(Run(text, self.marks))

    def marker(self, text: str) -> None:
        """Write a line's prefix, which the first block after it joins."""
        self.text(text)
        self.after_marker = True

    def separate(self) -> None:
        if not self.after_marker:
            if not self.gap or QUOTE not in self.marks:
                self.gap_marks = (QUOTE,) if QUOTE in self.marks else ()
            self.gap = max(self.gap, 1 if self.list_depth else 2)

    def written(self, start: int, end: int) -> str:
        return self.source[start:end].decode()

    def inner_text(self) -> str:
        """Consume the rest of the current element, and return the text in it."""
        pieces, depth = [], 1
        while depth:
            kind, value = _unpack(next(self.events)[0])
            depth += (kind == "Start") - (kind == "End")
            if kind in ("Text", "Html"):
                pieces.append(value)
        return "".join(pieces)

    def marked(self, mark: Mark | None) -> Element:
        outer = self.marks
        if mark and mark not in outer:
            self.marks = (*outer, mark)
        yield
        self.marks = outer

    def block(self, mark: Mark | None = None) -> Element:
        self.separate()
        yield from self.marked(mark)
        self.after_marker = False
        self.separate()

    def quote(self) -> Element:
        if QUOTE in self.marks:
            # Telegram's quotes do not nest.
            self.separate()
            self.marker("> ")
        yield from self.block(QUOTE)

    def style(self, mark: Mark, width: int, start: int, end: int) -> Element:
        if literals.is_emphasis(self.source, start, end, width):
            yield from self.marked(mark)
        else:
            self.text(delimiter := self.written(start, start + width))
            yield
            self.text(delimiter)

    def link(self, link: dict[str, str], start: int, end: int) -> Element:
        url = literals.reveal(link["dest_url"])
        mark = link_mark(url)
        is_code = link["link_type"] != "Inline" or literals.is_call(self.source, start)
        if self.in_link or (not mark and (is_code or not url)):
            self.inner_text()
            self.text(self.written(start, end))
            return
        self.text("")  # settles any gap, which is no part of the label
        first, self.in_link = len(self.runs), True
        yield from self.marked(mark)
        self.in_link = False
        label = "".join(run.text for run in self.runs[first:]).strip()
        if mark:
            self.add(Run("" if label else url, (*self.marks, mark)))
        elif label in ("", url) or ("." in label and label in url):
            # The label only repeats the file's name.
            self.runs[first:] = [monospace(url, self.marks)]
        else:
            self.runs += Run(" (", self.marks), monospace(url, self.marks), Run(")", self.marks)
        if link["title"]:
            self.text(f" ({link['title']})")

    def code_block(self, info: str) -> Element:
        code = self.inner_text().rstrip()
        mark = pre_mark(info.partition(" ")[0] if code else "")
        self.separate()
        # Whatever else follows the fence, such as a file's name, goes above the block.
        if caption := info.removeprefix(mark.language).strip():
            self.text(caption + "\n" if code else caption)
        if code:
            self.add(monospace(code, self.marks, mark))
        self.separate()
        yield from ()

    def html_block(self) -> Element:
        self.separate()
        self.text(self.inner_text().rstrip("\n"))
        self.separate()
        yield from ()

    def items(self) -> Element:
        self.separate()
        self.list_depth += 1
        yield
        self.list_depth -= 1
        self.separate()

    def item(self, start: int) -> Element:
        # Numbers stay as written, since the text may refer to them. So does a diff's plus.
        match = _ITEM_MARKER.match(self.source, start)
        symbol = match[1].decode() if match and match[1] else "•"
        indent = 0 if self.after_marker else min(self.list_depth - 1, MAX_INDENT)
        self.marker(f"{'   ' * indent}{symbol} ")
        yield
        self.after_marker = False
        self.separate()

    def table(self, alignments: tuple[str, ...]) -> Element:
        self.separate()
        self.text("")
        self.rows = []
        yield
        self.runs += tables.lay_out(self.rows, alignments, self.marks)
        self.separate()

    def row(self, end: int) -> Element:
        self.rows.append([])
        yield
        # The parser drops the cells that have no heading.
        if extra := self.written(self.cell_end, end).strip("| \t\n"):
            self.rows[-1] += ([Run(cell.strip(), self.marks)] for cell in extra.split("|"))
        while len(self.rows[-1]) > 1 and not self.rows[-1][-1]:
            self.rows[-1].pop()

    def cell(self, end: int) -> Element:
        first = len(self.runs)
        yield
        self.rows[-1].append(self.runs[first:])
        del self.runs[first:]
        self.cell_end = end
