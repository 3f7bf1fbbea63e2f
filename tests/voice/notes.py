"""Recordings with known text, and how far a transcript is from one."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "voice"


@dataclass(frozen=True)
class Note:
    audio: bytes
    text: str


def note(name: str) -> Note:
    if not FOLDER.is_dir():
        pytest.skip(f"the recordings in {FOLDER} are missing")
    texts = json.loads((FOLDER / "notes.json").read_text())
    return Note((FOLDER / name).read_bytes(), texts[name]["text"])


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def word_errors(expected: str, heard: str) -> int:
    """Count the words substituted, dropped or added."""
    heard_words = words(heard)
    row = list(range(len(heard_words) + 1))
    for i, wanted in enumerate(words(expected), 1):
        above, row = row, [i]
        for j, got in enumerate(heard_words):
            row.append(min(above[j] + (wanted != got), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def word_error_rate(expected: str, heard: str) -> float:
    return word_errors(expected, heard) / len(words(expected))
