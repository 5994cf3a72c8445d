"""The section for runs on one dataset, split and protocol."""

from lightning_vos.metrics.bootstrap import FEWEST_SEQUENCES, RESAMPLES, Difference
from lightning_vos.studies.report import charts
from lightning_vos.studies.report.blocks import Cell, Grid, Section
from lightning_vos.studies.report.folders import Result
from lightning_vos.studies.report.moments import worst_sequences
from lightning_vos.studies.report.paired import Pairing
from lightning_vos.studies.report.pictures import worst_strips
from lightning_vos.studies.report.scales import column, main_metrics, printed, sign
from lightning_vos.studies.report.settings import differing

_POOLING = {
    "J": "Scores are means over objects, and a sequence is drawn with all of its objects.",
    "EAO": "EAO has no value for one sequence: it is computed anew on each resample, as A and R are from its frames.",
    "F_score": "F_score comes from each resample's mean Pr and Re, at each run's threshold for the whole set.",
    "AO": "Scores pool the frames of each resample.",
}


def benchmark_of(result: Result) -> str:
    """Runs with the same words here are comparable. Any clips may go by the names `folder` and `synthetic`."""
    content, root = result.content, result.record["identity"].get("root")
    words = " ".join(filter(None, (content["dataset"], content["split"])))
    words += f" in {root}" if root and content["dataset"] in ("folder", "synthetic") else ""
    words += f", one frame in {result.every}" if result.every > 1 else ""
    lengths = ", EAO over {}–{}".format(*content["eao_interval"]) if "eao_interval" in content else ""
    return f"{words}, {content['protocol']}{lengths}"


def comparison(title: str, results: list[Result], pairing: Pairing) -> Section:
    """The first run that has scores is the reference."""
    scored = [each for each in results if each.metrics]
    alike = len({frozenset(each.sequences) for each in scored}) <= 1
    metrics = main_metrics(key for each in scored for key in each.metrics)
    grids, drawn = [_scores("Scores", results, metrics, alike, with_settings=True)], []
    if len(scored) > 1:
        found = {each: {key: pairing.difference(scored[0], each, key) for key in metrics} for each in scored[1:]}
        grids.append(_differences(scored[0], found, metrics))
        if headline := {each.label: value for each, row in found.items() if (value := row[metrics[0]])}:
            drawn.append(charts.intervals(metrics[0], scored[0].label, headline))
    if others := [key for key in dict.fromkeys(key for each in scored for key in each.metrics) if key not in metrics]:
        grids.append(_scores("Other scores", scored, others, alike, with_settings=False))
    grids += [_by_sequence(scored)] if scored else []
    drawn += charts.speed(results) + charts.curves(results)
    return Section(title, _notes(results, alike), grids, drawn, worst_strips(scored, pairing.sources))


def _covered(result: Result) -> str:
    count, official = result.content["coverage"]["sequences"], result.content["coverage"]["official"]
    return f"{count} of {official}" if official else str(count)


def _notes(results: list[Result], alike: bool) -> list[str]:
    coverage = results[0].content["coverage"]
    if not alike:
        notes = ["These runs cover different sequences, so their scores are not comparable. Paired differences are."]
    elif coverage["sequences"] < (coverage["official"] or 0):
        notes = [f"A subset, {_covered(results[0])} official sequences: not comparable with published scores."]
    else:
        notes = []
    for note in dict.fromkeys(note for each in results for note in each.content["notes"]):
        labels = [each.label for each in results if note in each.content["notes"]]
        notes.append(note if len(labels) == len(results) else f"{', '.join(labels)}: {note}")
    return notes


def _scores(title: str, results: list[Result], metrics: list[str], alike: bool, with_settings: bool) -> Grid:
    columns = {key: column(key, [each.metrics.get(key) for each in results], alike) for key in metrics}
    names, settings = differing(results) if with_settings else ([], [[] for _ in results])
    notes = []
    if with_settings:
        if any(each.command == "evaluate" for each in results):
            columns["ms a frame"] = column("ms", [each.milliseconds for each in results], mark_best=False)
        columns["sequences"] = [Cell(_covered(each), "number") for each in results]
        if any(each.record.get("cached") for each in results):
            notes.append("A run that replayed stages from the cache has no speed.")
    rows = [
        [Cell(result.label), *settings[index], *(cells[index] for cells in columns.values())]
        for index, result in enumerate(results)
    ]
    return Grid(title, ["run", *names, *columns], rows, notes, folded=not with_settings)


def _differences(reference: Result, found: dict[Result, dict[str, Difference | None]], metrics: list[str]) -> Grid:
    rows = []
    for result, row in found.items():
        shared = len(reference.sequences.keys() & result.sequences.keys())
        rows.append([Cell(result.label), *(_cell(key, row[key]) for key in metrics), Cell(str(shared), "number")])
    notes = [
        f"Each run less {reference.label}, on the sequences that both have. In brackets, a 95% interval from"
        f" {RESAMPLES:,} seeded resamples of those sequences. Colour marks one that leaves out zero: green is better.",
        *(note for key, note in _POOLING.items() if key in metrics),
        "Intervals cover the choice of sequences, not of seeds, and are not widened for the number of comparisons.",
    ]
    values = [value for row in found.values() for value in row.values()]
    if any(value and not value.interval for value in values):
        notes.append(f"There is no interval under {FEWEST_SEQUENCES} sequences, or where resamples often lack a score.")
    if None in values:
        notes.append(
            "A dash: no sequence is shared, or the score cannot be rebuilt by sequence. EAO, A, R, AO and SR need the"
            " annotations and results where they were, and YouTube-VOS's J&F averages categories."
        )
    return Grid(f"Paired differences from {reference.label}", ["run", *metrics, "shared sequences"], rows, notes)


def _cell(metric: str, found: Difference | None) -> Cell:
    if found is None:
        return Cell("–", "number")
    style, detail = "number", ""
    if found.interval:
        low, high = found.interval
        detail = f"[{printed(metric, low, True)}, {printed(metric, high, True)}]"
        if low > 0 or high < 0:
            style = "better" if sign(metric) * low > 0 else "worse"
    return Cell(printed(metric, found.value, True), style, detail, found.value)


def _by_sequence(results: list[Result]) -> Grid:
    metric, names = worst_sequences(results)
    tables = [each.sequences for each in results]
    rows = [[Cell(name), *column(metric, [each.get(name, {}).get(metric) for each in tables])] for name in names]
    return Grid(
        f"Sequences by {metric}, worst first", ["sequence", *(each.label for each in results)], rows, folded=True
    )
