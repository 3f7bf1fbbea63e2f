from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"
    SKIP = "skip"


class Finding(NamedTuple):
    verdict: Verdict
    text: str


Findings = Iterator[Finding]
Check = Callable[[], Findings]


def ok(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def warn(text: str) -> Finding:
    return Finding(Verdict.WARN, text)


def fail(text: str) -> Finding:
    return Finding(Verdict.FAIL, text)
