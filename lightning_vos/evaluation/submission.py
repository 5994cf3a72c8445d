"""The zip that a benchmark's server takes."""

import zipfile
from pathlib import Path

from lightning_vos.data.datasets import Dataset
from lightning_vos.data.mask_results import BOXES
from lightning_vos.evaluation.protocols import Protocol
from lightning_vos.runs import atomic

ARCHIVE = "submission.zip"
_ROOTS = {"youtubevos": "Annotations", "got10k": "."}


def write_submission(dataset: Dataset, protocol: Protocol, out: Path) -> None:
    """Of `out/results`, if the set has a server and the run was by its rules: one pass over all frames."""
    withheld = all(sequence.annotations.withheld for sequence in protocol.sequences)
    has_server = dataset.name in _ROOTS or (withheld and dataset.name.startswith("davis"))
    if not (has_server and protocol.name == "one-pass" and dataset.every == 1):
        return
    results, root = out / "results", _ROOTS.get(dataset.name, ".")
    with atomic.atomic_path(out / ARCHIVE) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for sequence in protocol.sequences:
            for file in sorted(protocol.files.place(results, sequence).iterdir()):
                if file.name != BOXES and not file.name.startswith("."):
                    archive.write(file, Path(root, file.relative_to(results)))
