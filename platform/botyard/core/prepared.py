"""ORM queries that are turned into SQL once, for the path that every message takes.

Building a query costs Django ten times what running it costs the database. Use this only where
a benchmark shows that: everywhere else, a plain queryset is easier to change.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet
from django.db.models.sql import Query, UpdateQuery

P = ParamSpec("P")
M = TypeVar("M", bound=Model)


class Slot(Expression):
    """Stands for an argument's position or a field's name while a query is compiled."""

    def __init__(self, name: int | str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


@dataclass(frozen=True, slots=True)
class Statement:
    compiler: Any
    sql: str
    params: Sequence[Any]

    def filled(self, values: dict[Any, Any]) -> tuple[str, list[Any]]:
        return self.sql, [values[p.name] if isinstance(p, Slot) else p for p in self.params]


class Prepared(Generic[P, M]):
    """Decorates a function that returns a queryset of whole rows. Calling it gives the rows.

    The function runs once, with placeholders, so it may only pass its arguments on to `filter`.
    They are ids, other integers or strings. None matches no row.
    """

    def __init__(self, build: Callable[P, QuerySet[M]]) -> None:
        self._build: Callable[..., QuerySet[M]] = build
        self._statements: dict[tuple[str, ...], Statement] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[M]:
        statement = self._statement(len(args), ())
        # Django's own code makes the rows, from a compiler that already knows its SQL.
        compiler, query = copy(statement.compiler), copy(statement.compiler.query)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda: statement.filled(dict(enumerate(args)))
        query.get_compiler = lambda using: compiler
        return list(QuerySet(query.model, query))

    def first(self, *args: P.args, **kwargs: P.kwargs) -> M | None:
        return next(iter(self(*args, **kwargs)), None)

    def update(self, *args: int | str, **changes: Any) -> int:
        """As `QuerySet.update`, with plain values only."""
        statement = self._statement(len(args), tuple(changes))
        connection, meta = connections[DEFAULT_DB_ALIAS], statement.compiler.query.model._meta
        values: dict[Any, Any] = dict(enumerate(args))
        for name, value in changes.items():
            values[name] = meta.get_field(name).get_db_prep_save(value, connection)
        with connection.cursor() as cursor:
            cursor.execute(*statement.filled(values))
            return int(cursor.rowcount)

    def _statement(self, arguments: int, changed: tuple[str, ...]) -> Statement:
        key = (connections[DEFAULT_DB_ALIAS].vendor, *changed)
        if key not in self._statements:
            query: Query = self._build(*map(Slot, range(arguments))).query
            if changed:
                query = query.chain(UpdateQuery)
                query.add_update_values({name: Slot(name) for name in changed})  # type: ignore[attr-defined]
            compiler = query.get_compiler(DEFAULT_DB_ALIAS)
            self._statements[key] = Statement(compiler, *compiler.as_sql())
        return self._statements[key]
