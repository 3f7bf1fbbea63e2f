"""The one interface through which Botyard drives any agent."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from sessions.agents.events import Event, Fault, ToolCall
from sessions.confinement.launcher import Launcher


class AgentError(Exception):
    """The agent could not start, died, or refused a request."""

    def __init__(self, fault: Fault, detail: str = "") -> None:
        super().__init__(detail or fault)
        self.fault = fault
        self.detail = detail


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    """Reaches the model as written: never read as a built-in command or an `@path`."""
    images: tuple[Image, ...] = ()
    skill: str = ""
    """A name from `Catalog.skills`. The text is then its argument."""
    plan: bool = False
    """Enter plan mode first: change nothing until a plan is approved."""


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    options: tuple[tuple[str, str], ...]
    """A label and a description for each choice."""
    multiple: bool = False


@dataclass(frozen=True, slots=True)
class Decision:
    allowed: bool
    message: str = ""
    """Why not, or what to revise. The agent reads it."""
    answers: tuple[str, ...] = ()
    """One for each question asked, in order."""


class Supervisor(Protocol):
    """Whom an agent turns to. Each wait is cancelled if the turn is interrupted."""

    async def before_tool(self) -> None:
        """Awaited before any tool that can change something. If it raises, the tool is refused."""

    async def permit(self, call: ToolCall) -> Decision: ...

    async def ask(self, questions: Sequence[Question]) -> Decision: ...

    async def review_plan(self, plan: str) -> Decision: ...


class ToolRefused(Exception):
    """Raised by one of our tools; the agent reads the message as the tool's error."""


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool of Botyard's own. It runs in the node, unasked, so it must check its input."""

    name: str
    description: str
    schema: Mapping[str, Any]
    run: Callable[[Mapping[str, Any]], Awaitable[str]]


@dataclass(frozen=True, slots=True)
class ModelAccess:
    url: str
    """The API's root as the agent sees it, without `/v1`."""
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Setup:
    launcher: Launcher
    supervisor: Supervisor
    access: ModelAccess
    shell: Literal["auto", "ask", "off"]
    own_login: bool = False
    """Sign in as the CLI on this machine does, rather than with `access.token`."""
    instructions: str = ""
    """Added to the agent's own system prompt, also on a resume."""
    model: str = ""
    effort: str = ""
    resume: str = ""
    resume_at: str = ""
    """With `resume`: continue on a copy that ends at this checkpoint; the original is kept."""
    tools: tuple[Tool, ...] = ()
    web_search: bool = True
    """Searches run at the model's provider, where no egress rule reaches."""


@dataclass(frozen=True, slots=True)
class ModelChoice:
    id: str
    label: str
    efforts: tuple[str, ...]
    default: bool = False


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str


@dataclass(frozen=True, slots=True)
class Catalog:
    """What an agent advertises. Skills include custom commands, but no built-in ones."""

    models: tuple[ModelChoice, ...]
    skills: tuple[Skill, ...]


class Agent(Protocol):
    """One live agent process holding one conversation.

    To change anything in its `Setup`, close it and start another that resumes.
    """

    async def start(self) -> None:
        """Raises `AgentError`, with `NO_TRANSCRIPT` if the conversation cannot be resumed."""

    def events(self) -> AsyncIterator[Event]:
        """Everything that happens until `close`. Raises `AgentError` if the process dies."""

    async def send(self, prompt: Prompt) -> None:
        """Start a turn. If it crosses with an autonomous one, each still gets its own events."""

    async def compact(self) -> None:
        """Start a turn that summarises the conversation."""

    async def interrupt(self) -> None:
        """End the turn in progress, if any, even one that was sent a moment ago."""

    async def catalog(self) -> Catalog: ...

    async def close(self) -> None:
        """End the process and all that it started, promptly. Safe to call twice."""


@dataclass(frozen=True, slots=True)
class AgentKind:
    """How to run one make of agent. Each adapter's package exports one as `KIND`."""

    create: Callable[[Setup], Agent]
    terminal_command: Callable[[Path, Path, str], str]
    """From a directory, a state directory and a conversation: a shell line that resumes it."""
