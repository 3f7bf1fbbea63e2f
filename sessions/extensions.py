"""Where the apps above this one add tools, errands and instructions to a session."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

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


errands: dict[str, Callable[..., Awaitable[None]]] = {}
tools: list[ToolSpec] = []
instructors: list[Instructor] = []


def errand(name: str) -> Callable[[ErrandWork], ErrandWork]:
    """Register `async def work(runner, **arguments)`. `Refused` is shown in the chat."""

    def register(work: ErrandWork) -> ErrandWork:
        errands[name] = work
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
