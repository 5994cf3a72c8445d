"""How a network runs on a device: which backend, and at what precision."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from lightning_vos.errors import InputError
from lightning_vos.networks.torch_graph import CudaGraph, TorchGraph

Backend: TypeAlias = Literal["auto", "openvino", "torch"]
Precision: TypeAlias = Literal["auto", "bfloat16", "float16", "float32"]
Graph: TypeAlias = Callable[..., tuple[Tensor, ...]]
"""A network ready to run. Tensors go in and out with the batch first, and floats come out as float32."""


def choose_device(name: str) -> torch.device:
    """`auto` is a GPU if there is one. A device that is not there is an `InputError`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"device {name}: expected auto, cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: this machine has {torch.cuda.device_count()} CUDA devices")
    return device


def fastest_precision(device: torch.device) -> Precision:
    """bfloat16 only where the CPU computes in it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return "float16"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"


class Runtime:
    """Turns modules into graphs for one device. The defaults are the tuned path; `torch` with `float32` is the plain.

    Args:
        device: `cpu`, `cuda` or `cuda:N`.
        backend: `auto` is OpenVINO on a CPU if it is installed, and otherwise PyTorch.
        precision: of matrix products.
    """

    def __init__(self, device: str = "auto", backend: Backend = "auto", precision: Precision = "auto") -> None:
        self.device = choose_device(device)
        has_openvino = self.device.type == "cpu" and importlib.util.find_spec("openvino") is not None
        if backend == "openvino" and not has_openvino:
            raise InputError("backend openvino: needs the openvino package, and the device cpu")
        self.backend = ("openvino" if has_openvino else "torch") if backend == "auto" else backend
        self.precision = fastest_precision(self.device) if precision == "auto" else precision

    @property
    def gains_by_int8(self) -> bool:
        """Without VNNI, a CPU's 8-bit products overflow."""
        return self.backend == "openvino" and torch.cpu._is_vnni_supported()

    def describe(self) -> dict[str, str]:
        """All that decides a network's rounding. On a CPU the number of threads does: it orders the sums."""
        threads = {"threads": str(torch.get_num_threads())} if self.device.type == "cpu" else {}
        return {"device": str(self.device), "backend": self.backend, "precision": self.precision, **threads}

    def compile(
        self, name: str, make_module: Callable[[], nn.Module], example_inputs: Sequence[Tensor], key: str
    ) -> Graph:
        """A graph for any batch of inputs that are shaped like the examples.

        Args:
            name: for the cached file, and for people.
            make_module: builds a module that returns a tuple of tensors and does not branch on their values. It is
                not called when the graph is in the cache.
            example_inputs: a batch of one.
            key: changes whenever the module would: its weights' hash and its settings. The shapes, the libraries'
                versions and the source that `make_module` comes from are added to it.
        """
        if self.backend == "openvino":
            from lightning_vos.networks.openvino_graph import OpenVinoGraph

            return OpenVinoGraph(name, make_module, example_inputs, key, self.precision)
        graph = TorchGraph(make_module(), self.device, getattr(torch, self.precision))
        return CudaGraph(graph) if self.device.type == "cuda" else graph
