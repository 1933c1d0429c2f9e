"""`torch.histc` on tenon's histogram."""

import math

import torch

import tenon
from tenon.torch._dispatcher import Override
from tenon.torch._tensors import Value, is_plain, lent


def _histc(x: torch.Tensor, bins: int = 100, low: Value = 0, high: Value = 0) -> Value:
    # PyTorch counts in x's type, so its half counts stop growing where tenon's would not.
    if not is_plain(x) or x.dtype not in (torch.float32, torch.float64) or x.numel() == 0:
        return None
    if isinstance(low, complex) or isinstance(high, complex):
        return None
    # In finding a range PyTorch refuses NaN and infinities, and tenon would skip them.
    if low == high:
        low, high = (bound.item() for bound in torch.aminmax(x))
    if not low < high or not math.isfinite(high - low) or high - low > torch.finfo(x.dtype).max:
        return None
    counts = tenon.histogram(lent(x), bins=bins, min=low, max=high)
    return torch.from_dlpack(counts).to(x.dtype)


OVERRIDES = [Override("histc", _histc)]
