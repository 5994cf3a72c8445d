"""From a table's file to the jobs behind each of its cells. Every mistake that can be found without work is found."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from lightning_vos.errors import InputError, naming
from lightning_vos.studies.settings import Config, with_setting
from lightning_vos.studies.tables.benches import Bench, Missing, open_bench
from lightning_vos.studies.tables.columns import TIMES, Column
from lightning_vos.studies.tables.configs import Resolver, split_setting
from lightning_vos.studies.tables.fit_job import Fit
from lightning_vos.studies.tables.jobs import Job, MeasuringJob
from lightning_vos.studies.tables.options import Options
from lightning_vos.studies.tables.prior_job import FedPrior
from lightning_vos.studies.tables.spec import Row, TableSpec, check_among, load_table
from lightning_vos.studies.tables.tracker_jobs import Evaluation, Timing

Kind = TypeVar("Kind", bound=Job)


@dataclass(frozen=True)
class Variant:
    """A row's tracker on one set, for one seed of its training.

    Attributes:
        changes: those of the command's that it has.
    """

    config: Config
    changes: list[str]
    fit: Fit | None = None


class Plan:
    """A table, ready to run.

    Attributes:
        benches: by the name of each set that a column uses.
        variants: by row and set, one for each seed.
        cells: by row and the column's number, a job for each seed. None where there is nothing to measure.
    """

    def __init__(self, table: str | Path, options: Options) -> None:
        self.name, self.options = Path(table).stem, options
        self.spec, file = load_table(table)
        self.rows = {row.name: row for row in self.spec.rows if row.tracker}
        # A name may itself hold a comma.
        asked = [part.strip() for each in options.rows for part in ([each] if each in self.rows else each.split(","))]
        check_among("--rows", asked, self.rows)
        self._asked = asked or [*self.rows]
        self._jobs: dict[Path, Job] = {}
        self.variants: dict[tuple[str, str], list[Variant]] = {}
        self._resolve(file)
        self.benches = dict(self._open(self.spec))
        self._check_sequences()
        self.cells: dict[tuple[str, int], list[MeasuringJob]] = {}
        for row in self.rows.values():
            with naming(f"{file}: row {row.name}"):
                for number, column in enumerate(self.spec.columns):
                    bench = self.benches[str(column.set)]
                    if isinstance(bench, Bench) and self.fills(row, column):
                        self.cells[row.name, number] = self._jobs_of(row, column, bench)

    def fills(self, row: Row, column: Column) -> bool:
        """Whether the file asks for that cell to be measured."""
        return (row.name, column.set) in self.variants and (row.timed or column.metric not in TIMES)

    def jobs(self) -> list[Job]:
        """Those of the rows that are asked for, each once, and after those that it needs."""
        ordered: dict[Job, None] = {}

        def add(job: Job) -> None:
            for needed in job.needs:
                add(needed)
            ordered[job] = None

        for (row, _), jobs in self.cells.items():
            for job in jobs if row in self._asked else ():
                add(job)
        return [*ordered]

    def _resolve(self, file: Path) -> None:
        resolver = Resolver(file, self.options.changes, self.options.device)
        for change in self.options.changes:
            with naming("--set"):
                split_setting(change)
        used = dict.fromkeys(str(column.set) for column in self.spec.columns)
        for row in self.rows.values():
            with naming(f"{file}: row {row.name}"):
                fits, trained = self._fits(row, resolver)
                for name in (name for name in used if name in (row.sets or used)):
                    config, changes = resolver.tracker(row, self.spec.settings.get(name, ()))
                    self.variants[row.name, name] = [
                        Variant(with_setting(config, row.train.into, str(fit.folder)), changes + trained, fit)
                        for fit in fits
                        if row.train
                    ] or [Variant(config, changes)]
        if unused := [change for change in self.options.changes if change not in resolver.used]:
            raise InputError(f"--set {unused[0]}: no row of this table has that setting")

    def _fits(self, row: Row, resolver: Resolver) -> tuple[list[Fit], list[str]]:
        if row.train is None:
            return [], []
        arguments, changes = resolver.fit(row.train)
        made = (Fit(f"{row.name}, seed {seed}", self.options, (), arguments, seed) for seed in row.train.seeds)
        return [*map(self._once, made)], changes

    def _open(self, spec: TableSpec) -> Iterator[tuple[str, Bench | Missing]]:
        """If any row needs a set's frames, all rows have only the sequences with frames, so that they compare."""
        datasets = dict.fromkeys(each.dataset for each in spec.sets)
        check_among("--root", self.options.roots, datasets)
        check_among("--split", self.options.splits, datasets)
        for each in spec.sets:
            if feeds := {column.fed for column in spec.columns if column.set == each.label}:
                cameras = (
                    found[0].config["camera"] for (_, name), found in self.variants.items() if name == each.label
                )
                with naming(each.label):
                    bench = open_bench(each, self.options, spec.stand_in, "tracker" in feeds or any(cameras))
                yield each.label, bench

    def _check_sequences(self) -> None:
        opened = [bench for bench in self.benches.values() if isinstance(bench, Bench)]
        reasons = " ".join(bench.reason for bench in self.benches.values() if isinstance(bench, Missing))
        found = {each.name for bench in opened for each in bench.dataset.sequences}
        if self.options.sequences and (unknown := [name for name in self.options.sequences if name not in found]):
            raise InputError(f"--sequences {unknown[0]}: is in none of the table's sets that are here. {reasons}")
        if not opened:
            raise InputError(f"{reasons} (or add --stand-in, to run on generated clips)")

    def _jobs_of(self, row: Row, column: Column, bench: Bench) -> list[MeasuringJob]:
        if column.fed != "tracker":
            return [
                self._once(FedPrior(label, self.options, needs, bench, config, column.fed, row.kalman))
                for label, needs, config in self._seeds(row, bench)
            ]
        runs = self._evaluations(row, bench)
        return [self._timing(run) if column.metric in TIMES else run for run in runs]

    def _seeds(self, row: Row, bench: Bench) -> Iterator[tuple[str, tuple[Job, ...], Config]]:
        for each in self.variants[row.name, bench.spec.label]:
            label = f"{each.fit.label if each.fit else row.name} on {bench.spec.label}"
            yield label, (each.fit,) if each.fit else (), each.config

    def _evaluations(self, row: Row, bench: Bench) -> list[Evaluation]:
        sources = self._evaluations(self.rows[row.boxes_of], bench) if row.boxes_of else [None]
        return [
            self._once(Evaluation(label, self.options, (*needs, *filter(None, [source])), bench, config, source))
            for label, needs, config in self._seeds(row, bench)
            for source in sources
        ]

    def _timing(self, run: Evaluation) -> Timing:
        before = self._timing(run.source) if run.source else None
        return self._once(Timing(run.label, self.options, (*run.needs, *filter(None, [before])), run, before))

    def _once(self, job: Kind) -> Kind:
        return cast(Kind, self._jobs.setdefault(job.folder, job))
