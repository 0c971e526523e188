"""Parts of a network, seeded from the generator of one fit."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from torch import Tensor, nn

from asdkit._training._inputs import check_device, check_number

# From this many multiplications on, oneDNN repays its set-up. It is up to twice as
# fast as torch's default, MKL, which leaves AVX-512 unused on AMD processors.
_LARGE_PRODUCT = 2**22

# Processors with bfloat16 instructions are twice as fast again, once a product has
# enough rows to repay converting the weights. Older torch cannot tell which they are.
_CAPABILITIES: Any = getattr(torch.cpu, "get_capabilities", dict)()
_FAST_BFLOAT16 = _CAPABILITIES.get("avx512_bf16") or _CAPABILITIES.get("amx_bf16")
_BFLOAT16_ROWS = 64


def make_rng(random_state: Any) -> np.random.Generator:
    """Return the generator of one fit from a scikit-learn ``random_state``."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def as_tensor(values: ArrayLike, device: str = "cpu") -> Tensor:
    """Return a float32 tensor, which shares the array's memory where it can."""
    check_device(device)
    return torch.from_numpy(np.require(values, np.float32, ["C", "W", "E"])).to(device)


def glorot(rng: np.random.Generator, *shape: int) -> nn.Parameter:
    """Draw Glorot-uniform weights whose last two axes are the two layers."""
    bound = (6 / (shape[-2] + shape[-1])) ** 0.5
    return nn.Parameter(
        as_tensor((2 * rng.random(shape, dtype=np.float32) - 1) * bound)
    )


def zeros(*shape: int) -> nn.Parameter:
    """Return biases that start at zero."""
    return nn.Parameter(torch.zeros(shape, dtype=torch.float32))


def linear(inputs: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return ``inputs @ weights.T + bias`` for matrices, by the faster CPU library."""
    if inputs.dtype == torch.bfloat16:
        product = nn.functional.linear(inputs, weights.bfloat16()).float()
        return product if bias is None else product + bias
    return nn.functional.linear(pack(inputs, len(weights)), weights, bias).to_dense()


def coarsen(inputs: Tensor, n_outputs: int) -> Tensor:
    """Like `pack`, but round to bfloat16 where that makes `linear` faster.

    The error, under 1%, is nothing beside dropout's. Weights stay in float32.
    """
    is_large = inputs.numel() * n_outputs >= _LARGE_PRODUCT
    if _FAST_BFLOAT16 and inputs.is_cpu and is_large and len(inputs) >= _BFLOAT16_ROWS:
        return inputs.bfloat16()
    return pack(inputs, n_outputs)


def pack(inputs: Tensor, n_outputs: int) -> Tensor:
    """Return the inputs of `linear` in the faster library's layout, ready for reuse."""
    is_large = inputs.numel() * n_outputs >= _LARGE_PRODUCT
    if is_large and inputs.is_cpu and torch.backends.mkldnn.is_available():
        return inputs if inputs.is_mkldnn else inputs.to_mkldnn()
    return inputs


class Dropout(nn.Module):
    """Inverted dropout that draws from the fit's own generator."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        check_number(rate, "dropout", below=1)
        self.rate = rate
        self.rng = rng

    def forward(self, values: Tensor) -> Tensor:
        """Zero a share ``rate`` of the values while training, and rescale the rest."""
        if not self.training or self.rate == 0:
            return values
        # Four decisions from each raw 64-bit draw: far faster than torch's dropout.
        size = values.numel()
        draws = self.rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
        mask = (draws >= int(self.rate * 2**16)) * np.float32(1 / (1 - self.rate))
        return values * torch.from_numpy(mask).to(values.device).view(values.shape)
