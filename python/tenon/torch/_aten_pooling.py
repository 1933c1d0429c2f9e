"""ATen's pooling ops on tenon's kernels.

Mostly the ops below autograd are replaced, so PyTorch's own derivatives still apply. Its 1-d ops
are made of the 2-d ones, but for `max_pool1d` without a gradient.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch.autograd.forward_ad import unpack_dual

from tenon.torch import _pooling_plans as plans
from tenon.torch._dispatcher import Override
from tenon.torch._pooling_plans import Meta, Plan
from tenon.torch._tensors import Value, is_plain, lent

# One of `plans`' functions, given its rank.
Planner = Callable[..., Plan | None]


# A model repeats a few calls, and planning one takes longer than running a small one.
@functools.lru_cache(maxsize=4096)
def _cached_plan(planner: Planner, meta: Value, *arguments: Value) -> Plan | None:
    return planner(Meta(*meta), *arguments)


def _plan(planner: Planner, x: torch.Tensor, arguments: Sequence[Value]) -> Plan | None:
    if not is_plain(x):
        return None
    hashable = [tuple(value) if type(value) is list else value for value in arguments]
    return _cached_plan(planner, (x.shape, x.stride(), x.dtype), *hashable)


def _run(plan: Plan, *inputs: torch.Tensor) -> Value:
    values = inputs[0].new_empty_strided(plan.shape, plan.strides)
    # A capsule would not tell tenon of PyTorch's current stream.
    lend = torch.Tensor.detach if values.is_cuda else lent
    if not plan.has_indices:
        plan.op(*map(lend, inputs), **plan.attributes, out=lend(values))
        return values
    indices = values.new_empty_strided(plan.shape, plan.strides, dtype=torch.int64)
    plan.op(*map(lend, inputs), **plan.attributes, out=(lend(values), lend(indices)))
    return values, indices


def _forward(planner: Planner, x: torch.Tensor, *arguments: Value) -> Value:
    plan = _plan(planner, x, arguments)
    return None if plan is None else _run(plan, x)


def _backward(planner: Planner, inputs: Sequence[torch.Tensor], *arguments: Value) -> Value:
    """`inputs` is the output's gradient, the input and any indices."""
    plan = _plan(planner, inputs[1], arguments) if all(map(is_plain, inputs)) else None
    return None if plan is None else _run(plan, *inputs)


def _max_backward(planner: Planner, grad: Value, x: Value, *window_and_indices: Value) -> Value:
    *window, indices = window_and_indices
    return _backward(planner, (grad, x, indices), *window)


def _average_backward(planner: Planner, grad: Value, x: Value, *window: Value) -> Value:
    return _backward(planner, (grad, x), *window)


def _adaptive_backward(planner: Planner, *inputs: torch.Tensor) -> Value:
    return _backward(planner, inputs, inputs[0].shape)


def _needs_gradient(x: torch.Tensor) -> bool:
    return bool(x.requires_grad and torch.is_grad_enabled())


def _has_tangent(x: torch.Tensor) -> bool:
    return unpack_dual(x).tangent is not None


def _max_without_indices(planner: Planner, x: torch.Tensor, *window: Value) -> Value:
    if not is_plain(x) or _needs_gradient(x) or _has_tangent(x):
        return None
    return _forward(planner, x, *window)


class _GlobalAverage(torch.autograd.Function):  # type: ignore[misc]
    """Like the `mean` that PyTorch uses here, it saves no `x` and has a contiguous gradient."""

    @staticmethod
    def forward(ctx: Value, x: torch.Tensor, plan: Plan, rank: int) -> torch.Tensor:
        ctx.rank, ctx.shape = rank, x.shape
        return _run(plan, x)

    @staticmethod
    def backward(ctx: Value, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        spread = getattr(torch.ops.aten, f"_adaptive_avg_pool{ctx.rank}d_backward").default
        return spread(grad, grad.new_empty(ctx.shape)), None, None


def _global_average(planner: Planner, x: torch.Tensor, output_size: list[int]) -> Value:
    """PyTorch turns an output size of 1 into a `mean`, which never reaches a pooling kernel."""
    plan = _plan(planner, x, [output_size])
    if plan is None or _has_tangent(x):
        return None
    return _GlobalAverage.apply(x, plan, len(output_size)) if _needs_gradient(x) else _run(plan, x)


def _overrides(rank: int) -> Iterator[Override]:
    def override(
        name: str, run: Callable[..., Value], planner: Planner, is_composite: bool = False
    ) -> Override:
        return Override(name.format(rank), partial(run, partial(planner, rank)), is_composite)

    yield override("max_pool{}d", _max_without_indices, plans.max_pool, is_composite=True)
    if rank == 1:
        return
    yield override("max_pool{}d_with_indices", _forward, plans.max_pool_with_indices)
    yield override("max_pool{}d_with_indices_backward", _max_backward, plans.max_pool_backward)
    yield override("avg_pool{}d", _forward, plans.avg_pool)
    yield override("avg_pool{}d_backward", _average_backward, plans.avg_pool_backward)
    yield override(
        "adaptive_avg_pool{}d", _global_average, plans.global_avg_pool, is_composite=True
    )
    yield override("_adaptive_avg_pool{}d", _forward, plans.adaptive_avg_pool)
    yield override("adaptive_max_pool{}d", _forward, plans.adaptive_max_pool)
    for prefix, kind in (("_", "avg"), ("", "max")):
        name = f"{prefix}adaptive_{kind}_pool{rank}d_backward"
        yield override(name, _adaptive_backward, partial(plans.adaptive_pool_backward, kind))


OVERRIDES = [override for rank in (1, 2, 3) for override in _overrides(rank)]
CUDA_OVERRIDES = [override for override in OVERRIDES if not override.is_composite]
