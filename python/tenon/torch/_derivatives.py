"""Autograd for `torch.ops.tenon.*`. Each formula is differentiable in turn."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

import torch

from tenon.torch._outputs import pooling_parts
from tenon.torch._tensors import Value


@dataclasses.dataclass(frozen=True)
class _Call:
    """What a backward pass knows of the forward one."""

    # The inputs and then the outputs, with None for each tensor that was not saved.
    values: list[Value]
    shapes: list[Value]
    attributes: dict[str, Value]


@dataclasses.dataclass(frozen=True)
class _Derivative:
    # For each input, its gradient from the output's. Autograd sums away what was broadcast.
    formulas: Sequence[Callable[[torch.Tensor, _Call], Value] | None]
    # The positions in `_Call.values` that the formulas read.
    saves: Sequence[int] = ()


def _op(name: str) -> Value:
    return getattr(torch.ops.tenon, name)


def _as_tensor(value: Value, dtype: torch.dtype, device: torch.device) -> Value:
    if isinstance(value, torch.Tensor):
        return value.to(dtype)
    return None if value is None else torch.scalar_tensor(value, dtype=dtype, device=device)


def _of_operands(*formulas: Callable[..., Value]) -> _Derivative:
    """From formulas that take the gradient and then every operand, as tensors of one type."""

    def apply(formula: Callable[..., Value], grad: torch.Tensor, call: _Call) -> Value:
        # As in the forward pass, halves are computed in float32.
        dtype = torch.promote_types(grad.dtype, torch.float32)
        operands = [_as_tensor(value, dtype, grad.device) for value in call.values[: len(formulas)]]
        return formula(grad.to(dtype), *operands)

    return _Derivative([partial(apply, formula) for formula in formulas], range(len(formulas)))


def _share(grad: Value, own: Value, other: Value, loses: Callable[..., Value]) -> Value:
    """An operand's part of a maximum's or a minimum's gradient. Equal operands get half each."""
    return torch.where(loses(own, other), 0, torch.where(own == other, grad / 2, grad))


def _extreme(loses: Callable[..., Value]) -> _Derivative:
    return _of_operands(
        lambda grad, x, y: _share(grad, x, y, loses), lambda grad, x, y: _share(grad, y, x, loses)
    )


def _clamp_gradient(position: int, grad: Value, x: Value, low: Value, high: Value) -> Value:
    """That of `minimum(maximum(x, low), high)`."""
    raised = x if low is None else x.maximum(low)
    if position == 2:
        return _share(grad, high, raised, torch.gt)
    if high is not None:
        grad = _share(grad, raised, high, torch.gt)
    if position == 1:
        return _share(grad, low, x, torch.lt)
    return grad if low is None else _share(grad, x, low, torch.lt)


def _where_gradient(chosen: bool, grad: torch.Tensor, call: _Call) -> Value:
    condition = torch.as_tensor(call.values[0], device=grad.device)
    return torch.where(condition == chosen, grad, 0)


def _unchanged(grad: torch.Tensor, _: _Call) -> Value:
    return grad


def _zero(grad: torch.Tensor, _: _Call) -> Value:
    return torch.zeros_like(grad)


def _scaled(sign: int, grad: torch.Tensor, call: _Call) -> Value:
    factor = sign * call.attributes["alpha"]
    return grad if factor == 1 else grad * factor


