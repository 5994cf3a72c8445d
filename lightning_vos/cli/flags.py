"""Flags that several commands have, each defined and read in one place."""

import re
from argparse import ArgumentParser, Namespace
from typing import get_args

from lightning_vos.errors import InputError
from lightning_vos.runs.wandb_run import WandbMode


def add_device_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="cpu, cuda or cuda:N; auto takes a GPU if any")


def add_wandb_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--wandb", choices=get_args(WandbMode), default="offline", help="nothing is sent unless online")


def add_interval_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--eao-interval", metavar="LOW,HIGH", help="the lengths that EAO averages over, under resets")


def chosen_device(flags: Namespace) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", flags.device):
        raise InputError(f"--device {flags.device}: expected auto, cpu, cuda or cuda:N")
    return flags.device


def chosen_sequences(flags: Namespace) -> list[str] | None:
    return None if flags.sequences is None else [name.strip() for name in flags.sequences.split(",") if name.strip()]


def chosen_interval(flags: Namespace) -> tuple[int, int] | None:
    if flags.eao_interval is None:
        return None
    try:
        low, high = map(int, flags.eao_interval.split(","))
    except ValueError:
        raise InputError(f"--eao-interval {flags.eao_interval}: expected two whole numbers, as in 100,356") from None
    return low, high
