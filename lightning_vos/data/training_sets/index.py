"""A large annotation file, read once into the cache as one record for each sequence."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lightning_vos.errors import InputError
from lightning_vos.runs import atomic
from lightning_vos.runs.cache import cache_dir

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Index:
    """Holds no connection, so it is safe to fork and cheap to send to another process."""

    path: Path

    @classmethod
    def of(cls, source: Path, read: Callable[[Path], Iterable[tuple[str, Any]]]) -> tuple[Self, list[str]]:
        """The index of the names and records that `read` gives, and its names. It is made again if `source` changes."""
        status = source.stat()
        key = FORMAT_VERSION, str(source.resolve()), status.st_size, status.st_mtime_ns
        index = cls(cache_dir() / "indexes" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.sqlite")
        try:
            return index, index._names()
        except InputError:  # Not made yet, or damaged.
            index._build(source, read(source))
            return index, index._names()

    def record(self, name: str) -> Any:
        return json.loads(self._query("SELECT record FROM sequences WHERE name = ?", name)[0])

    def _names(self) -> list[str]:
        return self._query("SELECT name FROM sequences ORDER BY name")

    def _build(self, source: Path, records: Iterable[tuple[str, Any]]) -> None:
        try:
            with atomic.atomic_path(self.path) as partial, closing(sqlite3.connect(partial)) as database, database:
                database.execute("PRAGMA journal_mode = OFF")
                database.execute("CREATE TABLE sequences (name TEXT PRIMARY KEY, record TEXT)")
                database.executemany("INSERT INTO sequences VALUES (?, ?)", ((n, json.dumps(r)) for n, r in records))
        except sqlite3.IntegrityError:
            raise InputError(f"{source}: gives one name to two images or segments") from None
        except sqlite3.OperationalError as error:
            raise InputError(f"{self.path.parent}: cannot hold the index of {source.name} ({error})") from None

    def _query(self, statement: str, *values: str) -> list[str]:
        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
                return [value for (value,) in database.execute(statement, values)]
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: this cached index is damaged ({error}); remove it") from None
