"""Matrix products as modules of their own, so that `int8.quantized` can replace them."""

from torch import Tensor, nn
from torch.nn import functional


class Projections(nn.Module):
    """A linear layer whose outputs come as `count` tensors of one width, which saves copying them apart."""

    def __init__(self, weight: Tensor, bias: Tensor, count: int) -> None:
        super().__init__()
        self.weights, self.biases = (
            nn.ParameterList(nn.Parameter(part.detach().clone(), requires_grad=False) for part in whole.chunk(count))
            for whole in (weight, bias)
        )

    def forward(self, inputs: Tensor) -> list[Tensor]:
        return [functional.linear(inputs, *part) for part in zip(self.weights, self.biases, strict=True)]


class Affinities(nn.Module):
    """Scaled queries (B, N, C) and keys (B, M, C), to attention's logits (B, N, M).

    Attention is written out, as OpenVINO would copy the keys to transpose them for `scaled_dot_product_attention`.
    """

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ keys.transpose(1, 2)