_ELEMENTWISE = {
    "add": _Derivative([_unchanged, partial(_scaled, 1)]),
    "subtract": _Derivative([_unchanged, partial(_scaled, -1)]),
    "multiply": _of_operands(lambda grad, x, y: grad * y, lambda grad, x, y: grad * x),
    "divide": _of_operands(lambda grad, x, y: grad / y, lambda grad, x, y: -grad * (x / y / y)),
    "floor_divide": _Derivative([_zero, _zero]),
    "trunc_divide": _Derivative([_zero, _zero]),
    "remainder": _of_operands(
        lambda grad, x, y: grad, lambda grad, x, y: -grad * _op("floor_divide")(x, y)
    ),
    "fmod": _of_operands(
        lambda grad, x, y: grad, lambda grad, x, y: -grad * _op("trunc_divide")(x, y)
    ),
    "pow": _of_operands(
        lambda grad, x, y: torch.where(y == 0, 0, grad * y * x ** (y - 1)),
        lambda grad, x, y: grad * torch.where((x == 0) & (y >= 0), 0, x**y * x.log()),
    ),
    "atan2": _of_operands(
        lambda grad, x, y: grad * y / (x * x + y * y),
        lambda grad, x, y: -grad * x / (x * x + y * y),
    ),
    "hypot": _of_operands(
        lambda grad, x, y: grad * x / x.hypot(y), lambda grad, x, y: grad * y / x.hypot(y)
    ),
    "copysign": _of_operands(
        lambda grad, x, y: torch.where(y.signbit(), -grad, grad) * x.sign(),
        lambda grad, x, y: torch.zeros_like(grad),
    ),
    "maximum": _extreme(torch.lt),
    "minimum": _extreme(torch.gt),
    "fmax": _extreme(lambda own, other: (own < other) | own.isnan()),
    "fmin": _extreme(lambda own, other: (own > other) | own.isnan()),
    "clamp": _of_operands(*(partial(_clamp_gradient, position) for position in range(3))),
    "where": _Derivative(
        [None, partial(_where_gradient, True), partial(_where_gradient, False)], saves=[0]
    ),
    "cast": _Derivative([_unchanged]),
    "copy": _Derivative([_unchanged]),
}


def _pooling(adaptive: bool, kind: str, rank: int, suffix: str) -> _Derivative:
    forward = f"{'adaptive_' if adaptive else ''}{kind}_pool{rank}d"

    def spread(grad: torch.Tensor, call: _Call) -> Value:
        x, *outputs = call.values
        indices = outputs[1:]
        return _op(f"{forward}_backward")(
            grad, x, *indices, **({} if adaptive else call.attributes)
        )

    def collect(grad: torch.Tensor, call: _Call) -> Value:
        """A backward op is linear in its `grad`, and this is its transpose."""
        pooled = call.shapes[0]
        attributes = {"output_size": pooled[-rank:]} if adaptive else call.attributes
        if kind == "avg":
            return _op(forward)(grad, **attributes)
        _, x, indices, _ = call.values
        if indices is None:
            _, indices = _op(f"{forward}_with_indices")(x.detach(), **attributes)
        return grad.flatten(-rank).gather(-1, indices.flatten(-rank)).reshape(pooled)

    if suffix == "_backward":
        return _Derivative([collect, _zero, None], saves=[1, 2] if kind == "max" else [])
    return _Derivative([spread], saves=[0, 2])


def _remember(
    saves: Sequence[int],
    ctx: Value,
    inputs: Sequence[Value],
    output: Value,
    keyword_only_inputs: dict[str, Value] | None = None,
) -> None:
    values = [*inputs, *(output if isinstance(output, tuple) else [output])]
    tensors = {at: value for at, value in enumerate(values) if isinstance(value, torch.Tensor)}
    ctx.save_for_backward(*(tensors.get(at) if at in saves else None for at in range(len(values))))
    ctx.scalars = [None if at in tensors else value for at, value in enumerate(values)]
    ctx.shapes = [tensors[at].shape if at in tensors else None for at in range(len(values))]
    ctx.attributes = keyword_only_inputs or {}


def _backward(op: str, derivative: _Derivative | None, ctx: Value, *grads: Value) -> Value:
    if derivative is None:
        raise NotImplementedError(f"tenon::{op} has no derivative; detach its inputs")
    pairs = zip(ctx.saved_tensors, ctx.scalars, strict=True)
    values = [scalar if tensor is None else tensor for tensor, scalar in pairs]
    call = _Call(values, ctx.shapes, ctx.attributes)
    return tuple(
        formula(grads[0], call) if is_needed and formula is not None else None
        for is_needed, formula in zip(ctx.needs_input_grad, derivative.formulas, strict=False)
    )


def register_derivative(op: str, overload: str, library: torch.library.Library) -> None:
    parts = pooling_parts(op)
    derivative = _ELEMENTWISE.get(op) if parts is None else _pooling(*parts)
    torch.library.register_autograd(
        overload,
        partial(_backward, op, derivative),
        setup_context=partial(_remember, derivative.saves if derivative else ()),
        lib=library,
    )
