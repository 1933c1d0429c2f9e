"""ATen's pooling ops on tenon's kernels.

Mostly the ops below autograd are replaced, so PyTorch's own derivatives still apply. Its 1-d ops
are made of the 2-d ones, but for `max_pool1d` without a gradient.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch.autograd.forward_ad import unpack_dual

import tenon
from tenon.torch._dispatcher import Override
from tenon.torch._tensors import (
    FLOATS,
    HALVES,
    Lent,
    Value,
    dense_strides,
    is_plain,
    suggests_channels_last,
)

Sizes = Sequence[int]
Attributes = dict[str, Value]


def _looks_channels_last(x: torch.Tensor) -> bool:
    return suggests_channels_last(x.shape, x.stride())


def _takes(rank: int, x: torch.Tensor) -> bool:
    if not is_plain(x) or x.dtype not in FLOATS or x.numel() == 0:
        return False
    # PyTorch mistakes the memory format of some unbatched volumes, and then refuses them.
    return x.dim() == rank + 2 or (x.dim() == rank + 1 and not _looks_channels_last(x))


def _needs_gradient(x: torch.Tensor) -> bool:
    return bool(x.requires_grad and torch.is_grad_enabled())


def _has_tangent(x: torch.Tensor) -> bool:
    return unpack_dual(x).tangent is not None


def _new(x: torch.Tensor, shape: tuple[int, ...], channels_last: bool) -> torch.Tensor:
    return x.new_empty_strided(shape, dense_strides(shape, channels_last))


def _pool(op: str, x: torch.Tensor, attributes: Attributes, channels_last: bool) -> Value:
    inferred = tenon.infer(op, (x.shape, "float32"), **attributes)
    values = _new(x, inferred[0][0], channels_last)
    if len(inferred) == 1:
        getattr(tenon, op)(Lent(x), **attributes, out=Lent(values))
        return values
    indices = values.new_empty_strided(values.shape, values.stride(), dtype=torch.int64)
    getattr(tenon, op)(Lent(x), **attributes, out=(Lent(values), Lent(indices)))
    return values, indices


def _unpool(
    op: str, inputs: Sequence[torch.Tensor], attributes: Attributes, channels_last: bool
) -> torch.Tensor | None:
    """The gradient of `x`, where `inputs` is `grad`, `x` and any indices."""
    if not all(map(is_plain, inputs)):
        return None
    grad_x = _new(inputs[1], inputs[1].shape, channels_last)
    getattr(tenon, op)(*map(Lent, inputs), **attributes, out=Lent(grad_x))
    return grad_x


def _window(
    rank: int,
    kernel_size: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    dilation: Sizes = (1,),
    ceil_mode: bool = False,
) -> Attributes | None:
    """None for a window that PyTorch refuses, some of which tenon would take."""
    for sizes in (kernel_size, stride or kernel_size, padding, dilation):
        if len(sizes) not in (1, rank) or max(sizes) >= 2**31:
            return None
    for axis in range(rank):
        if 2 * padding[axis % len(padding)] > kernel_size[axis % len(kernel_size)]:
            return None
    return {
        "kernel_size": kernel_size,
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "ceil_mode": ceil_mode,
    }


def _sums_in_half(rank: int, x: torch.Tensor, window: Attributes) -> bool:
    """Where windows overlap, PyTorch rounds a half gradient after each term, and tenon once."""
    if x.dtype not in HALVES:
        return False
    kernel, dilation = window["kernel_size"], window["dilation"]
    stride = window["stride"] or kernel
    return any(
        (kernel[axis % len(kernel)] - 1) * dilation[axis % len(dilation)]
        >= stride[axis % len(stride)]
        for axis in range(rank)
    )


def _max_pool(op: str, rank: int, x: torch.Tensor, *arguments: Value) -> Value:
    window = _window(rank, *arguments)
    if window is None or not _takes(rank, x):
        return None
    return _pool(op, x, window, _looks_channels_last(x))


def _max_pool_without_indices(rank: int, x: torch.Tensor, *arguments: Value) -> Value:
    if not is_plain(x) or _needs_gradient(x) or _has_tangent(x):
        return None
    return _max_pool(f"max_pool{rank}d", rank, x, *arguments)


def _max_pool_backward(rank: int, grad: torch.Tensor, x: torch.Tensor, *arguments: Value) -> Value:
    *geometry, indices = arguments
    window = _window(rank, *geometry)
    if window is None or not _takes(rank, x) or _sums_in_half(rank, x, window):
        return None
    return _unpool(f"max_pool{rank}d_backward", (grad, x, indices), window, _looks_channels_last(x))


def _average_window(
    rank: int,
    x: torch.Tensor,
    kernel_size: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Attributes | None:
    window = _window(rank, kernel_size, stride, padding, ceil_mode=ceil_mode)
    if window is None or not _takes(rank, x):
        return None
    # In 3-d PyTorch has no half kernel, and refuses an input that is smaller than the window.
    if rank == 3 and (
        x.dtype in HALVES
        or any(x.shape[axis] < kernel_size[axis % len(kernel_size)] for axis in (-3, -2, -1))
    ):
        return None
    return window | {"count_include_pad": count_include_pad, "divisor_override": divisor_override}


def _keeps_channels_last(rank: int, x: torch.Tensor) -> bool:
    """In 3-d, PyTorch's averages and adaptive pools give contiguous results from any input."""
    return rank == 2 and _looks_channels_last(x)


