"""A Tensor's repr. It needs no NumPy, and reads only the values that it shows."""

import math

from tenon._tenon import Tensor

# As in NumPy, a larger tensor shows only the ends of each axis.
_MOST_ELEMENTS = 1000
_EDGE = 3
_PREFIX = "tenon.Tensor("
# Enough to tell most neighbouring values apart, and too few to show 0.1's binary error.
_DIGITS = {"float16": 4, "bfloat16": 3, "float32": 7}


def _number(value: float, dtype: str) -> str:
    return repr(float(f"{value:.{_DIGITS[dtype]}g}") if dtype in _DIGITS else value)


def _items(tensor: Tensor, is_abridged: bool, indent: int) -> list[str]:
    """The text of each item along the first axis."""
    if is_abridged and len(tensor) > 2 * _EDGE:
        first, last = (_items(end, True, indent) for end in (tensor[:_EDGE], tensor[-_EDGE:]))
        return [*first, "...", *last]
    if len(tensor.shape) == 1:
        return [_number(value, tensor.dtype) for value in tensor.tolist()]
    return [_values(item, is_abridged, indent) for item in tensor]


def _values(tensor: Tensor, is_abridged: bool, indent: int) -> str:
    rank = len(tensor.shape)
    if rank == 0:
        return _number(tensor.item(), tensor.dtype)
    separator = ", " if rank == 1 else "," + "\n" * min(rank - 1, 2) + " " * (indent + 1)
    return f"[{separator.join(_items(tensor, is_abridged, indent + 1))}]"


def describe(tensor: Tensor) -> str:
    count = math.prod(tensor.shape)
    is_symbolic = tensor.device.startswith("symbolic:")
    is_abridged = count > _MOST_ELEMENTS or is_symbolic
    if is_symbolic:
        parts = ["..."]
    else:
        parts = [_values(tensor, is_abridged, len(_PREFIX)) if count else "[]"]
    if is_abridged or not count:
        parts.append(f"shape={tensor.shape}")
    parts.append(f"dtype={tensor.dtype!r}")
    if tensor.device != "cpu":
        parts.append(f"device={tensor.device!r}")
    return f"{_PREFIX}{', '.join(parts)})"
