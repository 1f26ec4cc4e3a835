"""A connection for appending: durable, quick to give up, and taking its turn at the head."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from audit import head
from audit.sql import Row, Sql

if sys.platform != "win32":
    import fcntl

LOCK_TIMEOUT_MS = 3000

_SQLITE_SETTINGS = (
    f"PRAGMA busy_timeout = {LOCK_TIMEOUT_MS}",
    "PRAGMA synchronous = FULL",
    "PRAGMA secure_delete = ON",
)
_POSTGRESQL_SETTINGS = (
    f"SET lock_timeout = {LOCK_TIMEOUT_MS}",
    # A host that freezes while it holds the head must not stop the others for long.
    "SET idle_in_transaction_session_timeout = 10000",
    "SET default_transaction_isolation = 'read committed'",
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
)


class WriteConnection:
    def __init__(self, engine: Engine) -> None:
        self.sql = Sql(engine)
        self._turn: int | None = None
        try:
            for setting in _SQLITE_SETTINGS if self.sql.is_sqlite else _POSTGRESQL_SETTINGS:
                self.sql.run(setting)
            if self.sql.is_sqlite and sys.platform != "win32":
                # SQLite's own waiting is by sleeping and retrying, which starves some processes.
                self._turn = os.open(f"{engine.url.database}.append.lock", os.O_CREAT | os.O_RDWR, 0o600)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[Row]:
        """Lock the head, give its row, and commit. After an exception the caller must close."""
        if self._turn is not None:
            fcntl.flock(self._turn, fcntl.LOCK_EX)
        self.sql.run("BEGIN IMMEDIATE" if self.sql.is_sqlite else "BEGIN")
        yield head.read_row(self.sql, lock=True)
        self.sql.run("COMMIT")
        if self._turn is not None:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    def close(self) -> None:
        self.sql.close()
        if self._turn is not None:
            os.close(self._turn)
