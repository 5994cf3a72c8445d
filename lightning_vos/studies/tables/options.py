"""What a command changes about a table's file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lightning_vos.runs.wandb_run import WandbMode


@dataclass(frozen=True)
class Options:
    """The flags of `reproduce`.

    Attributes:
        runs: the folder of the rows' runs, which several tables may share.
        data: the folder of datasets.
        roots, splits: by dataset, in place of the file's.
        sequences: keep only these, in whichever set has them.
        first: keep only so many of each set.
        stand_in: measure on `synthetic` where a dataset is missing.
        rows: run only these.
        changes: `SETTING=VALUE`, for each row that has the setting.
    """

    runs: Path
    data: str | None = None
    roots: Mapping[str, str] = field(default_factory=dict)
    splits: Mapping[str, str] = field(default_factory=dict)
    sequences: Sequence[str] | None = None
    first: int | None = None
    eao_interval: tuple[int, int] | None = None
    stand_in: bool = False
    rows: Sequence[str] = ()
    changes: Sequence[str] = ()
    device: str = "auto"
    wandb: WandbMode = "offline"
