"""A dataset as a sweep's or a table's file names it."""

from dataclasses import dataclass
from pathlib import Path

from lightning_vos.data.datasets import Dataset, open_dataset
from lightning_vos.evaluation.protocols import Protocol, protocol_for
from lightning_vos.evaluation.thinning import thinned
from lightning_vos.networks.checkpoint import LocalPath


@dataclass(frozen=True)
class SetSpec:
    """The fields are `evaluate`'s flags.

    Attributes:
        name: what outputs call it. The dataset's name if not given.
        root: its own folder, if it is not found by its name in the folder of datasets.
    """

    dataset: str
    name: str | None = None
    root: LocalPath | None = None
    split: str | None = None
    sequences: list[str] | None = None
    every: int = 1
    protocol: str | None = None
    eao_interval: tuple[int, int] | None = None

    @property
    def label(self) -> str:
        return self.name or self.dataset

    def open(self, data: Path | str | None) -> tuple[Dataset, Protocol]:
        """Those of its sequences that have frames."""
        dataset = open_dataset(self.dataset, self.root, self.split, self.sequences, data).with_frames()
        dataset = thinned(dataset, self.every)
        return dataset, protocol_for(dataset, self.protocol, self.eao_interval)
