"""Decides what to say about a session that has been at work for a long time."""

import time
from dataclasses import dataclass

from django.conf import settings

from botyard.core.text import one_line

IDLE = "Idle."


@dataclass
class Pulse:
    key: str = ""
    """Names the work that is being timed: the latest turn, and what it left in the background."""
    since: float = 0
    shown: str = ""

    def begin(self, turn_id: int) -> None:
        self.key, self.since = str(turn_id), time.monotonic()

    def news(self, doing: str, background: tuple[str, ...]) -> tuple[str, str] | None:
        """The key and the text to show, if they have changed. `doing` is empty between turns."""
        seconds = time.monotonic() - self.since
        key = text = ""
        if (doing or background) and seconds >= settings.PULSE_SECONDS:
            lines = [f"{doing}, {max(1, int(seconds // 60))} min in." if doing else IDLE]
            lines += [f"In the background: {one_line(task, 100)}" for task in background[:10]]
            key, text = self.key, "\n".join(lines)
        if key + text == self.shown:
            return None
        self.shown = key + text
        return key, text or IDLE
