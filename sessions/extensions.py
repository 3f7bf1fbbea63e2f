"""Where the apps above this one add tools, errands and instructions to a session."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from botyard.core.errors import Refused
from sessions.models import Session

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner

ErrandWork = TypeVar("ErrandWork", bound=Callable[..., Awaitable[None]])
ToolWork = Callable[["SessionRunner", Mapping[str, Any]], Awaitable[str]]
Instructor = Callable[[Session], str]


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, Any]
    offered: Callable[[Session], bool]
    work: ToolWork


@dataclass(frozen=True, slots=True)
class ErrandSpec:
    work: Callable[..., Awaitable[None]]
    ordered: bool = False
    urgent: bool = False
    stoppable: bool = False
    exclusive: bool = False
    command: str = ""


errands: dict[str, ErrandSpec] = {}
tools: list[ToolSpec] = []
instructors: list[Instructor] = []


def errand(
    name: str,
    *,
    ordered: bool = False,
    urgent: bool = False,
    stoppable: bool = False,
    exclusive: bool = False,
    command: bool = True,
) -> Callable[[ErrandWork], ErrandWork]:
    """Register `async def work(runner, **arguments)`. `Refused` is shown in the chat.

    Until an `ordered` one is done no turn starts, nor any later errand that is not `urgent`.
    An `exclusive` one also holds back the turns of other sessions in its directory. A stop cancels
    a `stoppable` one. If a restart cuts off one that carries out the `command` of the same name,
    the chat is told.
    """

    def register(work: ErrandWork) -> ErrandWork:
        typed = f"/{name}" if command else ""
        errands[name] = ErrandSpec(work, ordered, urgent, stoppable, exclusive, typed)
        return work

    return register


def tool(
    description: str, schema: Mapping[str, Any], offered: Callable[[Session], bool]
) -> Callable[[ToolWork], ToolWork]:
    """Give agents a tool named after the function. The agent reads `Refused` as its error."""

    def register(work: ToolWork) -> ToolWork:
        tools.append(ToolSpec(work.__name__, description, schema, offered, work))
        return work

    return register


def instructor(function: Instructor) -> Instructor:
    """Add to the system prompt. It is asked each time an agent starts."""
    instructors.append(function)
    return function


def errand_named(name: str) -> ErrandSpec:
    """An errand's row can outlive the version of Botyard that knew its name."""
    return errands.get(name) or ErrandSpec(_unknown)


async def _unknown(runner: "SessionRunner", **arguments: Any) -> None:
    raise Refused("Botyard was updated before it got to your command. Send it again.")


def stoppable() -> list[str]:
    return [name for name, spec in errands.items() if spec.stoppable]
