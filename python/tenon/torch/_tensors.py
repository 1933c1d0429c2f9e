"""PyTorch's tensors as tenon's arguments, and the strides that new ones get."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch.utils.dlpack import to_dlpack

from tenon import _tenon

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


def imported(x: torch.Tensor) -> _tenon.Tensor:
    """On the tensor's memory, unless that is misaligned, as a mapped file's may be."""
    x = x.detach()
    return _tenon.as_input(lent(x.clone() if x.data_ptr() % x.itemsize else x))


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


def flattened(inputs: Sequence[Value]) -> list[Value]:
    """Gives each tensor of a list, which is an op's last input, a place of its own."""
    has_list = inputs and isinstance(inputs[-1], list | tuple)
    return [*inputs[:-1], *inputs[-1]] if has_list else [*inputs]


def grouped(op: str, inputs: list[Value]) -> list[Value]:
    """Undoes `flattened`."""
    last = _list_position(op)
    return inputs if last is None else [*inputs[:last], inputs[last:]]


@functools.cache
def _list_position(op: str) -> int | None:
    declared = _tenon.declaration(op)[0]
    return len(declared) - 1 if declared and declared[-1][3] else None


def torch_name(op: str) -> str:
    """PyTorch's names cannot hold a second namespace."""
    return op.replace("::", "__")


def forget_declarations() -> None:
    """A plug-in's op may have taken the name of a built-in one."""
    _list_position.cache_clear()
