"""PyTorch's tensors as tenon's arguments, and the strides that new ones get."""

import functools
from typing import Any, TypeAlias

import torch
from torch.utils.dlpack import to_dlpack

# Whatever the dispatcher passes or takes back: tensors, numbers, lists of sizes, None.
Value: TypeAlias = Any

FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
HALVES = frozenset({torch.float16, torch.bfloat16})

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def is_plain(value: object) -> bool:
    return type(value) in _PLAIN_TYPES


# A CPU tensor's memory, for one call. `Tensor.__dlpack__` refuses a tensor that requires a
# gradient, and spends microseconds on checks that the dispatcher has already made.
lent = to_dlpack


def dim_order(rank: int, channels_last: bool) -> list[int]:
    """From the outermost dim to the innermost."""
    return [0, *range(2, rank), 1] if channels_last else [*range(rank)]


@functools.lru_cache(maxsize=1024)
def dense_strides(shape: tuple[int, ...], channels_last: bool) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for dim in reversed(dim_order(len(shape), channels_last)):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return tuple(strides)
