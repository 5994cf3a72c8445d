"""Putting the sections of a report into one HTML file that needs nothing else."""

import base64
import re
from collections.abc import Callable, Hashable, Mapping
from importlib import metadata, resources
from pathlib import Path
from typing import TypeVar

import jinja2

from lightning_vos.runs import atomic
from lightning_vos.studies.report.blocks import Cell, Grid, Section, Table
from lightning_vos.studies.report.folders import SCORING, TRAINING, Result, read_results
from lightning_vos.studies.spreadsheet import csv_bytes

PAGE = "index.html"
_NUMBER = re.compile(r"[-+−–]?(\d.*)?")
Key = TypeVar("Key", bound=Hashable)


def write_report(runs: Mapping[str, Path], out: Path, title: str, table: Table | None = None) -> None:
    """Writes `out/index.html`, into a folder that the caller holds.

    Args:
        runs: output folders of `evaluate`, `score`, `fit`, `validate`, `test`, `sweep` or `reproduce`, by label.
            Of those on one benchmark, the first is the reference for paired differences.
        table: shown first.
    """
    atomic.write_text(out / PAGE, render_report(runs, title, table))


def render_report(runs: Mapping[str, Path], title: str, table: Table | None = None) -> str:
    from plotly.offline import get_plotlyjs

    results = read_results(runs)
    sections = ([_table(table)] if table else []) + _sections(results)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"base64": lambda content: base64.b64encode(content).decode(), "csv": _csv}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        title=title,
        sections=sections,
        figures=[chart.figure for section in sections for chart in section.charts],
        origins=_origins(results),
        plotly=get_plotlyjs(),
        version=metadata.version("lightning-vos"),
    )


def _sections(results: list[Result]) -> list[Section]:
    # Imported here, so that `Table` comes without OpenCV, SciPy and Optuna.
    from lightning_vos.studies.report.comparison import benchmark_of, comparison
    from lightning_vos.studies.report.paired import Pairing
    from lightning_vos.studies.report.trainings import task_of, training
    from lightning_vos.studies.report.trials import Study

    sections, pairing = [], Pairing()
    for result in (each for each in results if each.command == "sweep"):
        from lightning_vos.studies.report.study import study_section

        remarks = result.content.get("notes", [])
        sections.append(study_section(f"Study: {result.label}", Study.of(result.content), remarks))
    sections += [comparison(name, own, pairing) for name, own in _grouped(results, SCORING, benchmark_of).items()]
    return sections + [training(name, own) for (name, _), own in _grouped(results, TRAINING, task_of).items()]


def _grouped(results: list[Result], commands: tuple[str, ...], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        if result.command in commands:
            groups.setdefault(key(result), []).append(result)
    return groups


def _table(table: Table) -> Section:
    words = {place for row in table.rows for place, text in enumerate(row) if not _NUMBER.fullmatch(text)} | {0}
    rows = [[Cell(text, "" if place in words else "number") for place, text in enumerate(row)] for row in table.rows]
    return Section("Table", grids=[Grid(table.caption, table.header, rows, table.notes)])


def _origins(results: list[Result]) -> Grid:
    fields = ("command", "started", "device", "seed", "package_version", "git_commit")
    rows = [
        [Cell(each.label), *(Cell("–" if each.record.get(key) is None else str(each.record[key])) for key in fields)]
        for each in results
    ]
    return Grid("Where the runs come from", ["run", *fields], rows, folded=True)


def _csv(grid: Grid) -> bytes:
    """Scores are unrounded fractions. A cell's detail, such as an interval, stays as printed."""
    detailed = {place for row in grid.rows for place, cell in enumerate(row) if cell.detail}
    header = [
        each
        for place, name in enumerate(grid.header)
        for each in [name, f"{name} (as printed)"][: 1 + (place in detailed)]
    ]
    rows = []
    for row in grid.rows:
        values: list[object] = []
        for place, cell in enumerate(row):
            values.append(cell.text if cell.value is None else cell.value)
            values += [f"{cell.text} {cell.detail}".strip()] if place in detailed else []
        rows.append(values)
    return csv_bytes([header, *rows])
