"""The output shapes of reductions, norms, products and indexing, in terms of symbolic sizes.

Infermeta has checked the call, but gives no more than "unknown" for such a size.
"""

from collections.abc import Callable, Sequence

import torch

from tenon.torch._tensors import Value

Rule = Callable[[Sequence[Value], dict[str, Value]], Sequence[Value]]


def _reduced(shape: Sequence[Value], axes: Sequence[int], keepdims: bool) -> list[Value]:
    gone = {axis % max(len(shape), 1) for axis in axes} or set(range(len(shape)))
    return [
        1 if dim in gone else size for dim, size in enumerate(shape) if keepdims or dim not in gone
    ]


def _matmul(inputs: Sequence[Value], _attributes: dict[str, Value]) -> list[Value]:
    x, y = (each.shape for each in inputs)
    return [*torch.broadcast_shapes(x[:-2], y[:-2]), *x[-2:-1], *(y[-1:] if len(y) > 1 else ())]


def _attention(inputs: Sequence[Value], _attributes: dict[str, Value]) -> list[Value]:
    batch = torch.broadcast_shapes(*(each.shape[:-2] for each in inputs if each is not None))
    return [*batch, inputs[0].shape[-2], inputs[2].shape[-1]]


def _take(inputs: Sequence[Value], attributes: dict[str, Value]) -> list[Value]:
    x, indices = (each.shape for each in inputs)
    axis = attributes.get("axis", 0) % len(x)
    return [*x[:axis], *indices, *x[axis + 1 :]]


def _take_along_axis(inputs: Sequence[Value], attributes: dict[str, Value]) -> Sequence[Value]:
    x = _reduced(inputs[0].shape, [attributes.get("axis", 0)], keepdims=True)
    return [*torch.broadcast_shapes(x, inputs[1].shape)]


def _pad(inputs: Sequence[Value], attributes: dict[str, Value]) -> list[Value]:
    shape, padding = [*inputs[0].shape], attributes["padding"]
    count = len(padding) // 2
    for i in range(count):
        shape[i - count] += padding[i] + padding[count + i]
    return shape


LAYER_SHAPES: dict[str, Rule] = {
    **dict.fromkeys(
        [
            "cumsum",
            "softmax",
            "log_softmax",
            "layer_norm",
            "rms_norm",
            "batch_norm",
            "tril",
            "triu",
            "quantize",
            "dequantize",
        ],
        lambda inputs, _: inputs[0].shape,
    ),
    **dict.fromkeys(
        ["sum", "mean", "amax", "amin", "any", "all", "var"],
        lambda inputs, given: _reduced(
            inputs[0].shape, given.get("axes", ()), given.get("keepdims", False)
        ),
    ),
    **dict.fromkeys(
        ["argmax", "argmin"],
        lambda inputs, given: _reduced(
            inputs[0].shape, [given.get("axis", -1)], given.get("keepdims", False)
        ),
    ),
    "matmul": _matmul,
    "attention": _attention,
    "take": _take,
    "take_along_axis": _take_along_axis,
    "pad": _pad,
}
