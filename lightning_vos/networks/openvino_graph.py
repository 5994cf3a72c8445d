"""Running a module with OpenVINO, exported once and kept in the cache."""

import hashlib
import io
import os
import warnings
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Importing OpenVINO reports to Intel otherwise.

import numpy as np
import openvino as ov
import torch
from torch import Tensor, nn

from lightning_vos.runs.atomic import write_bytes
from lightning_vos.runs.cache import cache_dir, prune
from lightning_vos.runs.source import source_hash

CACHE_BYTES = 3 * 2**30
_PRECISIONS = {"bfloat16": "bf16", "float16": "f16", "float32": "f32"}


@cache
def _core() -> ov.Core:
    return ov.Core()


def export(module: nn.Module, example_inputs: Sequence[Tensor]) -> ov.Model:
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # Tracing warns of every shape that it fixes, and fixed shapes are the aim.
        traced = torch.jit.trace(module.eval(), tuple(example_inputs), check_trace=False)
        shapes = [list(tensor.shape) for tensor in example_inputs]
        return ov.convert_model(traced, example_input=tuple(example_inputs), input=shapes)


def packed(model: ov.Model) -> bytes:
    """One zip file, whose checksums tell a damaged entry from a good one."""
    content = io.BytesIO()
    with TemporaryDirectory() as scratch, zipfile.ZipFile(content, "w") as archive:
        ov.save_model(model, Path(scratch, "graph.xml"), compress_to_fp16=False)
        for name in ("graph.xml", "graph.bin"):
            archive.write(Path(scratch, name), name)
    return content.getvalue()


def load(file: Path | io.BytesIO) -> ov.Model:
    with zipfile.ZipFile(file) as archive:
        return _core().read_model(archive.read("graph.xml"), archive.read("graph.bin"))


class OpenVinoGraph:
    """See `Runtime.compile`. Objects run one after another: on a CPU, one already keeps every core busy."""

    def __init__(
        self,
        name: str,
        make_module: Callable[[], nn.Module],
        example_inputs: Sequence[Tensor],
        key: str,
        precision: str,
    ) -> None:
        shapes = [(tensor.shape, tensor.dtype) for tensor in example_inputs]
        # The threads order the sums that a module makes when it is built.
        made_with = source_hash(make_module.__module__), ov.get_version(), torch.__version__, torch.get_num_threads()
        identity = repr((key, shapes, made_with))
        path = cache_dir() / "graphs" / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.zip"
        try:
            model = load(path)
        except (OSError, zipfile.BadZipFile, KeyError):
            content = packed(export(make_module(), example_inputs))
            model = load(io.BytesIO(content))  # A graph rounds differently once it has been saved and read.
            with suppress(OSError):  # A full or read-only cache only costs the next run this export again.
                write_bytes(path, content)
                prune([path.parent], CACHE_BYTES)
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": _PRECISIONS[precision],
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,
            # The fused attention kernels give wrong bfloat16 results at some shapes, and are no faster.
            "SNIPPETS_MODE": "DISABLE",
        }
        self._request = _core().compile_model(model, "CPU", settings).create_infer_request()

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        arrays = [tensor.numpy() for tensor in inputs]
        results = [
            self._request.infer([array[row : row + 1] for array in arrays], share_inputs=True).to_tuple()
            for row in range(len(arrays[0]))
        ]
        return tuple(
            torch.from_numpy(rows[0] if len(rows) == 1 else np.concatenate(rows)) for rows in zip(*results, strict=True)
        )