def _avg_pool(rank: int, x: torch.Tensor, *arguments: Value) -> Value:
    window = _average_window(rank, x, *arguments)
    if window is None:
        return None
    return _pool(f"avg_pool{rank}d", x, window, _keeps_channels_last(rank, x))


def _avg_pool_backward(rank: int, grad: torch.Tensor, x: torch.Tensor, *arguments: Value) -> Value:
    window = _average_window(rank, x, *arguments)
    if window is None or _sums_in_half(rank, x, window):
        return None
    return _unpool(f"avg_pool{rank}d_backward", (grad, x), window, _keeps_channels_last(rank, x))


def _adaptive_pool(rank: int, averages: bool, x: torch.Tensor, output_size: Sizes) -> Value:
    if len(output_size) != rank or not _takes(rank, x):
        return None
    if averages and rank == 3 and x.dtype in HALVES:
        return None  # PyTorch sums these in the half type.
    op = f"adaptive_avg_pool{rank}d" if averages else f"adaptive_max_pool{rank}d_with_indices"
    return _pool(op, x, {"output_size": output_size}, _keeps_channels_last(rank, x))


def _adaptive_pool_backward(
    rank: int, averages: bool, grad: torch.Tensor, x: torch.Tensor, *indices: torch.Tensor
) -> Value:
    if not _takes(rank, x) or grad.dim() != x.dim() or grad.numel() == 0:
        return None
    if x.dtype in HALVES and any(x.shape[axis] % grad.shape[axis] for axis in range(-rank, 0)):
        return None  # The windows overlap: see _sums_in_half.
    op = f"adaptive_{'avg' if averages else 'max'}_pool{rank}d_backward"
    return _unpool(op, (grad, x, *indices), {}, _keeps_channels_last(rank, x))


def _global_average(rank: int, x: torch.Tensor) -> torch.Tensor:
    return _pool(f"adaptive_avg_pool{rank}d", x, {"output_size": 1}, _looks_channels_last(x))


class _GlobalAverage(torch.autograd.Function):  # type: ignore[misc]
    """Like the `mean` that PyTorch uses here, it saves no `x` and has a contiguous gradient."""

    @staticmethod
    def forward(ctx: Value, rank: int, x: torch.Tensor) -> torch.Tensor:
        ctx.rank, ctx.shape = rank, x.shape
        return _global_average(rank, x)

    @staticmethod
    def backward(ctx: Value, grad: torch.Tensor) -> tuple[None, torch.Tensor]:
        spread = getattr(torch.ops.aten, f"_adaptive_avg_pool{ctx.rank}d_backward").default
        return None, spread(grad, grad.new_empty(ctx.shape))


def _adaptive_avg_pool_to_one(rank: int, x: torch.Tensor, output_size: Sizes) -> Value:
    """PyTorch turns this size into a `mean`, so it never reaches the pooling kernel."""
    if output_size != [1] * rank or not _takes(rank, x) or _has_tangent(x):
        return None
    return _GlobalAverage.apply(rank, x) if _needs_gradient(x) else _global_average(rank, x)


def _overrides(rank: int) -> list[Override]:
    pool = f"pool{rank}d"
    with_indices = f"max_{pool}_with_indices"
    return [
        Override(with_indices, partial(_max_pool, with_indices, rank)),
        Override(f"{with_indices}_backward", partial(_max_pool_backward, rank)),
        Override(f"avg_{pool}", partial(_avg_pool, rank)),
        Override(f"avg_{pool}_backward", partial(_avg_pool_backward, rank)),
        Override(f"adaptive_max_{pool}", partial(_adaptive_pool, rank, False)),
        Override(f"adaptive_max_{pool}_backward", partial(_adaptive_pool_backward, rank, False)),
        Override(f"_adaptive_avg_{pool}", partial(_adaptive_pool, rank, True)),
        Override(f"_adaptive_avg_{pool}_backward", partial(_adaptive_pool_backward, rank, True)),
        Override(
            f"adaptive_avg_{pool}", partial(_adaptive_avg_pool_to_one, rank), is_composite=True
        ),
    ]


OVERRIDES = [
    *_overrides(2),
    *_overrides(3),
    *(
        Override(f"max_pool{rank}d", partial(_max_pool_without_indices, rank), is_composite=True)
        for rank in (1, 2, 3)
    ),
]
