"""Which nodes of an ATen graph tenon can run. Each is tried, on tensors that have no data."""

import operator

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

import tenon
from tenon import _tenon
from tenon.torch import _lowering
from tenon.torch._tensors import Value


def example_of(number: Value) -> Value:
    """A symbolic number's present value, with no guard added. None if the data decides it."""
    return (
        number.node.hint
        if isinstance(number, torch.SymInt | torch.SymFloat | torch.SymBool)
        else number
    )


def _described(tensor: torch.Tensor) -> tuple[tuple[int, ...], str]:
    shape = tuple(map(example_of, tensor.shape))
    if tensor.device.type != "cpu" or tensor.layout != torch.strided:
        raise ValueError("it has a tensor that is not a dense one on the CPU")
    if None in shape:
        raise ValueError("a size depends on the data")
    return shape, str(tensor.dtype).removeprefix("torch.")


def _try(node: Node, seed: tenon.Tensor) -> None:
    def stand_in(source: Node) -> Value:
        value = source.meta.get("val")
        if isinstance(value, torch.Tensor):
            shape, dtype = _described(value)
            return tenon.cast(
                tenon.call_as("aten", "expand", [seed], {"size": shape})[0], dtype=dtype
            )
        # Only the kind of a number that the data decides is known.
        return (
            {torch.SymFloat: 1.0, torch.SymInt: 1}.get(type(value))
            if example_of(value) is None
            else example_of(value)
        )

    if not _lowering.is_mapped(node.target) and not _lowering.is_own_op(node.target):
        raise ValueError("it has no mapping")
    results = _lowering.call(node, *map_arg((node.args, node.kwargs), stand_in))
    expected = node.meta["val"]
    if not isinstance(expected, tuple | list):
        results, expected = [results], [expected]
    for index in {user.args[1] for user in node.users if user.target is operator.getitem} or {0}:
        found = tuple(results[index].shape), str(results[index].dtype)
        if found != _described(expected[index]):
            raise ValueError(f"it gives {found}, and PyTorch {_described(expected[index])}")


def lacking_nodes(graph: Graph, device: str, exact: bool) -> dict[Node, str]:
    """The calls that tenon cannot make on `device`, each with the reason."""
    reasons: dict[Node, str] = {}

    def try_each(symbols: list[tenon.Tensor]) -> list[tenon.Tensor]:
        for node in graph.nodes:
            is_call = node.op == "call_function" and node.target is not operator.getitem
            if not is_call or (_lowering.is_free(node) and not _lowering.is_mapped(node.target)):
                continue
            try:
                _try(node, symbols[0])
            except (ValueError, TypeError, NotImplementedError, RuntimeError) as error:
                reasons[node] = str(error)
        return []

    inputs = _tenon.GraphInputs([tenon.full(shape=[], value=0, dtype="uint8")], 0)
    inputs.trace(try_each, _tenon.GraphStore(), device, exact, False)
    return reasons
