"""From a tracker's name or YAML file to a Tracker. The constructors' signatures are the schema."""

import copy
import json
import re
from abc import ABCMeta
from collections.abc import Callable, Container, Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from jsonargparse import ArgumentParser

from lightning_vos.configs import compose, find_config
from lightning_vos.errors import InputError
from lightning_vos.parser import UNION_NOISE, refusing
from lightning_vos.tracking.stages import STAGES
from lightning_vos.tracking.tracker import Tracker

DEFAULT_TRACKER = "balanced"

# What jsonargparse says, and what it means for a tracker.
_PLAINER = {
    UNION_NOISE: "",
    re.compile(r"Expected an instantiatable class, but \S+ is a protocol"): (
        "a stage needs a class_path, and has its settings under init_args"
    ),
    re.compile("the following arguments are required: detector$"): (
        "has no detector; a file describes a whole tracker, so begin with a copy of a packaged one"
    ),
    re.compile(r"No module named \S+$"): r"\g<0>; install it, or put its folder in PYTHONPATH",
}


def _having_methods_of(protocol: type) -> Any:
    """A base that any class with the protocol's methods counts as.

    Given the protocol itself, jsonargparse would refuse a user's class unless it repeated every annotation exactly.
    """
    hook = classmethod(lambda _, candidate: issubclass(candidate, protocol))
    return ABCMeta(protocol.__name__, (), {"__subclasshook__": hook, "__module__": protocol.__module__})


_STAGES = {name: _having_methods_of(protocol) for name, protocol in STAGES.items()}


def _parser() -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False, add_help=False, allow_abbrev=False)
    parser.add_argument("--config", action="config")
    for name, base in _STAGES.items():
        required = name == "detector"
        parser.add_argument(f"--{name}", type=base if required else base | None, required=required)
    parser.add_class_arguments(Tracker, skip=set(STAGES))
    return parser


def resolve_tracker(tracker: str | Path = DEFAULT_TRACKER, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Every setting of a tracker, defaults included, as plain data.

    Args:
        tracker: a packaged tracker's name, or a YAML file.
        overrides: settings to change, such as `"search.margin=0.5"` or `"motion=null"`.
    """
    path = find_config(Path(tracker).expanduser(), "experiments/trackers")
    if not compose(path):
        raise InputError(f"{path}: is empty, or has no settings such as `detector:`")
    return _resolve(f"tracker {tracker}", str(path), overrides)


def override(config: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """A resolved config with those settings changed, as in `resolve_tracker`."""
    return _resolve("tracker", json.dumps(config), overrides)


def _flag(override: str) -> str:
    """A stage that is named anew starts from its own defaults, and not from its forerunner's settings."""
    name, _, value = override.partition("=")
    is_new = name in STAGES and value != "null" and ("class_path" in value or not value.startswith("{"))
    return f"--{name}:discard={value}" if is_new else f"--{override}"


def _resolve(source: str, config: str, overrides: Sequence[str]) -> dict[str, Any]:
    parser = _parser()
    with refusing(source, _PLAINER):
        parsed = parser.parse_args([f"--config={config}", *map(_flag, overrides)])
        resolved: dict[str, Any] = json.loads(parser.dump(parsed, format="json", skip_unset=False))
    return resolved


def on_device(config: dict[str, Any], device: str, instead_of: Container[str] | None = None) -> dict[str, Any]:
    """A copy in which each stage that has a device, or one of `instead_of`, has this one. `auto` changes none."""
    changed = copy.deepcopy(config)
    for settings in (stage.get("init_args", {}) for stage in changed.values() if isinstance(stage, dict)):
        if device != "auto" and "device" in settings and (instead_of is None or settings["device"] in instead_of):
            settings["device"] = device
    return changed


def without_devices(config: Any) -> Any:
    """A config as it counts towards a run's identity."""
    if not isinstance(config, dict):
        return config
    return {key: without_devices(value) for key, value in config.items() if key != "device"}


@cache
def _stage_parser(class_path: str) -> ArgumentParser:
    """Reading a signature takes longer than a sweep's whole trial, so it is done once for each class."""
    parser = ArgumentParser(exit_on_error=False, add_help=False)
    parser.add_class_arguments(resolve_name(class_path), "stage")
    return parser


def build_stage(name: str, config: dict[str, Any]) -> Any:
    """The stage that one entry of a resolved config describes. Networks are loaded here."""
    with refusing(f"tracker.{name}", _PLAINER):
        if not config.get("init_args") and not config.get("dict_kwargs"):
            return resolve_name(config["class_path"])()
        parser = _stage_parser(config["class_path"])
        parsed = parser.parse_object({"stage": config.get("init_args", {})})
        for key, value in config.get("dict_kwargs", {}).items():
            parsed.stage[key] = value
        return parser.instantiate(parsed).stage


def build_tracker(config: dict[str, Any], build: Callable[[str, dict[str, Any]], Any] = build_stage) -> Tracker:
    """The tracker that a resolved config describes, with each stage from `build`."""
    return Tracker(**config | {name: build(name, config[name]) for name in STAGES if config.get(name)})


def load_tracker(tracker: str | Path = DEFAULT_TRACKER, overrides: Sequence[str] = ()) -> Tracker:
    """A tracker by name or from a YAML file, ready to run. The arguments are those of `resolve_tracker`."""
    return build_tracker(resolve_tracker(tracker, overrides))
