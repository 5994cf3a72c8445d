"""Finding again the data and the results that a run was scored on."""

from dataclasses import replace
from pathlib import Path

from lightning_vos.data.datasets import open_dataset
from lightning_vos.evaluation.protocols import Protocol, protocol_for
from lightning_vos.evaluation.thinning import thinned
from lightning_vos.studies.report.folders import Result


class Sources:
    """Opens a dataset once for all the runs on it."""

    def __init__(self) -> None:
        self._opened: dict[tuple[object, ...], Protocol] = {}

    def protocol(self, result: Result) -> Protocol:
        """With the run's own sequences. Raises `InputError` or `OSError` if the data has moved."""
        identity, content = result.record["identity"], result.content
        names, interval = frozenset(content["sequences"]), tuple(content.get("eao_interval", ()))
        every = result.every
        key = content["dataset"], identity["root"], content["split"], content["protocol"], interval, names, every
        if key not in self._opened:
            # Where targets are followed one at a time, a video's second one is scored as NAME.2.
            videos = names | {name.rpartition(".")[0] for name in names}
            dataset = thinned(open_dataset(*key[:3]), every)
            dataset = replace(dataset, sequences=[each for each in dataset.sequences if each.name in videos])
            self._opened[key] = protocol_for(dataset, content["protocol"], interval or None)
        return self._opened[key]


def results_of(result: Result) -> Path:
    return Path(result.record["identity"].get("results") or result.folder / "results")
