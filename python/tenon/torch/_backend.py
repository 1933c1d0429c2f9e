"""`torch.compile(model, backend="tenon")`."""

import collections
import dataclasses
import logging
import operator
from collections.abc import Collection, Iterator, Sequence

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

import tenon
from tenon.torch import _lowering
from tenon.torch._decompositions import decompositions
from tenon.torch._segment import Options, Segment, value_of
from tenon.torch._support import lacking_nodes
from tenon.torch._tensors import Value

_logger = logging.getLogger("tenon.torch")
_logged: set[str] = set()


def _report(lacking: dict[Node, str], strict: bool) -> None:
    # A check of the data is no op of the model's.
    reasons = {
        str(node.target): why for node, why in lacking.items() if node.meta.get("val") is not None
    }
    listed = [f"{op} ({why})" for op, why in reasons.items() if strict or op not in _logged]
    if strict and listed:
        raise NotImplementedError(f"strict is set, and tenon lacks {', '.join(listed)}")
    if listed:
        _logged.update(reasons)
        _logger.warning("these stay with PyTorch, as tenon lacks them: %s", ", ".join(listed))


def _in_pytorch(node: Node, args: Value, kwargs: Value) -> Value:
    return node.target(*args, **kwargs)


class _Program:
    """A graph as stages, of which tenon has the even ones and PyTorch the odd ones."""

    def __init__(self, module: GraphModule, weights: Collection[int], options: Options) -> None:
        self._boxed_call = True  # PyTorch then passes one list, which a call may empty.
        nodes: list[Node] = list(module.graph.nodes)
        self._lacking = lacking_nodes(module.graph, options.device, options.exact)
        _report(self._lacking, options.strict)
        self._placeholders = [node for node in nodes if node.op == "placeholder"]
        self._attributes = {
            node: operator.attrgetter(node.target)(module)
            for node in nodes
            if node.op == "get_attr"
        }
        self._output = nodes[-1]
        self._sources: dict[Node, dict[Node, None]] = {}
        stage_of = self._assign_stages(nodes)
        stages = collections.defaultdict(list)
        for node in nodes:
            if node.op == "call_function" and node in stage_of:
                stages[stage_of[node]].append(node)
        last_stage = dict.fromkeys(stage_of, -1)
        for node, stage in stage_of.items():
            for source in self._sources[node]:
                last_stage[source] = max(last_stage[source], stage)
        constants = {self._placeholders[i] for i in weights} | self._attributes.keys()
        constants = {node for node in constants if isinstance(node.meta.get("val"), torch.Tensor)}
        self._stages: list[tuple[Segment | list[Node], list[Node]]] = []
        for stage, members in sorted(stages.items()):
            inputs = [
                *{
                    source: None
                    for node in members
                    for source in self._sources[node]
                    if stage_of[source] != stage
                }
            ]
            outputs = [node for node in members if last_stage[node] > stage]
            work = members if stage % 2 else Segment(members, inputs, outputs, constants, options)
            self._stages.append((work, [node for node in inputs if last_stage[node] == stage]))

    def _is_free(self, node: Node) -> bool:
        is_part = node.target is operator.getitem
        return _lowering.is_free(node) and (node.args[0] if is_part else node) not in self._lacking

    def _assign_stages(self, nodes: Sequence[Node]) -> dict[Node, int]:
        """Each node goes in the first stage of its side that is not before those of its inputs."""
        stage_of: dict[Node, int] = {}
        last_impure = -1
        for node in nodes:
            self._sources[node] = dict.fromkeys(self._sources_of(node, stage_of))
            if self._is_free(node):
                continue
            stage = max((stage_of[source] for source in self._sources[node]), default=-1)
            if node.op == "output":
                stage = len(nodes) + 1
            elif node.op == "call_function" and node.target is not operator.getitem:
                # Random numbers must be drawn in PyTorch's order.
                is_impure = node.is_impure() or torch.Tag.nondeterministic_seeded in getattr(
                    node.target, "tags", ()
                )
                stage = max(stage, last_impure if is_impure else 0, 0)
                stage += stage % 2 != (node in self._lacking)
                last_impure = stage if is_impure else last_impure
            stage_of[node] = stage
        return stage_of

    def _sources_of(self, node: Node, stage_of: dict[Node, int]) -> Iterator[Node]:
        """What it reads, looking through free nodes."""
        for source in node.all_input_nodes:
            yield from [source] if source in stage_of else self._sources[source]

    def __call__(self, arguments: list[Value]) -> Value:
        values = self._attributes | dict(zip(self._placeholders, arguments, strict=True))
        arguments.clear()
        for work, spent in self._stages:
            if isinstance(work, Segment):
                work.run(values)
            else:
                own = dict(values)
                values |= {node: value_of(node, own, _in_pytorch) for node in work}
            for node in spent:
                del values[node]
        return map_arg(self._output.args[0], lambda node: value_of(node, values, _in_pytorch))


def backend(
    module: GraphModule,
    example_inputs: Sequence[Value],
    *,
    options: dict[str, Value] | None = None,
    mode: str | None = None,
) -> Value:
    known = [field.name for field in dataclasses.fields(Options)]
    if unknown := sorted(set(options or ()) - set(known)):
        raise ValueError(f"tenon has no option {unknown[0]!r}, only {', '.join(known)}")
    usual = Options(autotune=mode is not None and "autotune" in mode)
    chosen = dataclasses.replace(usual, **options or {})
    tenon.synchronize(chosen.device)  # Refuses a device that does not exist.

    def for_training(graph: GraphModule, _inputs: Sequence[Value]) -> _Program:
        return _Program(graph, (), chosen)

    def for_inference(graph: GraphModule, _inputs: Sequence[Value]) -> _Program:
        return _Program(graph, TracingContext.get().fw_metadata.static_input_indices, chosen)

    lower = aot_autograd(
        fw_compiler=for_training,
        bw_compiler=for_training,
        inference_compiler=for_inference,
        decompositions=decompositions(),
    )
    return lower(module, example_inputs)
