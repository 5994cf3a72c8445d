"""Weights on disk. A file names its network's class and arguments, so it loads without Lightning or a config."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import safetensors
import safetensors.torch
import torch
from jsonargparse.typing import register_type
from torch import Tensor

from lightning_vos.errors import InputError
from lightning_vos.networks import hub
from lightning_vos.networks.described import Kind, Network, build, is_description
from lightning_vos.runs import atomic

FORMAT_VERSION = 1
HEADER_KEY = "lightning_vos"
SHIPPED = Path(__file__).with_name("weights")
_SHIPPED_SUMS = SHIPPED / "SHA256SUMS"  # What `sha256sum *.safetensors` prints there.
EXPORT_NAME = "weights.safetensors"


class LocalPath(str):
    """In a config: made absolute if it names a file or folder, so that it is relative to its YAML file."""


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}


def _anchored(name: str) -> LocalPath:
    return LocalPath(Path(name).resolve() if Path(name).exists() and name not in _shipped() else name)


register_type(LocalPath, str, _anchored)

Weights: TypeAlias = LocalPath | str
"""The name of shipped weights, a `.safetensors` or `.ckpt` file, or the output folder of `fit`."""


@dataclass(frozen=True)
class Checkpoint:
    """A file's content. `network` is what `Network.describe` gave, and `training` how the weights were made."""

    path: Path
    network: dict[str, Any]
    tensors: dict[str, Tensor]
    training: dict[str, Any]
    resumable: bool

    def load_into(self, network: Network) -> None:
        """Refuses a network of another class or with other tensors."""
        saved, wanted = self.network["class_path"], network.describe()["class_path"]
        if saved != wanted:
            raise InputError(f"{self.path}: holds a {saved.rpartition('.')[2]}, not a {type(network).__name__}")
        shapes = [{key: tuple(t.shape) for key, t in part.items()} for part in (self.tensors, network.own_tensors())]
        for key in sorted({*shapes[0], *shapes[1]}):
            found, needed = (part.get(key, "absent") for part in shapes)
            if found != needed:
                raise InputError(f"{self.path}: is of another model: {key} is {found} there, and {needed} here")
        network.load_state_dict(self.tensors, strict=False)


def header(network: Network, training: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "network": network.describe(), "training": training or {}}


def save_network(network: Network, path: Path, training: dict[str, Any] | None = None) -> None:
    """Writes the network's own tensors as safetensors: in fp16, but for any that would overflow it."""
    tensors = {}
    for key, tensor in network.own_tensors().items():
        fits = tensor.is_floating_point() and bool(tensor.half().isfinite().all())
        tensors[key] = tensor.detach().to("cpu", torch.float16 if fits else tensor.dtype, copy=True).contiguous()
    head = header(network, training) | {"sha256": _checksum(tensors)}
    atomic.write_bytes(path, safetensors.torch.save(tensors, {HEADER_KEY: json.dumps(head)}))


def _checksum(tensors: dict[str, Tensor]) -> str:
    """Safetensors has none of its own, and damaged weights would still give scores."""
    digest = hashlib.sha256()
    for key in sorted(tensors):
        digest.update(tensors[key].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def find_weights(weights: str | Path) -> Path:
    """A shipped name always means the shipped weights: a folder of that name is given as `./NAME`."""
    if isinstance(weights, str) and weights in _shipped():
        return _shipped()[weights]
    for path in (Path(weights), Path(weights) / EXPORT_NAME):
        if path.is_file():
            return path
    known = ", ".join(_shipped())
    raise InputError(f"{weights}: no such checkpoint or output of `fit`, and not among the shipped weights ({known})")


def weights_hash(weights: str | Path) -> str:
    """The file's SHA-256."""
    return hub.sha256(find_weights(weights))


def read_checkpoint(weights: str | Path) -> Checkpoint:
    """Reads an export or a Lightning checkpoint of `fit`. Nothing in the file is executed."""
    path = find_weights(weights)
    if path.parent == SHIPPED and f"{hub.sha256(path)}  {path.name}" not in _SHIPPED_SUMS.read_text().splitlines():
        raise InputError(f"{path}: damaged: its hash is not the one in {_SHIPPED_SUMS.name}; install the package again")
    try:
        head, tensors, resumable = _read_export(path) if path.suffix == ".safetensors" else _read_lightning(path)
        if head["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path}: has format {head['format_version']}, and this version reads {FORMAT_VERSION}")
        if is_description(head["network"]) and all(isinstance(each, Tensor) for each in tensors.values()):
            return Checkpoint(path, head["network"], tensors, head["training"], resumable)
    except (InputError, PermissionError):
        raise
    except Exception:  # Damage shows as almost any error, from zipfile, the unpickler, torch or safetensors.
        pass
    raise InputError(f"{path}: damaged, or not a checkpoint written by `fit`")


def _read_export(path: Path) -> tuple[Any, dict[str, Tensor], bool]:
    with safetensors.safe_open(path, "pt") as file:
        head = json.loads(file.metadata()[HEADER_KEY])
    tensors = safetensors.torch.load_file(path)
    if "sha256" in head and head["sha256"] != _checksum(tensors):
        raise InputError(f"{path}: damaged: its tensors do not match their checksum")
    return head, tensors, False


def _read_lightning(path: Path) -> tuple[Any, dict[str, Tensor], bool]:
    with zipfile.ZipFile(path) as archive:
        if archive.testzip():  # torch writes checksums, and does not read them.
            raise InputError(f"{path}: damaged: its content does not match its checksums")
    content = torch.load(path, map_location="cpu", weights_only=True)
    state = content["state_dict"].items()
    tensors = {key.removeprefix("network."): tensor for key, tensor in state if key.startswith("network.")}
    return content[HEADER_KEY], tensors, "optimizer_states" in content


def load_network(weights: str | Path, kind: type[Kind]) -> Kind:
    """The network in a checkpoint, which must be a `kind`: on the CPU, in float32 and in evaluation mode."""
    checkpoint = read_checkpoint(weights)
    with torch.random.fork_rng(devices=[]):
        network = build(checkpoint.network, kind, checkpoint.path)
    checkpoint.load_into(network)
    return network.eval()
