"""Calls to the fake, its refusals, and the faults that a test can put in their way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

TIMEOUT = 60


class Refusal(Exception):
    """An error that correct code can run into too."""

    def __init__(self, status, description, **parameters):
        super().__init__(description)
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


class Malformed(Refusal):
    """An error that only a bug in the caller explains."""

    def __init__(self, reason):
        super().__init__(400, f"Bad Request: {reason}")


class UnknownMethod(Refusal):
    def __init__(self):
        super().__init__(404, "Not Found: method not found")


def bad_request(reason, **parameters):
    return Refusal(400, f"Bad Request: {reason}", **parameters)


def require(condition, reason):
    if not condition:
        raise Malformed(reason)


@dataclass
class File:
    name: str
    data: bytes = field(repr=False)
    kind: str = ""


@dataclass(eq=False)
class Call:
    at: float
    method: str
    params: dict
    status: int | None = None
    """None until the call has been answered, or has taken effect."""
    error: str = ""
    result: Any = field(default=None, repr=False)

    @property
    def text(self):
        return self.params.get("text") or self.params.get("caption") or ""


@dataclass(eq=False, kw_only=True)
class Rule:
    """Applies to matching calls, either on arrival or once they have been `delivered`."""

    method: str
    when: Callable | None = None
    delivered: bool = False
    times: int | None = None

    def take(self, call, delivered):
        if self.times == 0 or delivered != self.delivered or self.method not in ("*", call.method):
            return False
        if self.when and not self.when(call):
            return False
        if self.times:
            self.times -= 1
        return True

    def clear(self):
        self.times = 0


@dataclass(eq=False, kw_only=True)
class Hook(Rule):
    function: Callable

    async def apply(self, call):
        self.function(call)


@dataclass(eq=False, kw_only=True)
class Fault(Rule):
    error: Exception

    async def apply(self, call):
        raise self.error.with_traceback(None)


class Dropped(Exception):
    """The connection closes with no reply."""


class Garbage(Exception):
    """A reply that is not the Bot API's, as a proxy would give."""

    def __init__(self, status, body):
        self.status, self.body = status, body


@dataclass(eq=False, kw_only=True)
class Hold(Rule):
    bot: Any
    calls: list = field(default_factory=list)

    async def apply(self, call):
        with self.bot.changing():
            self.calls.append(call)
        await self.bot.until(lambda: self.times == 0)

    def wait(self, timeout=TIMEOUT):
        """The first call that was parked."""
        return self.bot.wait_until(lambda: self.calls, timeout, f"a call to {self.method}")[0]

    def release(self):
        with self.bot.changing():
            self.clear()

    def __enter__(self):
        return self

    def __exit__(self, *exc):
        self.release()
