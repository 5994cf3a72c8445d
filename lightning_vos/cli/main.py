"""The entry point: picks a command, loads only that one, and turns a user's mistake into one line."""

import importlib
import sys
from collections.abc import Sequence

from lightning_vos.errors import InputError, without_passwords

PROGRAM = "lightning-vos"

# Each is run by `main(arguments)` in the module of its name.
COMMANDS = {
    "track": "track objects through a video or a folder of images",
    "export": "write tracks as COCO JSON and as MOT text",
    "evaluate": "run a tracker on a benchmark, and score it",
    "score": "score any tracker's saved results",
    "fit": "train a network, or resume its training",
    "validate": "measure a checkpoint on its config's validation data",
    "test": "measure a checkpoint on its config's test data",
    "reproduce": "run the rows of a table, and write it",
    "sweep": "tune a tracker's or a training config's settings",
    "report": "compare runs on one page",
    "cache": "show or clear the cache",
    "data": "list, download, verify or generate datasets",
    "trax": "serve a tracker to the VOT toolkit",
}


def usage() -> str:
    lines = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    return f"usage: {PROGRAM} COMMAND [--help]\n\nTrack and segment objects in video from a box.\n\n{lines}"


def dispatch(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(usage())
    elif arguments[0] == "--version":
        print(importlib.import_module("importlib.metadata").version("lightning-vos"))
    elif arguments[0] in COMMANDS:
        importlib.import_module(f"lightning_vos.cli.{arguments[0]}").main(list(arguments[1:]))
    else:
        raise InputError(f"{arguments[0]}: no such command; choose from {', '.join(COMMANDS)}")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        dispatch(sys.argv[1:] if arguments is None else arguments)
    except (InputError, OSError) as error:
        print(f"{PROGRAM}: error: {without_passwords(' '.join(str(error).splitlines()))}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
