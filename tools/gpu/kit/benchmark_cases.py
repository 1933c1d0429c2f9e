"""What the benchmark times. To add an op, yield a Case from one of the functions in FAMILIES."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch

import tenon

from .results import Target

Shape = tuple[int, ...]
FLOATS = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class Input:
    """A random tensor. `layout` is "channels-last", "transposed", or empty for contiguous."""

    dtype: str
    shape: Shape
    layout: str = ""

    def __str__(self) -> str:
        return f"{self.dtype} {'x'.join(map(str, self.shape))} {self.layout}".rstrip()

    def make(self, target: Target) -> torch.Tensor:
        dtype = getattr(torch, self.dtype)
        if dtype.is_floating_point:
            x = torch.randn(self.shape, dtype=dtype, device=target.torch_device)
        else:
            top = min(torch.iinfo(dtype).max, 1000)
            x = torch.randint(1, top + 1, self.shape, dtype=dtype, device=target.torch_device)
        if self.layout == "channels-last":
            return x.movedim(1, -1).contiguous().movedim(-1, 1)
        return x.mT.contiguous().mT if self.layout == "transposed" else x


@dataclass(frozen=True)
class Case:
    family: str  # Which speed target it counts towards; see report.py.
    op: str
    inputs: list[Input]
    peer: Callable[..., Any]  # PyTorch's way, from the same inputs.
    attributes: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    is_inexact: bool = False  # As a sum is. Otherwise the two results must be equal.
    out: Input | None = None
    # The right result, where it is not the peer's.
    expected: Callable[..., Any] | None = None
    # These two are not timed: they turn `inputs` into the op's, and each of those into the peer's.
    prepare: Callable[..., tuple[torch.Tensor, ...]] = lambda *inputs: inputs
    for_peer: Callable[[torch.Tensor], torch.Tensor] = lambda x: x
    bytes_read: Callable[..., int] = lambda *inputs: sum(x.nbytes for x in inputs)

    @property
    def name(self) -> str:
        return f"{self.op} " + ", ".join(filter(None, [*map(str, self.inputs), self.note]))


@dataclass(frozen=True)
class Large:
    """Makes Inputs whose first dim brings them to about `elements` elements."""

    elements: int

    def __call__(self, dtype: str, rest: Shape = (), layout: str = "") -> Input:
        return Input(dtype, (max(1, self.elements // math.prod(rest)), *rest), layout)


def elementwise(large: Large) -> Iterator[Case]:
    def binary(op: str, x: Input, y: Input | None = None, family: str = "elementwise") -> Case:
        return Case(family, op, [x, y or x], getattr(torch, op))

    yield from (binary("add", large(dtype)) for dtype in FLOATS)
    yield from (binary("add", Input("float32", (size,)), family="small") for size in (4096, 1))
    for layout in ("", "channels-last"):
        yield binary("add", large("float32", (64, 56, 56), layout), Input("float32", (64, 1, 1)))
    yield binary("multiply", large("float32", (1920, 3)), Input("float32", (3,)))
    yield binary("multiply", large("bfloat16", (4096,)), Input("float32", (4096,)))
    rows = large("float32", (4096,))
    yield binary("divide", rows, Input("float32", (rows.shape[0], 1)))
    yield binary("maximum", large("float16"))
    yield binary("less", large("float32"))
    yield binary("floor_divide", large("int32"))
    yield binary("add", rows, replace(rows, layout="transposed"), family="transpose")
    for op, dtype in [("relu", "float16"), ("exp", "float32"), ("gelu", "bfloat16")]:
        peer = getattr(torch.nn.functional, op, None) or getattr(torch, op)
        yield Case("elementwise", op, [large(dtype)], peer, is_inexact=op != "relu")


def movement(large: Large) -> Iterator[Case]:
    for source, to in [("float32", "bfloat16"), ("float16", "float32"), ("uint8", "float32")]:
        peer = partial(torch.Tensor.to, dtype=getattr(torch, to))
        yield Case("elementwise", "cast", [large(source)], peer, {"dtype": to}, f"to {to}")
    for x, layout in [
        (large("float32", (8192,), "transposed"), ""),
        (large("float16", (8192,), "transposed"), ""),
        (large("float32", (64, 56, 56), "channels-last"), ""),
        (large("float16", (64, 56, 56)), "channels-last"),
    ]:
        note, out = f"to {layout or 'contiguous'}", replace(x, layout=layout)
        yield Case("transpose", "copy", [x], lambda x, out: out.copy_(x), note=note, out=out)


def indexing(large: Large) -> Iterator[Case]:
    x = large("float32", (1024,))
    peer = partial(torch.take_along_dim, dim=1)
    yield Case("indexing", "take_along_axis", [x, replace(x, dtype="int64")], peer, {"axis": 1})


def layers(large: Large) -> Iterator[Case]:
    def layer_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.layer_norm(x, weight.shape, weight)

    layer = partial(Case, "layers", is_inexact=True)
    for dtype in ("float32", "bfloat16"):
        x = large(dtype, (1024,))
        yield layer("mean", [x], partial(torch.mean, dim=1), {"axes": 1})
        yield layer("softmax", [x], partial(torch.softmax, dim=1))
        yield layer("layer_norm", [x, Input(dtype, (1024,))], layer_norm)


def histogram(x: Input, bins: int, low: int, high: int, weight: Input | None = None) -> Case:
    attributes: dict[str, Any] = {"bins": bins, "min": low, "max": high}

    def peer(x: torch.Tensor, weight: torch.Tensor | None = None) -> torch.Tensor:
        if not x.is_floating_point():
            return torch.bincount(x, weight, minlength=bins)
        # It bins no bfloat16 on a GPU, so the cast is part of its time.
        return torch.histc(x.float() if x.dtype == torch.bfloat16 else x, bins, low, high)

    # PyTorch rounds its edges differently, so the host's counts are the ones to match.
    def expected(*inputs: torch.Tensor) -> object:
        return tenon.histogram(*(x.cpu() for x in inputs), **attributes)

    inputs = [x, weight] if weight else [x]
    case = Case("histogram", "histogram", inputs, peer, attributes, f"{bins} bins")
    case = replace(case, expected=expected, is_inexact=weight is not None)
    if low != high:
        return case
    return replace(case, note=f"{case.note}, automatic range", bytes_read=lambda x: 2 * x.nbytes)


def histograms(large: Large) -> Iterator[Case]:
    yield histogram(large("float32"), 100, -4, 4)
    yield histogram(large("float32"), 2048, 0, 0)
    crowded = histogram(large("float32"), 2048, 0, 6)
    yield replace(crowded, note=f"{crowded.note}, half zeros", prepare=lambda x: (x.relu(),))
    yield histogram(large("float64"), 100, -4, 4)
    yield histogram(large("bfloat16"), 256, -4, 4)
    yield histogram(large("int64"), 1024, 0, 1024)
    yield histogram(large("uint8"), 256, 0, 256)
    # On a GPU, PyTorch weighs only integers.
    yield histogram(large("int64"), 1024, 0, 1024, weight=large("float32"))
    yield histogram(large("uint8"), 256, 0, 256, weight=large("float32"))


def pool(op: str, x: Input, note: str, **attributes: object) -> Case:
    peer = partial(getattr(torch.nn.functional, op), **attributes)

    def expected(x: torch.Tensor) -> object:
        result = peer(x.float())
        values, *indices = result if isinstance(result, tuple) else [result]
        return (values.to(x.dtype), *indices)

    case = Case("pooling", op, [x], peer, attributes, note, "avg" in op, expected=expected)
    # PyTorch pools no integers on a GPU, so it gets them as float16.
    return replace(case, for_peer=lambda x: x if x.is_floating_point() else x.half())


def window_pool(op: str, x: Input, kernel: int, stride: int, padding: int) -> Case:
    """`op` has {} for the rank."""
    rank = len(x.shape) - 2
    window = {
        "kernel_size": [kernel] * rank,
        "stride": [stride] * rank,
        "padding": [padding] * rank,
    }
    return pool(op.format(f"{rank}d"), x, f"k{kernel} s{stride} p{padding}", **window)


def backward_of(forward: Case) -> Case:
    """`forward` is a max pool with indices."""
    aten = getattr(torch.ops.aten, f"{forward.op}_backward")
    window = [*forward.attributes.values(), [1] * len(forward.attributes["stride"]), False]

    def prepare(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        values, indices = forward.peer(x)
        return torch.randn_like(values), x, indices

    def peer(grad: torch.Tensor, x: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        return aten(grad, x, *window, indices)

    return replace(
        forward,
        op=forward.op.replace("with_indices", "backward"),
        peer=peer,
        is_inexact=True,
        expected=lambda grad, x, indices: peer(grad.float(), x.float(), indices).to(x.dtype),
        prepare=prepare,
        for_peer=lambda x: x,
        bytes_read=lambda grad, x, indices: grad.nbytes + indices.nbytes,
    )


def common_pooling(large: Large) -> Iterator[Case]:
    for layout in ("", "channels-last"):
        for op, dtype, rest, window in [
            ("max_pool{}", "float32", (64, 112, 112), (3, 2, 1)),
            ("max_pool{}", "float32", (128, 56, 56), (2, 2, 0)),
            ("max_pool{}", "float32", (256, 20, 20), (13, 1, 6)),
            ("max_pool{}", "uint8", (64, 112, 112), (3, 2, 1)),
            ("avg_pool{}", "float32", (192, 35, 35), (3, 1, 1)),
            ("avg_pool{}", "bfloat16", (128, 56, 56), (2, 2, 0)),
        ]:
            yield window_pool(op, large(dtype, rest, layout), *window)
        for op, dtype, rest in [
            ("adaptive_avg_pool2d", "float32", (2048, 7, 7)),
            ("adaptive_avg_pool2d", "float16", (96, 112, 112)),
            ("adaptive_max_pool2d", "float32", (256, 56, 56)),
        ]:
            yield pool(op, large(dtype, rest, layout), "global", output_size=1)
    yield window_pool("max_pool{}", large("float32", (64, 4096)), 3, 2, 0)


def overlapping_maxima(large: Large) -> Iterator[Case]:
    for layout in ("", "channels-last"):
        for rest, dtypes in [
            ((56, 264, 264), FLOATS),
            ((16, 200, 200), ("float16",)),
            ((32, 100, 100), ("float32", "bfloat16")),
            ((19, 10, 16, 16), FLOATS),
        ]:
            for x in (large(dtype, rest, layout) for dtype in dtypes):
                indexed = window_pool("max_pool{}_with_indices", x, 3, 1, 0)
                yield from (window_pool("max_pool{}", x, 3, 1, 0), indexed, backward_of(indexed))


# The longest list is last, so that a deadline leaves figures for each of the others.
FAMILIES = [elementwise, movement, indexing, layers, histograms, common_pooling, overlapping_maxima]


def all_cases(elements: int) -> list[Case]:
    return list(itertools.chain.from_iterable(family(Large(elements)) for family in FAMILIES))
