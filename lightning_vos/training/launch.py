"""From the arguments of `fit`, `validate` or `test` to a run that is ready to start, by LightningCLI."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from lightning_vos.configs import find_config
from lightning_vos.errors import InputError
from lightning_vos.networks.checkpoint import Weights
from lightning_vos.parser import UNION_NOISE, CommandParser
from lightning_vos.training.datamodule import MixDataModule
from lightning_vos.training.logger import WandbMode
from lightning_vos.training.module import TrainingModule
from lightning_vos.training.session import Session

# Training is one long epoch, whose batches the DataModule deals to the processes itself.
TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": -1,
    "check_val_every_n_epoch": None,
    "val_check_interval": 500,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
    "enable_model_summary": False,
    "log_every_n_steps": 10,
}


class Parser(CommandParser, LightningArgumentParser):
    """Lightning's parser, with a mistake reported in one line."""


class TrainingCLI(LightningCLI):
    """Parses the config and builds the module and its data. The Trainer is built once the folder is open."""

    def __init__(self, arguments: list[str], command: str, build: bool = True) -> None:
        self.build = build
        super().__init__(
            TrainingModule,
            MixDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=TRAINER_DEFAULTS,
            seed_everything_default=0,
            parser_class=Parser,
            parser_kwargs={"prog": f"lightning-vos {command}", "description": "See docs/training.md."},
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            args=arguments,
            run=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--out", type=str | None, help="the folder to write; outputs/COMMAND/CONFIG if not given")
        parser.add_argument("--wandb", type=WandbMode, default="offline", help="nothing is sent unless online")
        parser.add_argument(
            "--ckpt_path",
            type=Weights | None,
            help="the weights to measure (outputs/fit/CONFIG if not given); for fit, another run's last.ckpt to resume",
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = parser.parse_args(args)

    def instantiate_classes(self) -> None:
        if self.build:
            self.config_init = self.parser.instantiate(self.config)

    def make_trainer(self, callbacks: list[Callback], loggers: list[Any]) -> Trainer:
        """The configured Trainer, with these beside the config's own callbacks and loggers."""
        settings = self.config_init.trainer

        def listed(value: Any) -> list[Any]:
            return value if isinstance(value, list) else [] if value in (None, True, False) else [value]

        callbacks, loggers = listed(settings.callbacks) + callbacks, listed(settings.logger) + loggers
        try:
            return self.instantiate_trainer(callbacks=callbacks, logger=loggers or False)
        except (MisconfigurationException, ValueError) as error:
            raise InputError(f"--trainer: {error}") from error


def _find_configs(arguments: Sequence[str]) -> tuple[list[str], str]:
    """The arguments with each `--config` looked up among the packaged ones too, and the first one's name."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--config=") else [word])]
    places = [index + 1 for index, word in enumerate(words[:-1]) if word in ("-c", "--config")]
    for place in places:
        words[place] = str(find_config(words[place], "experiments/fit"))
    return words, Path(words[places[0]]).stem if places else "run"


def _keep_nulls(words: list[str]) -> list[str]:
    """`--model.a.b null` as `--model={"a": {"b": null}}`: jsonargparse would pass the first on as the text None."""
    kept: list[str] = []
    for word in words:
        if word == "null" and kept and "=" not in kept[-1]:
            word = f"{kept.pop()}=null"
        if found := re.fullmatch(r"--(model|data)\.([\w.]+)=null", word):
            keys = found[2].split(".")
            word = f"--{found[1]}=" + "".join(f'{{"{key}": ' for key in keys) + "null" + "}" * len(keys)
        kept.append(word)
    return kept


def _parse(command: str, arguments: Sequence[str], build: bool) -> tuple[TrainingCLI, dict[str, Any], str]:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    if not arguments:
        raise InputError("--config: give a YAML file, or the name of one in experiments/fit, such as rcnn_smoke")
    words, name = _find_configs(arguments)
    try:
        cli = TrainingCLI(_keep_nulls(words), command, build)
    except (ArgumentError, ValueError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
        raise InputError(UNION_NOISE.sub("", " ".join(str(cause).split()))) from error
    return cli, json.loads(cli.parser.dump(cli.config, format="json", skip_unset=False)), name


def resolve_fit(arguments: Sequence[str]) -> dict[str, Any]:
    """Every setting of `fit` with these arguments, as plain data. Nothing is built."""
    return _parse("fit", arguments, build=False)[1]


def prepare(command: str, arguments: Sequence[str], callbacks: Sequence[Callback] = ()) -> Session:
    """The run that these arguments describe, with its module and data built. Its Trainer also gets `callbacks`."""
    cli, config, name = _parse(command, arguments, build=True)
    out, weights = config.pop("out") or Path("outputs", command, name), config.pop("ckpt_path")
    if weights is None and command != "fit":
        weights = str(Path("outputs", "fit", name))

    def make_trainer(own: list[Callback], loggers: list[Any]) -> Trainer:
        return cli.make_trainer([*own, *callbacks], loggers)

    parts = cli.config_init
    return Session(command, parts.model, parts.data, config, make_trainer, Path(out), weights, config["wandb"])
