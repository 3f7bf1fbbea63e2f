"""How a page joins the site and its sidebar. Every module of an `admin` package is imported."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from django.http import HttpRequest, HttpResponseBase

from access import roles

SECTIONS = ["", "Fleet", "Access", "Automation", "Spending", "Organisation"]

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


@dataclass(frozen=True)
class Menu:
    section: str
    """One of `SECTIONS`."""
    icon: str
    """The name of a Material Symbol."""
    order: int = 50
    title: str = ""
    badge: Callable[[HttpRequest], int] | None = None


@dataclass(frozen=True)
class Page:
    route: str
    name: str
    view: Callable[..., HttpResponseBase]
    role: str | None
    menu: Menu | None


pages: list[Page] = []


def page(
    route: str, name: str, *, role: str | None = roles.VIEWER, menu: Menu | None = None
) -> Callable[[View], View]:
    """Serve a view that belongs to no model at /admin/ROUTE, as `admin:NAME`.

    The user needs `role` in some tenant, and None makes the page public. The view scopes its own
    rows, with `scope_of(request)`. A page takes the place of a stock one with the same route.
    """

    def register(view: View) -> View:
        pages.append(Page(route, name, view, role, menu))
        return view

    return register
