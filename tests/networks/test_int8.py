import pytest
import torch
from torch import nn

from lightning_vos.networks.int8 import Int8Linear, quantized
from lightning_vos.networks.products import Affinities, Projections
from lightning_vos.networks.runtime import Runtime


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(64, 48), nn.Linear(48, 32)

    def forward(self, rows):
        return (self.second(self.first(rows)),)


@pytest.fixture
def problem():
    """One channel is 50 times as wide as the rest, and far from zero, as some of SAM 2.1's are."""
    torch.manual_seed(0)
    module, rows = Pair().requires_grad_(False), torch.randn(3, 1, 500, 64)
    rows[..., 0] = 50 * rows[..., 0] + 300
    module.first.weight[:, 0] /= 50
    return module, rows


def error(found, expected):
    return float((found - expected).std() / expected.std())


def test_an_outlying_channel_does_not_drown_the_others(problem):
    module, (first, second, unseen) = problem
    rounded = quantized(module, [[first], [second]], lambda name: True)
    step = (unseen.max() - unseen.min()) / 255
    assert error(module((unseen / step).round() * step)[0], module(unseen)[0]) > 0.3
    assert 0 < error(rounded(unseen)[0], module(unseen)[0]) < 0.04


def test_only_the_wanted_layers_of_a_copy_are_replaced(problem):
    module, rows = problem
    rounded = quantized(module, [[rows[0]]], lambda name: name == "second")
    assert [type(each) for each in (rounded.first, rounded.second, module.second)] == [nn.Linear, Int8Linear, nn.Linear]


class Parts(nn.Module):
    def __init__(self):
        super().__init__()
        self.whole = nn.Linear(64, 48)
        self.parts = Projections(self.whole.weight, self.whole.bias, 3)

    def forward(self, rows):
        return (torch.cat(self.parts(rows), dim=-1),)


def test_projections_are_a_linear_layer_in_parts_also_when_rounded(problem):
    _, (first, _, unseen) = problem
    module = Parts().requires_grad_(False)
    torch.testing.assert_close(module(unseen)[0], module.whole(unseen), atol=1e-4, rtol=1e-4)
    whole = quantized(nn.Sequential(module.whole), [[first]], lambda name: True)
    rounded = quantized(module, [[first]], lambda name: True)
    torch.testing.assert_close(rounded(unseen)[0], whole(unseen), atol=1e-3, rtol=1e-3)
    assert error(rounded(unseen)[0], module.whole(unseen)) > 1e-4


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.affinities = Affinities()

    def forward(self, rows):
        return (self.affinities(rows / rows.abs().amax(dim=1) / 8, rows).softmax(dim=-1),)


def test_rounded_attention_has_the_same_weights_though_the_keys_are_far_from_zero():
    first, second, unseen = torch.randn(3, 1, 500, 64, generator=torch.Generator().manual_seed(0))
    first, second, unseen = (rows + 100 * torch.eye(64)[0] for rows in (first, second, unseen))
    rounded = quantized(Attention(), [[first], [second]], lambda name: True)
    assert 0 < error(rounded(unseen)[0], Attention()(unseen)[0]) < 0.04


@pytest.mark.skipif(not Runtime("cpu").gains_by_int8, reason="needs OpenVINO, and a CPU with VNNI")
@pytest.mark.parametrize("kind", [Pair, Attention, Parts])
def test_openvino_computes_what_pytorch_does(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTNING_VOS_CACHE", str(tmp_path))
    torch.manual_seed(0)
    first, second, unseen = torch.randn(3, 1, 500, 64)
    rounded = quantized(kind().requires_grad_(False), [[first], [second]], lambda name: True)
    graph = Runtime("cpu", "openvino", "float32").compile("pair", lambda: rounded, [first], "key")
    assert error(graph(unseen)[0], rounded(unseen)[0]) < 0.005
