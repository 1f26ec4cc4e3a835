"""Plain SQL on the driver's own connection, for appending and verifying.

There SQLAlchemy's work on each statement and row would cost more than the database's. Statements
are written once, with `?` for each value, in SQL that both engines share.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, count
from selectors import EVENT_READ, DefaultSelector
from typing import Any

from sqlalchemy import Connection, Engine, exc

from audit.errors import AuditUnavailableError

Row = tuple[Any, ...]

_MOST_ROWS = 256
_STREAMED_ROWS = 1000


class Sql:
    """A connection taken out of the engine's pool, in which transactions are explicit."""

    def __init__(self, engine: Engine) -> None:
        self.is_sqlite = engine.dialect.name == "sqlite"
        pooled = engine.raw_connection()
        self._connection: Any = pooled.driver_connection
        pooled.detach()
        # Held, because dropping it would roll the connection back.
        self._pooled = pooled
        if self.is_sqlite:
            self._connection.isolation_level = None
            self._cursor = self._connection.cursor()
        else:
            from psycopg import RawCursor

            self._connection.autocommit = True
            self._cursor = RawCursor(self._connection)

    def run(self, statement: str, values: Sequence[object] = ()) -> None:
        self._cursor.execute(statement if self.is_sqlite else _numbered(statement), values)

    def rows(self, statement: str, values: Sequence[object] = ()) -> list[Row]:
        self.run(statement, values)
        rows: list[Row] = self._cursor.fetchall()
        return rows

    def rows_in(self, statement: str, keys: Sequence[object]) -> list[Row]:
        """Run a query that ends in IN, for any number of keys."""
        found = []
        for chunk in _chunks(keys):
            found += self.rows(f"{statement} {_marks(len(chunk), 1)}", chunk)
        return found

    def insert(self, table: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        # Many rows in one statement: `executemany` would give up the GIL, and wait for it, on each row.
        for chunk in _chunks(rows):
            statement = f"INSERT INTO {table} VALUES {_marks(len(chunk[0]), len(chunk))} {on_conflict}"
            self.run(statement, list(chain.from_iterable(chunk)))

    def stream(self, statement: str) -> Iterator[list[Row]]:
        """A query's rows in batches, without ever holding them all. Needs an open transaction."""
        if self.is_sqlite:
            cursor = self._connection.execute(statement)
            yield from iter(lambda: cursor.fetchmany(_STREAMED_ROWS), [])
            return
        self.run(f"DECLARE stream BINARY NO SCROLL CURSOR FOR {statement}")
        fetch = f"FETCH {_STREAMED_ROWS} FROM stream"
        yield from iter(lambda: self._cursor.execute(fetch, binary=True, prepare=False).fetchall(), [])
        self.run("CLOSE stream")

    def begin_snapshot(self) -> None:
        """From here on, see the database as it is at one moment."""
        if self.is_sqlite:
            # SQLite lets any bytes into a text column. They must reach the verifier, not stop it.
            self._connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        self.run("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def was_dropped(self) -> bool:
        """Whether the server hung up. It sends an idle connection nothing else."""
        if self.is_sqlite:
            return False
        with DefaultSelector() as selector:
            selector.register(self._connection.fileno(), EVENT_READ)
            return bool(selector.select(timeout=0))

    def close(self) -> None:
        """Also rolls back."""
        self._connection.close()


@contextmanager
def available(engine: Engine) -> Iterator[None]:
    """Turn a failure of the database, or of the log's folders, into AuditUnavailableError."""
    try:
        yield
    except (engine.dialect.loaded_dbapi.Error, exc.DBAPIError, exc.TimeoutError, OSError) as error:
        # A driver's message can quote a row, so only the name of the failure is passed on.
        cause = getattr(error, "orig", error)
        name = getattr(cause, "sqlite_errorname", None) or type(cause).__name__
        raise AuditUnavailableError(f"The audit log's storage cannot be used ({name}).") from None


@contextmanager
def connected(engine: Engine) -> Iterator[Sql]:
    with available(engine):
        sql = Sql(engine)
        try:
            yield sql
        finally:
            sql.close()


@contextmanager
def pooled(engine: Engine) -> Iterator[Connection]:
    with available(engine), engine.connect() as connection:
        yield connection


def _chunks(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Pieces of a few fixed lengths, so that their statements stay in the driver's cache."""
    start = 0
    while left := len(items) - start:
        length = left if left <= 8 else min(_MOST_ROWS, 1 << (left.bit_length() - 1))
        yield items[start : start + length]
        start += length


@lru_cache(maxsize=256)
def _marks(width: int, height: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * height)


@lru_cache(maxsize=256)
def _numbered(statement: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
