"""The frames of a terminal's socket."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

PATH = "api/terminal"

Kind = Literal["message", "notice", "verdict"]


class Hello(BaseModel):
    """The query string."""

    key: UUID
    label: str
    directory: str


class Connect(BaseModel):
    do: Literal["connect"] = "connect"
    bot: str
    label: str = ""


class Disconnect(BaseModel):
    do: Literal["disconnect"] = "disconnect"
    bot: str = ""
    """Empty means all that the terminal holds."""


class Status(BaseModel):
    do: Literal["status"] = "status"


class Acknowledge(BaseModel):
    do: Literal["acknowledge"] = "acknowledge"
    ids: list[Annotated[str, Field(max_length=26)]] = Field(max_length=10_000)


class Permission(BaseModel):
    do: Literal["permission"] = "permission"
    bot: str = Field(pattern=r"^[\w.-]*$")
    request_id: str = Field(max_length=100)
    tool: str
    detail: str


Call = Connect | Disconnect | Status | Acknowledge | Permission


class Request(BaseModel):
    """From the terminal. Every call is safe to repeat."""

    id: int
    call: Call = Field(discriminator="do")


class Answer(BaseModel):
    type: Literal["answer"] = "answer"
    id: int
    result: Any = None
    error: str = ""


class Delivery(BaseModel):
    id: str
    kind: Kind
    text: str
    meta: dict[str, str]

    def matches(self, wanted: Mapping[str, object]) -> bool:
        return all(self.meta.get(name) == str(value) for name, value in wanted.items())


class State(BaseModel):
    """From the platform, when a socket opens and whenever any of this changes."""

    type: Literal["state"] = "state"
    holding: list[str]
    waiting: list[str]
    """The id of every delivery that is not acknowledged, and is still this terminal's."""
    new: list[Delivery]
    """Those among them that this socket has not carried yet."""
