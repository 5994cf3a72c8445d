"""The flags that choose a tracker."""

from collections.abc import Sequence
from typing import Any

from jsonargparse import Namespace

from lightning_vos.cli.flags import add_device_flag, chosen_device
from lightning_vos.errors import InputError
from lightning_vos.parser import CommandParser

_SETTING = "--tracker."


def parse_with_tracker(parser: CommandParser, arguments: Sequence[str]) -> tuple[Namespace, dict[str, Any]]:
    """The command's own flags, and the config given by `--tracker`, `--tracker.SETTING` and `--device`."""
    from lightning_vos.tracking.config import DEFAULT_TRACKER, on_device, resolve_tracker

    parser.add_argument(
        "--tracker",
        type=str,
        default=DEFAULT_TRACKER,
        help="a tracker's name or YAML file; change any setting of it as in --tracker.search.margin=0.5",
    )
    add_device_flag(parser)
    own, overrides = split_tracker_flags(arguments)
    parsed = parser.parse_args(own)
    return parsed, on_device(resolve_tracker(parsed.tracker, overrides), chosen_device(parsed))


def split_tracker_flags(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The other arguments, and each `--tracker.SETTING VALUE` as `SETTING=VALUE`."""
    own, overrides, rest = [], [], iter(arguments)
    for argument in rest:
        if not argument.startswith(_SETTING):
            own.append(argument)
        elif "=" in argument:
            overrides.append(argument.removeprefix(_SETTING))
        elif (value := next(rest, None)) is not None:
            overrides.append(f"{argument.removeprefix(_SETTING)}={value}")
        else:
            raise InputError(f"{argument}: needs a value")
    return own, overrides
