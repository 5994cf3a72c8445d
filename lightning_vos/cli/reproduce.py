"""`reproduce`: a table from its file."""

from functools import partial
from pathlib import Path

from jsonargparse import Namespace

from lightning_vos.cli.flags import (
    add_device_flag,
    add_interval_flag,
    add_wandb_flag,
    chosen_device,
    chosen_interval,
    chosen_sequences,
)
from lightning_vos.data.datasets import DATA_VARIABLE
from lightning_vos.errors import InputError
from lightning_vos.parser import CommandParser


def _parser() -> CommandParser:
    description = "Run the rows of a table, and write it. The same command resumes. See docs/tables.md."
    parser = CommandParser(prog="lightning-vos reproduce", description=description)
    add, repeated = parser.add_argument, partial(parser.add_argument, action="append", default=[])
    add("table", metavar="TABLE", help="a YAML file, or the name of one in experiments/tables, such as demo")
    add("--out", metavar="DIR", help="needed unless --dry-run")
    add("--data", metavar="DIR", help=f"the folder of datasets (or ${DATA_VARIABLE})")
    repeated("--root", metavar="DATASET=DIR", help="a dataset's own folder; may be repeated")
    repeated("--split", metavar="DATASET=S", help="another split than the table's; may be repeated")
    add("--runs", metavar="DIR", help="where the rows' runs are kept, if not OUT/runs; tables can share it")
    add("--dry-run", action="store_true", help="say how much work there is, and stop")
    repeated("--rows", metavar="A,B", help="run only these rows; may be repeated")
    add("--sequences", metavar="A,B", help="only these, in whichever set has them")
    add("--first", type=int, metavar="N", help="only the first N sequences of each set")
    add("--stand-in", action="store_true", help="measure on generated clips where a dataset is missing")
    repeated("--set", metavar="SETTING=VALUE", help="for every row that has it; fit.SETTING is for rows that train")
    add_interval_flag(parser)
    add_device_flag(parser)
    add_wandb_flag(parser)
    return parser


def _by_dataset(flag: str, pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if not all(pair.partition("=")):
            raise InputError(f"{flag} {pair}: name the dataset too, as in {flag} davis2016={pair}")
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs)}


def _check(flags: Namespace) -> None:
    if not (flags.out or flags.dry_run):
        raise InputError("--out: give the folder to write the table into")
    if flags.first is not None and flags.first < 1:
        raise InputError(f"--first {flags.first}: expected 1 or more")
    if flags.data and not Path(flags.data).expanduser().is_dir():
        raise InputError(f"--data {flags.data}: no such folder")


def main(arguments: list[str]) -> None:
    flags = _parser().parse_args(arguments)
    _check(flags)
    from lightning_vos.studies.tables.formats import to_markdown
    from lightning_vos.studies.tables.options import Options
    from lightning_vos.studies.tables.plan import Plan
    from lightning_vos.studies.tables.reproduce import describe_work, reproduce

    out = Path(flags.out or ".").expanduser()
    options = Options(
        runs=Path(flags.runs or out / "runs").expanduser().resolve(),
        data=flags.data,
        roots=_by_dataset("--root", flags.root),
        splits=_by_dataset("--split", flags.split),
        sequences=chosen_sequences(flags),
        first=flags.first,
        eao_interval=chosen_interval(flags),
        stand_in=flags.stand_in,
        rows=flags.rows,
        changes=flags.set,
        device=chosen_device(flags),
        wandb=flags.wandb,
    )
    plan, say = Plan(flags.table, options), partial(print, flush=True)
    say("\n".join(describe_work(plan)))
    if not flags.dry_run:
        say(f"\n{to_markdown(reproduce(plan, out, say))}\nThe table is in {out}")
