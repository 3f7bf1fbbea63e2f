"""Buttons that change a row. Unfold's own run on a GET, so these take their place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from access import roles
from access.admin.forms import Outcome, PlainForm

Method = TypeVar("Method", bound=Callable[..., Outcome])


@dataclass(frozen=True)
class Operation:
    label: str
    icon: str = ""
    role: str = roles.ADMIN
    when: Callable[[Any], object] = lambda row: True
    """Whether the button is shown. The action that it calls has the last word."""
    form: type[PlainForm] | None = None
    text: str = ""
    """Shown on a page that asks first. `{}` stands for the row."""
    points: Callable[[Any], Iterable[str]] = lambda row: ()
    danger: bool = False
    in_rows: bool = False
    """Also shown in lists and panels."""
    bulk: bool = False

    @property
    def asks(self) -> bool:
        return bool(self.form or self.text)


def operation(label: str, **options: Any) -> Callable[[Method], Method]:
    """Make a `TenantAdmin` method a button, served at <pk>/<method name>/ and run by a POST.

    It is called outside any transaction, with the request, the row and the form's cleaned data
    as keywords. A refusal that it raises is shown to the user. The options are `Operation`'s.
    """

    def mark(method: Method) -> Method:
        vars(method)["operation"] = Operation(label, **options)
        return method

    return mark


def operations_of(cls: type) -> dict[str, Operation]:
    return {
        name: member.operation
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if callable(member) and isinstance(getattr(member, "operation", None), Operation)
    }
