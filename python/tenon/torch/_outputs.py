"""A custom op's outputs, real or fake, as infermeta describes them."""

import re
from collections.abc import Container, Sequence

import torch

from tenon import _tenon
from tenon.torch._layer_shapes import LAYER_SHAPES
from tenon.torch._tensors import Value, dense_strides, dim_order, grouped

Attributes = dict[str, Value]

_UNKNOWN = -1
_SYMBOLS = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
_POOLING = re.compile(r"(adaptive_)?(max|avg)_pool([123])d(_with_indices|_backward)?")
_HISTOGRAMS = ("histogram", "histogram_edges", "histogram_by_edges", "bincount")
_CONVOLUTIONS = ("conv1d", "conv2d", "conv3d")


def _is_built_in(op: str, names: Container[str]) -> bool:
    return op in names and f"tenon::{op}" not in _tenon.ops()


def pooling_parts(op: str) -> tuple[bool, str, int, str] | None:
    """Whether a pooling op is adaptive, "max" or "avg", its spatial rank, and its suffix."""
    match = _POOLING.fullmatch(op)
    return None if match is None else (bool(match[1]), match[2], int(match[3]), match[4] or "")


def _is_channels_last(value: Value) -> bool:
    if not isinstance(value, torch.Tensor) or value.dim() < 3 or value.is_contiguous():
        return False
    return bool(value.movedim(1, -1).is_contiguous())


def _infer(
    op: str, inputs: Sequence[Value], described: list[object], attributes: Attributes
) -> list[tuple[tuple[int, ...], str, bool]]:
    return _tenon.infer_with_layouts(
        op, grouped(op, described), [*map(_is_channels_last, inputs)], attributes
    )


def new_outputs(op: str, inputs: Sequence[Value], attributes: Attributes) -> Value:
    """A list of uninitialised CPU tensors, or None if a size depends on the data."""
    described = [(x.shape, x.dtype) if isinstance(x, torch.Tensor) else x for x in inputs]
    inferred = _infer(op, inputs, described, attributes)
    if any(_UNKNOWN in shape for shape, *_ in inferred):
        return None
    return [
        torch.empty_strided(
            shape, dense_strides(shape, channels_last), dtype=getattr(torch, dtype), device="cpu"
        )
        for shape, dtype, channels_last in inferred
    ]


def _count_windows(size: Value, axis: int, rank: int, window: Attributes) -> Value:
    def at(sizes: Sequence[int], index: int = axis) -> int:
        return sizes[index % len(sizes)]

    stride = at(window.get("stride") or window["kernel_size"])
    auto_pad = window.get("auto_pad", "explicit")
    if auto_pad.startswith("same"):
        return (size + stride - 1) // stride
    padding = window.get("padding", [0])
    extent = (at(window["kernel_size"]) - 1) * at(window.get("dilation", [1])) + 1
    room = size + at(padding) + at(padding, rank + axis) - extent
    if not window.get("ceil_mode") or auto_pad != "explicit":
        return room // stride + 1
    # The last window is dropped if it starts past the input. Whether it can is known from the
    # attributes alone, so no guard ties the compiled code to this size.
    overhang = at(padding, rank + axis) - extent + stride - 1
    if overhang < 0:
        return (room + stride - 1) // stride + 1
    rounded_up = (room + stride - 1) // stride
    starts_inside = (size + at(padding) - 1) // stride + 1
    return torch.sym_max(rounded_up, torch.sym_min(rounded_up + 1, starts_inside))


def _symbolic_size(op: str, dim: int, inputs: Sequence[Value], attributes: Attributes) -> Value:
    """An output size that infermeta leaves unknown, in terms of the inputs' symbolic ones."""
    x = inputs[0]
    if op == "bincount":
        return torch.library.get_ctx().new_dynamic_size(min=attributes.get("minlength", 0))
    if op in _HISTOGRAMS:
        return x.shape[dim] if dim < attributes.get("batch_dims", 0) else inputs[1].shape[-1] - 1
    if _is_built_in(op, ["concat"]):
        is_joined = dim == attributes.get("axis", 0) % x.dim()
        return sum(part.shape[dim] for part in inputs) if is_joined else x.shape[dim]
    if _is_built_in(op, LAYER_SHAPES):
        return LAYER_SHAPES[op](inputs, attributes)[dim]
    if _is_built_in(op, _CONVOLUTIONS):
        kernel = inputs[1].shape[2:]
        window = {"stride": [1], "kernel_size": kernel} | attributes
        return (
            inputs[dim].shape[0]
            if dim < 2
            else _count_windows(x.shape[dim], dim - 2, len(kernel), window)
        )
    if (parts := pooling_parts(op)) is None:
        shapes = [value.shape for value in inputs if isinstance(value, torch.Tensor)]
        return torch.broadcast_shapes(*shapes)[dim]
    adaptive, _, rank, suffix = parts
    if suffix == "_backward":
        return inputs[1].shape[dim]
    axis = dim - (x.dim() - rank)
    # An adaptive pool's size is unknown only where it keeps the input's.
    if axis < 0 or adaptive:
        return x.shape[dim]
    return _count_windows(x.shape[dim], axis, rank, attributes)


def is_symbolic(value: Value) -> bool:
    sizes = value.shape if isinstance(value, torch.Tensor) else [value]
    return any(type(size) in _SYMBOLS for size in sizes)


def concrete(value: Value) -> Value:
    """Fixes a symbolic number at its present value, behind a guard."""
    return _SYMBOLS[type(value)](value) if type(value) in _SYMBOLS else value


def describe(value: Value, keeps_symbols: bool) -> object:
    if isinstance(value, torch.Tensor):
        if not keeps_symbols:
            return [*map(concrete, value.shape)], value.dtype
        return [size if isinstance(size, int) else _UNKNOWN for size in value.shape], value.dtype
    # Only a scalar's kind decides the outputs. The real kernel checks its value.
    return _SYMBOLS[type(value)](1) if type(value) in _SYMBOLS else value


def fake_outputs(op: str, /, *inputs: Value, **attributes: Value) -> list[torch.Tensor]:
    tensors = [value for value in inputs if isinstance(value, torch.Tensor)]
    if any(tensor.device != tensors[0].device for tensor in tensors):
        devices = " and ".join(sorted({str(tensor.device) for tensor in tensors}))
        raise ValueError(f"{op}: the inputs are on {devices}, but must be on one device")
    # Infermeta says which sizes are unknown, but not what they are. Where that has no rule here,
    # as for a plug-in's op, the sizes are fixed, and what is still unknown depends on the data.
    is_layer = _is_built_in(op, {"concat", *_CONVOLUTIONS, *LAYER_SHAPES})
    has_rule = _tenon.declaration(op)[3] or is_layer or op in _HISTOGRAMS or bool(pooling_parts(op))
    attributes = {name: concrete(value) for name, value in attributes.items()}
    described = [describe(value, keeps_symbols=has_rule) for value in inputs]

    def resolved(dim: int) -> Value:
        if has_rule:
            return _symbolic_size(op, dim, inputs, attributes)
        return torch.library.get_ctx().new_dynamic_size()

    outputs = []
    for known, dtype, channels_last in _infer(op, inputs, described, attributes):
        shape = [resolved(dim) if size == _UNKNOWN else size for dim, size in enumerate(known)]
        order = dim_order(len(shape), channels_last)
        outputs.append(
            torch.empty_permuted(
                shape, order, dtype=getattr(torch, dtype), device=tensors[0].device
            )
        )
    return outputs
