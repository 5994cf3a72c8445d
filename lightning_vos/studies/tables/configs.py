"""A row's tracker and training, resolved with the table's and the command's changes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lightning_vos.errors import InputError
from lightning_vos.networks import hub
from lightning_vos.networks.checkpoint import SHIPPED, find_weights
from lightning_vos.runs.source import texts_in
from lightning_vos.studies.settings import Config, setting
from lightning_vos.studies.tables.spec import Row, Training, beside
from lightning_vos.tracking.config import on_device, resolve_tracker
from lightning_vos.tracking.stages import STAGES

FIT = "fit."
"""Begins a change that is for the rows' training, and not for their trackers."""
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.ckpt)(?<!\.safetensors)")


def values_of(config: Any, *keys: str) -> Iterator[str]:
    """The text of every setting with one of these names, at any depth."""
    return (text for key, text in texts_in(config) if key in keys)


def weights_digest(name: str) -> list[str] | None:
    """The hashes of what that names on this machine. None for a model on the hub, or weights still to be trained."""
    try:
        return [hub.sha256(find_weights(name))]
    except InputError:
        return [hub.sha256(file) for file in sorted(Path(name).expanduser().glob("*.safetensors"))] or None


def _has_setting(config: Config, key: str) -> bool:
    """A stage that a row goes without is none, or a change for all rows would add it."""
    return bool(config[key]) if key in STAGES else setting(config, key, ...) is not ...


def split_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise InputError(f"{text}: expected SETTING=VALUE, as in rescorer=null")
    return key.strip(), value.strip()


@dataclass
class Resolver:
    """Resolves the rows of one file.

    Attributes:
        changes: the command's `SETTING=VALUE`s, for each row that has the setting.
        used: those of them that some row has had.
    """

    file: Path
    changes: Sequence[str] = ()
    device: str = "auto"
    used: set[str] = field(default_factory=set)
    _resolved: dict[tuple[str, ...], Config] = field(default_factory=dict)

    def tracker(self, row: Row, more: Sequence[str] = ()) -> tuple[Config, list[str]]:
        """The row's config with `more` settings, and those of `changes` that made it differ from the file's."""
        name = beside(str(row.tracker), self.file)
        settings = [*map(self._anchored, (*more, *row.settings)), *["detector.results=."] * bool(row.boxes_of)]
        config, made = self._resolve(name, *settings), list[str]()
        for change in self.changes:
            if _has_setting(config, split_setting(change)[0]):
                self.used.add(change)
                before, config = config, self._resolve(name, *settings, *made, change)
                made += [change] * (config != before)
        for weights in values_of(config, "weights"):
            if weights_digest(weights) is None and not _HUB_NAME.fullmatch(weights):
                find_weights(weights)  # Says that they are not there.
        return on_device(config, self.device), made

    def fit(self, training: Training) -> tuple[list[str], list[str]]:
        """The arguments of `fit`, and those of `changes` that are among them."""
        made = [change for change in self.changes if change.startswith(FIT)]
        self.used.update(made)
        settings = [*map(self._anchored, training.settings), *(change.removeprefix(FIT) for change in made)]
        return ["--config", beside(training.config, self.file), *(f"--{each}" for each in settings)], made

    def _resolve(self, *words: str) -> Config:
        if words not in self._resolved:
            self._resolved[words] = resolve_tracker(words[0], words[1:])
        return self._resolved[words]

    def _anchored(self, text: str) -> str:
        """With a path as its value made relative to the file. A shipped name always means the shipped weights."""
        key, value = split_setting(text)
        path = self.file.parent / value
        is_path = key.endswith(("weights", "results", "start_from", "folder")) and value and path.exists()
        return f"{key}={path.resolve() if is_path and not (SHIPPED / f'{value}.safetensors').exists() else value}"
