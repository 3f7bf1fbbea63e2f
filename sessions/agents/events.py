"""What an agent reports while it works.

Every turn, whoever starts it, is one `TurnStarted`, any other events, then one `TurnEnded`.
Only `BackgroundChanged` may come between turns.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


@dataclass(frozen=True, slots=True)
class TurnStarted:
    conversation: str
    """The agent's own id for the conversation: pass it as `Setup.resume` to carry on."""
    autonomous: bool = False
    """The agent began this turn by itself, because background work ended."""


@dataclass(frozen=True, slots=True)
class TextDelta:
    """More of the text block being written. A preview: `Text` repeats it."""

    text: str


@dataclass(frozen=True, slots=True)
class Text:
    """A finished block of text, addressed to the user. Subagents' text is not reported."""

    text: str


@dataclass(frozen=True, slots=True)
class Thinking:
    text: str


class ToolKind(StrEnum):
    SHELL = "shell"
    READ = "read"
    EDIT = "edit"
    WEB = "web"
    SUBAGENT = "subagent"
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    kind: ToolKind
    summary: str
    """One line: the command, the path or the query."""
    detail: str = ""
    """The exact and whole command, unified diff or arguments."""
    parent: str = ""
    """The id of the subagent call that this one belongs to."""
    files: frozenset[str] = frozenset()
    """Where its paths lead, links followed. Set only when permission is asked."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    id: str
    output: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Todo:
    text: str
    state: Literal["pending", "active", "done"]


@dataclass(frozen=True, slots=True)
class TodosChanged:
    """The agent's whole task list, as it now stands."""

    todos: tuple[Todo, ...]


@dataclass(frozen=True, slots=True)
class Compacted:
    """The conversation was summarised to free context."""


@dataclass(frozen=True, slots=True)
class Retrying:
    """A model call failed and will be tried again. Text that it left unfinished is void."""

    reason: str


@dataclass(frozen=True, slots=True)
class BackgroundChanged:
    """A description of each shell or subagent that is still running in the background."""

    tasks: tuple[str, ...]


class Fault(StrEnum):
    BAD_KEY = "bad_key"
    FORBIDDEN = "forbidden"
    NO_CREDIT = "no_credit"
    RATE_LIMITED = "rate_limited"
    OVERLOADED = "overloaded"
    UNREACHABLE = "unreachable"
    BAD_MODEL = "bad_model"
    CONTEXT_FULL = "context_full"
    DECLINED = "declined"
    NO_TRANSCRIPT = "no_transcript"
    NOT_INSTALLED = "not_installed"
    CRASHED = "crashed"
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class TurnEnded:
    outcome: Literal["done", "stopped", "failed"]
    fault: Fault | None = None
    detail: str = ""
    """The agent's or the API's own words for a fault."""
    checkpoint: str = ""
    """Names the conversation as of the end of this turn, for `Setup.resume_at`."""
    context_tokens: int = 0
    context_limit: int = 0


Event = (
    TurnStarted
    | TextDelta
    | Text
    | Thinking
    | ToolCall
    | ToolResult
    | TodosChanged
    | Compacted
    | Retrying
    | BackgroundChanged
    | TurnEnded
)
