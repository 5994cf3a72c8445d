"""Scenes whose images have been through a frozen backbone, kept on disk so that many steps can reuse them."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import filelock
import numpy as np
from numpy.typing import NDArray

from lightning_vos.errors import InputError
from lightning_vos.runs import atomic
from lightning_vos.runs.cache import cache_dir

FORMAT_VERSION = 1

Arrays: TypeAlias = dict[str, NDArray]


@dataclass(frozen=True)
class FeatureCache:
    """A folder with one `.npy` file for each of an item's arrays. They are mapped into memory, not read."""

    folder: Path

    @classmethod
    def filled(cls, identity: object, count: int, batches: Callable[[], Iterable[Arrays]]) -> "FeatureCache":
        """The cache of `count` items for this identity, made from `batches()` unless it is there and whole.

        Args:
            identity: everything that determines the items, as plain data.
        """
        name = hashlib.sha256(atomic.to_json([FORMAT_VERSION, count, identity]).encode()).hexdigest()[:24]
        folder = cache_dir() / "features" / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.with_suffix(".lock")):  # Other processes wait, and then find it done.
            if not cls(folder)._opens():
                for damaged_or_partial in folder.parent.glob(f"*{name}"):
                    atomic.remove(damaged_or_partial)
                with atomic.atomic_path(folder) as partial:
                    _write(partial, count, batches())
        return cls(folder)

    def _opens(self) -> bool:
        try:
            return bool(self._arrays)
        except (ValueError, EOFError):  # A file is cut short, or its header is damaged.
            return False

    @cached_property
    def _arrays(self) -> Arrays:
        return {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in sorted(self.folder.glob("*.npy"))}

    def __len__(self) -> int:
        return len(next(iter(self._arrays.values())))

    def __getitem__(self, index: int) -> Arrays:
        return {name: array[index] for name, array in self._arrays.items()}

    def __getstate__(self) -> dict[str, Path]:
        return {"folder": self.folder}


def _write(folder: Path, count: int, batches: Iterable[Arrays]) -> None:
    folder.mkdir()
    for number, batch in enumerate(batches):
        needed, free = count * sum(array[0].nbytes for array in batch.values()), shutil.disk_usage(folder).free
        if number == 0 and needed > free:
            raise InputError(
                f"{folder.parent}: the features need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free; "
                "lower --data.cached_scenes, or point LIGHTNING_VOS_CACHE elsewhere"
            )
        for name, array in batch.items():
            with (folder / f"{name}.npy").open("ab") as file:
                if number == 0:
                    header = {"descr": array.dtype.str, "fortran_order": False, "shape": (count, *array.shape[1:])}
                    np.lib.format.write_array_header_1_0(file, header)
                np.ascontiguousarray(array).tofile(file)
