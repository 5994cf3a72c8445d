"""A stack too large for memory."""

import pickle
import tempfile
from pathlib import Path
from typing import Generic, TypeVar

from isal import isal_zlib

Item = TypeVar("Item")


class DiskStack(Generic[Item]):
    """Items wait, compressed, in a file that has no name, in `folder` or else the system's. It shrinks as they go."""

    def __init__(self, folder: Path | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._offsets: list[int] = []

    def __len__(self) -> int:
        return len(self._offsets)

    def append(self, item: Item) -> None:
        self._offsets.append(self._file.tell())
        self._file.write(isal_zlib.compress(pickle.dumps(item), 1))

    def pop(self) -> Item:
        offset = self._file.seek(self._offsets.pop())
        record = self._file.read()
        self._file.truncate(self._file.seek(offset))
        return pickle.loads(isal_zlib.decompress(record))

    def close(self) -> None:
        self._file.close()
