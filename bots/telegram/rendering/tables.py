"""Tables, which Telegram's ordinary messages do not have."""

import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from bots.telegram.rendering.literals import ESCAPED_BAR, reveal
from bots.telegram.rendering.runs import BOLD, Mark, Run, monospace, pre_mark

Cell = list[Run]
Row = list[Cell]

# A phone wraps a wider grid into a jumble.
MAX_GRID_WIDTH = 60
SEPARATOR = " | "


def lay_out(rows: list[Row], alignments: tuple[str, ...], marks: tuple[Mark, ...]) -> list[Run]:
    """An aligned grid if it is narrow and hides no links, and otherwise a paragraph a row."""
    rows = [[[_unescaped(run) for run in cell] for cell in row] for row in rows]
    linked = any(mark.url for row in rows for cell in row for run in cell for mark in run.marks)
    if not linked and max(map(len, rows)) * len(SEPARATOR) < MAX_GRID_WIDTH:
        texts = [["".join(run.text for run in cell) for cell in row] for row in rows]
        widths = [max(map(_width, column)) for column in zip_longest(*texts, fillvalue="")]
        if sum(widths) + len(SEPARATOR) * (len(widths) - 1) <= MAX_GRID_WIDTH:
            return [monospace(_grid(texts, widths, alignments), marks, pre_mark())]
    return list(_paragraphs(rows, marks))


def _unescaped(run: Run) -> Run:
    return Run(reveal(run.text.replace(ESCAPED_BAR, "|")), run.marks)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def _grid(rows: list[list[str]], widths: list[int], alignments: tuple[str, ...]) -> str:
    right = {column for column, side in enumerate(alignments) if side == "Right"}

    def padded(column: int, text: str) -> str:
        padding = " " * (widths[column] - _width(text))
        return padding + text if column in right else text + padding

    lines = [SEPARATOR.join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]
    lines.insert(1, "-+-".join("-" * width for width in widths))
    return "\n".join(lines)


def _paragraphs(rows: list[Row], marks: tuple[Mark, ...]) -> Iterator[Run]:
    for number, row in enumerate(rows):
        if number:
            yield Run("\n\n", marks)
        for column, cell in enumerate(row):
            if column:
                yield Run(SEPARATOR, marks)
            for run in cell:
                heading = number == 0 and not run.marks[len(marks) :]
                yield Run(run.text, (*marks, BOLD)) if heading else run
