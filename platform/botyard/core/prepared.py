"""ORM queries that are turned into SQL once, for the path that every message takes.

Building a query costs Django ten times what running it costs the database. Use this only where
a benchmark shows that: everywhere else, a plain queryset is easier to change.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet
from django.db.models.constants import OnConflict
from django.db.models.query import get_related_populators
from django.db.models.sql import InsertQuery, UpdateQuery

P = ParamSpec("P")
M = TypeVar("M", bound=Model)


class Slot(Expression):
    """Stands for an argument's position or a field's name while a query is compiled."""

    def __init__(self, name: int | str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Statement:
    def __init__(self, compiler: Any, sql: str, params: Sequence[Any]) -> None:
        self._compiler, self._sql, self._params = compiler, sql, params

    def run(self, connection: Any, values: Mapping[Any, Any]) -> tuple[list[Any], int]:
        """The rows that came back, and how many it changed."""
        params = [values[p.name] if isinstance(p, Slot) else p for p in self._params]
        with connection.cursor() as cursor:
            cursor.execute(self._sql, params)
            return cursor.fetchall() if cursor.description else [], cursor.rowcount

    @cached_property
    def instances(self) -> Callable[[list[Any]], list[Any]]:
        """Makes rows into models, as Django's `ModelIterable` does with a plan made each time."""
        compiler, columns = self._compiler, [each[0] for each in self._compiler.select]
        converters = compiler.get_converters(columns)
        joined = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        names = [columns[at].target.attname for at in compiler.klass_info["select_fields"]]

        def make(row: list[Any]) -> Model:
            made: Model = compiler.query.model.from_db(DEFAULT_DB_ALIAS, names, row[: len(names)])
            for related in joined:
                related.populate(row, made)
            return made

        return lambda rows: [make(row) for row in compiler.apply_converters(rows, converters)]


class Prepared(Generic[P, M]):
    """Decorates a function that returns a queryset of whole rows. Calling it gives the rows.

    The function runs once, with placeholders, so it may only pass its arguments on to `filter`.
    They are ids, other integers or strings. None matches no row.
    """

    def __init__(self, build: Callable[P, QuerySet[M]]) -> None:
        self._build: Callable[..., QuerySet[M]] = build
        self._statements: dict[tuple[str, ...], tuple[Statement, list[Any]]] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[M]:
        connection = connections[DEFAULT_DB_ALIAS]
        statement, _ = self._statement(connection, len(args), ())
        rows, _ = statement.run(connection, dict(enumerate(args)))
        return rows and statement.instances(rows)

    def first(self, *args: P.args, **kwargs: P.kwargs) -> M | None:
        return next(iter(self(*args, **kwargs)), None)

    def update(self, *args: int | str, **changes: Any) -> int:
        """As `QuerySet.update`, with plain values only."""
        connection = connections[DEFAULT_DB_ALIAS]
        statement, fields = self._statement(connection, len(args), tuple(changes))
        values: dict[Any, Any] = dict(enumerate(args))
        for field, (name, value) in zip(fields, changes.items(), strict=True):
            values[name] = field.get_db_prep_save(value, connection)
        return statement.run(connection, values)[1]

    def _statement(
        self, connection: Any, arguments: int, changed: tuple[str, ...]
    ) -> tuple[Statement, list[Any]]:
        key = (connection.vendor, *changed)
        if key not in self._statements:
            query: Any = self._build(*map(Slot, range(arguments))).query
            if changed:
                query = query.chain(UpdateQuery)
                query.add_update_values({name: Slot(name) for name in changed})
            compiler = query.get_compiler(connection=connection)
            fields = [query.model._meta.get_field(name) for name in changed]
            self._statements[key] = Statement(compiler, *compiler.as_sql()), fields
        return self._statements[key]


class Insert(Generic[M]):
    """Stores new rows of one model, as `bulk_create` does: with no `save` and no signals.

    A row that clashes with another on the `unique` fields has those to `update` written over
    the other's, or with none is left out.
    """

    def __init__(
        self, model: type[M], *, unique: Sequence[str] = (), update: Sequence[str] = ()
    ) -> None:
        self._model, self._unique, self._update = model, unique, update
        self._fields = [field for field in model._meta.concrete_fields if not field.primary_key]
        self._statements: dict[str, Statement] = {}

    def __call__(self, row: M) -> bool:
        """Whether it was stored."""
        connection = connections[DEFAULT_DB_ALIAS]
        values = {
            field.attname: field.get_db_prep_save(field.pre_save(row, True), connection)
            for field in self._fields
        }
        if stored := self._statement(connection).run(connection, values)[0]:
            row.pk, row._state.adding, row._state.db = stored[0][0], False, DEFAULT_DB_ALIAS
        return bool(stored)

    def _statement(self, connection: Any) -> Statement:
        if connection.vendor not in self._statements:
            meta, clash = self._model._meta, None
            if self._unique:
                clash = OnConflict.UPDATE if self._update else OnConflict.IGNORE
            query = InsertQuery(
                self._model,
                on_conflict=clash,
                unique_fields=[*map(meta.get_field, self._unique)],
                update_fields=[*map(meta.get_field, self._update)],
            )
            slots: Any = SimpleNamespace(**{f.attname: Slot(f.attname) for f in self._fields})
            query.insert_values(self._fields, [slots], raw=True)
            compiler: Any = query.get_compiler(connection=connection)
            compiler.returning_fields = [meta.pk]
            self._statements[connection.vendor] = Statement(compiler, *compiler.as_sql()[0])
        return self._statements[connection.vendor]
