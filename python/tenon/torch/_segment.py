"""Nodes of an ATen graph that run together, as one tenon graph."""

import collections
import dataclasses
import threading
from collections.abc import Callable, Collection, Sequence

import torch
from torch.fx import Node
from torch.fx.node import map_arg

import tenon
from tenon._compile import Compiled
from tenon.torch import _lowering
from tenon.torch._support import example_of
from tenon.torch._tensors import Value, imported
from tenon.torch._weights import Weights

# Modules of one class share a compiled graph, and each has weights of its own.
_MOST_MODULES = 64


@dataclasses.dataclass(frozen=True)
class Options:
    exact: bool = False
    strict: bool = False
    device: str = "cpu"
    autotune: bool = False


def value_of(
    node: Node, values: dict[Node, Value], call: Callable[[Node, Value, Value], Value]
) -> Value:
    """Makes the node's call, and those of the free nodes before it, unless `values` has it."""
    if node not in values:
        args, kwargs = map_arg((node.args, node.kwargs), lambda each: value_of(each, values, call))
        values[node] = call(node, args, kwargs)
    return values[node]


def _dim_order(node: Node) -> list[int]:
    """The order in which PyTorch expects the node's dims to lie, from the outermost."""
    expected = node.meta["val"]
    strides = [example_of(stride) for stride in expected.stride()]
    moving = [dim for dim, size in enumerate(expected.shape) if example_of(size) != 1]
    in_order = iter(sorted(moving, key=lambda dim: -strides[dim]))
    return [next(in_order) if dim in moving else dim for dim in range(expected.dim())]


class Segment:
    def __init__(
        self,
        nodes: Sequence[Node],
        inputs: Sequence[Node],
        outputs: Sequence[Node],
        weights: Collection[Node],
        options: Options,
    ) -> None:
        self.inputs = inputs
        self._nodes, self._outputs, self._options = nodes, outputs, options
        self._orders = [_dim_order(node) for node in outputs]
        self._inverses = [
            None if order == sorted(order) else [*map(order.index, sorted(order))]
            for order in self._orders
        ]
        self._weights = [node for node in inputs if node in weights]
        self._lock = threading.Lock()
        # By the first weight's address.
        self._compiled: collections.OrderedDict[int, tuple[Weights, Compiled, list[Node]]] = (
            collections.OrderedDict()
        )
        self._just_changed: set[Node] = set()

    def run(self, values: dict[Node, Value]) -> None:
        """Reads its inputs from `values`, and adds its outputs."""
        with self._lock:
            compiled, others = self._compiled_for(values)
        arguments = [values[node] for node in others]
        results = compiled(*[imported(x) if isinstance(x, torch.Tensor) else x for x in arguments])
        for node, result, inverse in zip(self._outputs, results, self._inverses, strict=True):
            tensor = torch.from_dlpack(result).contiguous()
            values[node] = tensor if inverse is None else tensor.permute(inverse).detach()

    def _compiled_for(self, values: dict[Node, Value]) -> tuple[Compiled, list[Node]]:
        tensors = [values[node] for node in self._weights]
        key = tensors[0].data_ptr() if tensors else 0
        changed: set[Node] = set()
        if key in self._compiled:
            self._compiled.move_to_end(key)
            weights, compiled, others = self._compiled[key]
            changed = {self._weights[i] for i in weights.changed_among(tensors)}
            if not changed:
                self._just_changed = changed
                return compiled, others
        # What changes at every call, as a running mean does, is better read than prepared anew.
        if restless := changed & self._just_changed:
            self._weights = [node for node in self._weights if node not in restless]
            self._compiled.clear()
            self._just_changed = set()
            return self._compiled_for(values)
        self._just_changed = changed
        weights = Weights(tensors)
        others = [node for node in self.inputs if node not in self._weights]
        compiled = self._compile(dict(zip(self._weights, weights.constants, strict=True)), others)
        self._compiled[key] = weights, compiled, others
        if len(self._compiled) > _MOST_MODULES:
            self._compiled.popitem(last=False)
        return compiled, others

    def _compile(self, constants: dict[Node, tenon.Tensor], others: list[Node]) -> Compiled:
        def function(*arguments: Value) -> list[tenon.Tensor]:
            values = constants | dict(zip(others, arguments, strict=True))
            for node in self._nodes:
                value_of(node, values, _lowering.call)
            # Each result is contiguous in the order that PyTorch expects.
            return [
                values[node].permute(order)
                for node, order in zip(self._outputs, self._orders, strict=True)
            ]

        options = self._options
        return Compiled(
            function,
            exact=options.exact,
            autotune=options.autotune,
            device=options.device,
            host_threads=torch.get_num_threads,
        )
