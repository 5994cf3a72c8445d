import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from lightning_vos.errors import InputError
from lightning_vos.networks import checkpoint
from lightning_vos.networks.checkpoint import (
    HEADER_KEY,
    SHIPPED,
    Network,
    find_weights,
    header,
    load_network,
    read_checkpoint,
    save_network,
)
from lightning_vos.networks.described import MODULES_VARIABLE
from lightning_vos.tracking.config import resolve_tracker


class Inner(Network):
    borrowed = ("pretrained",)

    def __init__(self, width=2):
        super().__init__()
        self.pretrained, self.trained = nn.Linear(3, width), nn.BatchNorm1d(width)


class Outer(Network):
    def __init__(self, inner, sizes=(4, 5)):
        super().__init__()
        self.inner, self.head = inner, nn.Linear(*sizes)


def rewritten(path, **changes):
    network = Inner()
    safetensors.torch.save_file(network.own_tensors(), path, {HEADER_KEY: json.dumps(header(network) | changes)})
    return path


def test_a_file_rebuilds_nested_networks_and_holds_only_trained_tensors_in_fp16(tmp_path):
    network, path = Outer(Inner(7), sizes=(2, 3)), tmp_path / "net.safetensors"
    network.inner.trained.running_var.fill_(1e6)  # Past fp16's range.
    save_network(network, path)
    tensors, loaded = read_checkpoint(path).tensors, load_network(path, Outer)
    assert not any("pretrained" in key for key in tensors)
    assert tensors["head.weight"].dtype == torch.float16
    assert (loaded.inner.pretrained.out_features, loaded.training) == (7, False)
    assert torch.equal(loaded.head.weight, network.head.weight.half().float())
    assert loaded.inner.trained.running_var.tolist() == [1e6] * 7


def test_loading_leaves_the_global_random_state_alone(tmp_path):
    save_network(Inner(), tmp_path / "net.safetensors")
    before = torch.get_rng_state()
    load_network(tmp_path / "net.safetensors", Inner)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "has format 2"),
        ({"network": {"class_path": "nowhere.Net", "init_args": {}}}, "nowhere.Net, which is not loaded"),
        ({"network": {"class_path": "collections.Counter", "init_args": {}}}, "collections.Counter, which is not"),
        ({"network": Outer(Inner()).describe()}, "holds a Outer, not a Inner"),
        ({"network": {"class_path": 1}}, "damaged"),
        ({"network": Inner().describe() | {"init_args": {"width": "wide"}}}, "its arguments make no Inner"),
        ({"network": Inner(5).describe()}, "is of another model"),
        ({"network": Inner().describe() | {"init_args": {"depth": 1}}}, "depth"),
    ],
)
def test_a_file_of_another_version_or_model_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_network(rewritten(tmp_path / "net.safetensors", **changes), Inner)


@pytest.mark.parametrize("name", ["net.safetensors", "net.ckpt"])
@pytest.mark.parametrize("content", ["empty", "text", "foreign", "cut"])
def test_a_damaged_or_foreign_file_is_named(tmp_path, name, content):
    path, state = tmp_path / name, Inner().state_dict()
    safetensors.torch.save_file(state, path) if name.endswith("safetensors") else torch.save(state, path)
    whole = path.read_bytes()
    path.write_bytes({"empty": b"", "text": b"version 1\n", "foreign": whole, "cut": whole[:-30]}[content])
    with pytest.raises(InputError, match=f"{name}: damaged, or not a checkpoint"):
        load_network(path, Inner)


def test_a_file_cannot_have_a_module_imported_until_the_user_names_it(tmp_path, monkeypatch):
    source = f"open({str(tmp_path / 'ran')!r}, 'w').close()\nfrom {__name__} import Inner\nclass Net(Inner): pass\n"
    (tmp_path / "beside_the_weights.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    foreign = {"class_path": "beside_the_weights.Net", "init_args": {}}
    for network in (Outer(Inner()).describe() | {"init_args": {"inner": foreign}}, foreign):
        with pytest.raises(InputError, match=MODULES_VARIABLE):
            load_network(rewritten(tmp_path / "net.safetensors", network=network), Network)
    assert not (tmp_path / "ran").exists()
    monkeypatch.setenv(MODULES_VARIABLE, "beside_the_weights")
    assert type(load_network(tmp_path / "net.safetensors", Network)).__name__ == "Net"


@pytest.mark.parametrize("write", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content))])
def test_a_pickled_call_is_not_made(tmp_path, write):
    class Call:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    write({HEADER_KEY: header(Inner()), "state_dict": {}, "callbacks": Call()}, tmp_path / "net.ckpt")
    with pytest.raises(InputError, match="not a checkpoint"):
        load_network(tmp_path / "net.ckpt", Inner)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["net.safetensors", "net.ckpt"])
def test_a_flipped_bit_is_refused_or_changes_no_weight(tmp_path, name):
    network, path = Inner(16).half().float(), tmp_path / name
    state = {f"network.{key}": tensor for key, tensor in network.own_tensors().items()}
    if name.endswith("ckpt"):
        torch.save({HEADER_KEY: header(network), "state_dict": state}, path)
    else:
        save_network(network, path)
    whole, wanted = path.read_bytes(), load_network(path, Inner).own_tensors()

    @settings(max_examples=200)
    @given(st.sampled_from(range(len(whole))), st.integers(0, 7))
    def check(place, bit):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
        try:
            loaded = load_network(path, Inner).own_tensors()
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            assert all(torch.equal(loaded[key], wanted[key]) for key in wanted)

    check()


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.safetensors")), ids=lambda path: path.stem)
def test_shipped_weights_are_read_whole_and_refused_with_a_flipped_bit(tmp_path, monkeypatch, path):
    assert read_checkpoint(path.stem).tensors
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    (tmp_path / path.name).write_bytes(content)
    monkeypatch.setattr(checkpoint, "SHIPPED", tmp_path)
    with pytest.raises(InputError, match=f"{path.name}: damaged: its hash is not the one in SHA256SUMS"):
        read_checkpoint(path.stem)


def test_an_unknown_name_lists_the_shipped_weights():
    with pytest.raises(InputError, match=r"boltvs: no such checkpoint.*boltvos"):
        load_network("boltvs", Network)


def test_a_folder_named_like_shipped_weights_does_not_hide_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_network(Inner(), tmp_path / "boltvos/weights.safetensors")
    for name, folder in (("boltvos", SHIPPED), ("./boltvos", tmp_path / "boltvos")):
        weights = resolve_tracker("boltvos", [f"detector.weights={name}"])["detector"]["init_args"]["weights"]
        assert find_weights(weights).parent == folder


@pytest.mark.slow
def test_a_new_process_loads_a_file_without_lightning(tmp_path, monkeypatch):
    save_network(Outer(Inner()), tmp_path / "net.safetensors")
    monkeypatch.setenv(MODULES_VARIABLE, __name__)
    code = (
        "import sys; from lightning_vos.networks.checkpoint import *; load_network(sys.argv[1], Network);"
        "assert 'pytorch_lightning' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "net.safetensors"], cwd=Path(__file__).parents[2], check=True
    )
