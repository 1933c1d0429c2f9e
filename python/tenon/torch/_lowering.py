"""One node of an ATen graph as a call in tenon's ATen dialect."""

import functools
import operator
from collections.abc import Callable

import torch
from torch.fx import Node

import tenon
from tenon import _tenon
from tenon.torch._tensors import Value

_ATEN = torch.ops.aten

# What the graph asks of a tensor's shape.
_SIZE_QUERIES: dict[object, Callable[..., int]] = {
    _ATEN.sym_size.int: lambda x, dim: x.shape[dim],
    _ATEN.sym_numel.default: lambda x: functools.reduce(operator.mul, x.shape, 1),
}


@functools.cache
def _mapping_of(target: object) -> tuple[list[str], bool] | None:
    is_aten = isinstance(target, torch._ops.OpOverload) and target.namespace == "aten"
    if target is torch.ops.prims.convert_element_type.default:  # Some decompositions leave it.
        return ["a"], False
    return _tenon.describe_mapping("aten", str(target)) if is_aten else None


def is_mapped(target: object) -> bool:
    return _mapping_of(target) is not None


def is_own_op(target: object) -> bool:
    """Whether it is one of `torch.ops.tenon`."""
    return getattr(target, "namespace", None) == "tenon"


def is_free(node: Node) -> bool:
    """Whether it only views a tensor or works out a size, so that either side can repeat it."""
    target = node.target
    if node.op != "call_function":
        return False
    if target is operator.getitem:
        return is_free(node.args[0])
    if not isinstance(target, torch._ops.OperatorBase):
        return isinstance(
            node.meta.get("val"), torch.SymInt | torch.SymFloat | torch.SymBool | int | float
        )
    is_view = getattr(target, "is_view", False) or target is _ATEN._unsafe_view.default
    return target in _SIZE_QUERIES or (is_view and is_mapped(target))


def used_outputs(node: Node) -> int:
    """How many of its outputs must be computed: up to the last that the graph reads."""
    if not isinstance(node.meta.get("val"), tuple | list):
        return 1
    return 1 + max(
        (user.args[1] for user in node.users if user.target is operator.getitem), default=0
    )


def call(node: Node, args: Value, kwargs: Value) -> Value:
    """Makes the node's call on tenon's tensors."""
    target = node.target
    if is_own_op(target):
        name = target.overloadpacket.__name__
        op = name if name in tenon.ops() else name.replace("__", "::")
        return getattr(tenon, op)(*args, **kwargs)
    mapping = _mapping_of(target)
    if mapping is None:
        return _SIZE_QUERIES.get(target, target)(*args, **kwargs)
    if target.namespace == "prims":
        return tenon.cast(args[0], dtype=args[1])
    input_names, is_variadic = mapping
    attributes = (
        dict(zip((each.name for each in target._schema.arguments), args, strict=False)) | kwargs
    )
    inputs = [attributes.pop(name, None) for name in input_names]
    if inputs and isinstance(inputs[-1], list | tuple):
        inputs += inputs.pop()
    outputs = tenon.call_as(
        "aten", str(target), inputs, attributes, None if is_variadic else used_outputs(node)
    )
    return outputs if isinstance(node.meta.get("val"), tuple | list) else outputs[0]
