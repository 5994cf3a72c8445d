"""A command's output folder: locked while in use, and never mixed with another run's work."""

import errno
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from lightning_vos.errors import InputError
from lightning_vos.runs import atomic
from lightning_vos.runs.record import RECORD_NAME, as_stored, new_record, read_record

_LOCK_NAME = ".lock"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG  # A failed write names no file by itself.


@dataclass
class Run:
    """An output folder that this process holds.

    Attributes:
        record: what `run.json` says.
        previous: what it said before, if this run resumes an earlier one.
    """

    path: Path
    record: dict[str, Any]
    previous: dict[str, Any] | None = None

    def update(self, **fields: Any) -> None:
        """Sets top-level fields of `run.json`, such as `seed`, `device`, `weights` and `seconds`, and saves it."""
        self.record.update(fields)
        atomic.write_json(self.path / RECORD_NAME, self.record)


@contextmanager
def open_run(
    path: Path,
    command: str,
    identity: dict[str, Any],
    *,
    config: dict[str, Any] | None = None,
    outputs: Sequence[str] = (),
    start_over: bool = False,
) -> Iterator[Run]:
    """Makes and locks the folder. `run.json` ends with the status `finished`, `failed` or `interrupted`.

    Args:
        identity: all that determines the results. The same resumes, and another is refused.
        config: the resolved config, with what is not part of the identity too. The identity if not given.
        outputs: glob patterns of what the command writes. A folder that has such files but no record is refused.
        start_over: remove the outputs of an earlier run of this command, whatever its identity, and resume nothing.
    """
    identity = as_stored(identity)
    with _naming_full_disk(path), locked(path):
        previous = _check_previous(path, command, None if start_over else identity, outputs)
        stale = list(_half_written(path) if previous else path.glob(f"{atomic.PARTIAL_PREFIX}*-{RECORD_NAME}"))
        for item in stale + (_matches(path, outputs) if start_over else []):
            atomic.remove(item)
        record = new_record(command, identity, identity if config is None else config)
        run = Run(path, record, None if start_over else previous)
        run.update()
        started = time.perf_counter()
        try:
            yield run
        except BaseException as error:
            status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
            with suppress(OSError):  # A full disk must not hide the first error.
                run.update(status=status, error=str(error), wall_seconds=time.perf_counter() - started)
            raise
        run.update(status="finished", wall_seconds=time.perf_counter() - started)


@contextmanager
def _naming_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and not error.filename:
            raise InputError(f"{path}: {error.strerror}; what was finished stays") from error
        raise


def check_folder(path: Path, command: str, outputs: Sequence[str]) -> None:
    """Raises what `open_run` would when starting over, and removes nothing: for use before slow preparation."""
    with locked(path):
        _check_previous(path, command, None, outputs)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and holds it against other processes. The system frees the lock of a killed one."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, where a folder to write into is expected")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK_NAME).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{folder}: another command is writing into this folder") from None
    with lock:
        yield


def _half_written(folder: Path) -> Iterator[Path]:
    """What a killed run left. Another run's folder inside this one may be in use, and is passed over."""
    for place, folders, files in os.walk(folder):
        if Path(place) != folder and {RECORD_NAME, _LOCK_NAME}.intersection(files):
            folders.clear()
        else:
            yield from (Path(place, name) for name in folders + files if name.startswith(atomic.PARTIAL_PREFIX))


def _matches(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return [item for pattern in patterns for item in folder.glob(pattern)]


def _check_previous(
    path: Path, command: str, identity: dict[str, Any] | None, outputs: Sequence[str]
) -> dict[str, Any] | None:
    previous = read_record(path)
    if previous and previous["command"] == command and previous.get("status") == "failed" and outputs:
        previous = previous if _matches(path, outputs) else None  # It made nothing, so the mended command may follow.
    if previous is None:
        if foreign := _matches(path, outputs):
            raise InputError(
                f"{min(foreign)}: not written by `{command}`, which would replace it; choose another --out"
            )
    elif previous["command"] != command:
        raise InputError(f"{path}: holds the output of `{previous['command']}`; choose another --out")
    elif identity is not None and (changes := list(_differences(previous["identity"], identity))):
        raise InputError(f"{path}: holds a different run ({'; '.join(changes[:3])}); choose another --out")
    return previous


def _differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{name}.{key}" if name else key)
    elif old != new and repr(old) != repr(new):  # NaN differs from itself.
        yield f"{name} was {old!s:.80}, and is now {new!s:.80}"
