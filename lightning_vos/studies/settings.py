"""A resolved config's settings, by the dotted names that flags give them."""

import copy
from difflib import get_close_matches
from typing import Any, TypeAlias

from lightning_vos.errors import InputError

Config: TypeAlias = dict[str, Any]


def holder(config: Config, path: str) -> tuple[Config, str]:
    """The mapping that has the setting, and its key there. `init_args` may be left out of the path."""
    node: Any = config
    parts = [part for part in path.split(".") if part != "init_args"] or [path]
    for depth, part in enumerate(parts):
        node = node.get("init_args", {}) if isinstance(node, dict) and "class_path" in node else node
        if not isinstance(node, dict) or part not in node:
            owner, known = ".".join(parts[:depth]) or "the config", list(node) if isinstance(node, dict) else []
            listed = ", ".join(get_close_matches(part.lower(), known) or known) or "none"
            raise InputError(f"{path} is no setting; {owner} has {listed}")
        parent, node = node, node[part]
    return parent, part


def setting(config: Config, path: str, missing: Any = None) -> Any:
    """Its value, or `missing` if the config has no such setting."""
    try:
        place, key = holder(config, path)
    except InputError:
        return missing
    return place[key]


def with_setting(config: Config, path: str, value: Any) -> Config:
    changed = copy.deepcopy(config)
    place, key = holder(changed, path)
    place[key] = value
    return changed


def fit_flags(data: str | None, device: str) -> list[str]:
    """A command's `--data` and `--device`, as `fit` takes them: Lightning has a GPU's number in a list of its own."""
    kind, _, number = device.partition(":")
    given = {
        "data.folder": data,
        "trainer.accelerator": kind != "auto" and kind,
        "trainer.devices": number and f"[{number}]",
    }
    return [f"--{name}={value}" for name, value in given.items() if value]
