"""Tables as lines of JSON: first the columns and the last id given out, then one line a row.

Rows pass beneath the ORM, so secrets stay encrypted, times stay as they were, and no model's
rules or signals apply.
"""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import IO, Any
from uuid import UUID

from cryptography.fernet import MultiFernet
from django.db import connection
from django.db.models import BinaryField, DateTimeField, DurationField, Field, Model

from botyard.core.fields import EncryptedTextField

ROWS_A_BATCH = 2000
FILES_A_BATCH = 20
UTC_SUFFIX = "+00:00"

Reader = Callable[[Any], Any]


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read within sees one moment. `atomic` would take SQLite's write lock."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(model: type[Model], out: IO[bytes]) -> int:
    """Returns the number of rows."""
    fields = _fields(model)
    encode = json.JSONEncoder(
        default=_portable, separators=(",", ":"), check_circular=False
    ).encode
    out.write(f"{encode({'columns': list(fields), 'last_id': _last_id(model)})}\n".encode())
    count = 0
    with connection.chunked_cursor() as cursor:
        columns = ", ".join(_selected(*each) for each in fields.items())
        cursor.execute(f"SELECT {columns} FROM {_quoted(model._meta.db_table)}")
        while rows := cursor.fetchmany(_batch_size(model)):
            out.write(("\n".join(map(encode, rows)) + "\n").encode())
            count += len(rows)
    return count


def load(model: type[Model], lines: Iterator[bytes], rekey: MultiFernet | None) -> None:
    """Fill an empty table. With `rekey`, secrets move to its first key."""
    header, fields = json.loads(next(lines)), _fields(model)
    readers = [_reader(fields[column], rekey) for column in header["columns"]]
    batches = _batches(lines, _batch_size(model), readers)
    target = f"{_quoted(model._meta.db_table)} ({_quoted(*header['columns'])})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * len(readers))
            for batch in batches:
                cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", batch)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in chain.from_iterable(batches):
                    copy.write_row(row)
    if model._meta.auto_field:
        _continue_ids(model, header["last_id"])


def _batches(
    lines: Iterator[bytes], size: int, readers: list[Reader | None]
) -> Iterator[list[list[Any]]]:
    converted = [(at, read) for at, read in enumerate(readers) if read]
    while batch := json.loads(b"[%b]" % b",".join(islice(lines, size))):
        for at, read in converted:
            for row in batch:
                if row[at] is not None:
                    row[at] = read(row[at])
        yield batch


def _selected(column: str, field: "Field[Any, Any]") -> str:
    """SQLite keeps a time as text in UTC, and parsing it costs more than the rest of its row."""
    if isinstance(field, DateTimeField) and connection.vendor == "sqlite":
        return f"replace({_quoted(column)}, ' ', 'T') || '{UTC_SUFFIX}'"
    return _quoted(column)


def _portable(value: object) -> object:
    match value:
        case bytes() | memoryview():
            return base64.b64encode(value).decode()
        case datetime():
            return value.astimezone(UTC).isoformat()
        case timedelta():
            return value // timedelta(microseconds=1)
        case UUID():
            return value.hex
    return str(value)


def _reader(field: "Field[Any, Any]", rekey: MultiFernet | None) -> Reader | None:
    match field:
        case BinaryField():
            return base64.b64decode
        case DateTimeField() if connection.vendor == "sqlite":
            return lambda text: text.replace("T", " ").removesuffix(UTC_SUFFIX)
        case DurationField():
            return lambda count: field.get_db_prep_value(timedelta(microseconds=count), connection)
        case EncryptedTextField() if rekey:
            return lambda secret: secret and rekey.rotate(secret).decode()
    return None


def _last_id(model: type[Model]) -> int:
    if not (key := model._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            query, names = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s", []
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            names = [key.column]
        cursor.execute(query, [model._meta.db_table, *names])
        return int(cursor.fetchone()[0] or 0)


def _continue_ids(model: type[Model], last: int) -> None:
    """Past deleted rows too: a tenant that reused an id would inherit an audit trail."""
    table, column = model._meta.db_table, str(model._meta.pk.column)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT max({_quoted(column)}) FROM {_quoted(table)}")
        last = max(last, cursor.fetchone()[0] or 0)
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
        else:
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)"
            cursor.execute(query, [table, column, last + 1])


def _batch_size(model: type[Model]) -> int:
    holds_files = any(isinstance(field, BinaryField) for field in model._meta.local_fields)
    return FILES_A_BATCH if holds_files else ROWS_A_BATCH


def _fields(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    return {f.column: f for f in model._meta.local_fields if f.column and not f.generated}


def _quoted(*names: str) -> str:
    return ", ".join(map(connection.ops.quote_name, names))
