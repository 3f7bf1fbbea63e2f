"""Signs of life from this process's loops, which /healthz and /metrics read."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

LAG_WINDOW_SECONDS = 60

beats: Counter[str] = Counter()
_pulses: set["Pulse"] = set()
_lags: deque[tuple[float, float]] = deque(maxlen=1000)


class Pulse:
    def __init__(self, name: str, within: float) -> None:
        self.name, self._within = name, within
        self.due = time.monotonic() + within

    def beat(self, resting: float = 0) -> None:
        """`resting` is a pause that the loop was told to take, and so is not held against it."""
        self.due = time.monotonic() + resting + self._within
        beats[self.name] += 1


@contextmanager
def watch(name: str, within: float) -> Iterator[Pulse]:
    """Expect a beat this often, for as long as the block runs."""
    _pulses.add(pulse := Pulse(name, within))
    try:
        yield pulse
    finally:
        _pulses.discard(pulse)


def stalled() -> set[str]:
    """Names whose every pulse is overdue. One bot's trouble is not the node's."""
    now, pulses = time.monotonic(), list(_pulses)
    return {pulse.name for pulse in pulses} - {pulse.name for pulse in pulses if pulse.due > now}


def note_lag(seconds: float) -> None:
    _lags.append((time.monotonic(), max(0, seconds)))


def worst_lag() -> float:
    """The most that the event loop has lately kept a timer waiting."""
    since = time.monotonic() - LAG_WINDOW_SECONDS
    return max((lag for at, lag in list(_lags) if at > since), default=0)
