"""What benchmark.py times. Each case's first dim grows until its input has `elements` elements."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

import tenon

Call = Callable[[], Any]
Shape = tuple[int, ...]


@dataclass
class Case:
    name: str
    kind: str  # Which target it counts towards.
    ours: Call
    peer: Call
    expected: list[torch.Tensor]
    bytes_read: int
    is_sum: bool = False

    def bytes_moved(self) -> int:
        return self.bytes_read + sum(int(tensor.nbytes) for tensor in self.expected)


def bound(op: str, *inputs: torch.Tensor, **attributes: object) -> Call:
    return partial(getattr(tenon, op), *map(tenon.from_dlpack, inputs), **attributes)


def describe(x: torch.Tensor) -> str:
    layout = "" if x.is_contiguous() else " channels-last"
    return f"{str(x.dtype).removeprefix('torch.')} {'x'.join(map(str, x.shape))}{layout}"


@dataclass
class Cases:
    device: str
    elements: int

    def grown(self, shape: Shape) -> Shape:
        return (max(1, self.elements // math.prod(shape[1:])), *shape[1:])

    def random(self, shape: Shape, dtype: str, last: bool = False) -> torch.Tensor:
        kind = getattr(torch, dtype)
        if kind.is_floating_point:
            x = torch.randn(shape, dtype=kind, device=self.device)
        else:
            top = min(torch.iinfo(kind).max, 1000)
            x = torch.randint(1, top + 1, shape, dtype=kind, device=self.device)
        return x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x

    def pool(self, op: str, shape: Shape, dtype: str, last: bool, window: Shape) -> Case:
        """`op` has {} for the rank, and `window` is the kernel size, stride and padding."""
        x = self.random(self.grown(shape), dtype, last)
        rank = x.dim() - 2
        op = op.format(f"{rank}d")
        lists = [[value] * rank for value in window]
        attributes = dict(zip(("kernel_size", "stride", "padding"), lists, strict=True))
        name = f"{op} {describe(x)}, k{window[0]} s{window[1]} p{window[2]}"
        forward = getattr(torch.nn.functional, op.replace("_backward", "_with_indices"))
        # PyTorch pools no integers on a GPU, so it gets them as float16.
        theirs = x if x.is_floating_point() else x.half()
        if not op.endswith("backward"):
            result = forward(theirs.float(), **attributes)
            values, *indices = result if isinstance(result, tuple) else [result]
            peer = partial(forward, theirs, **attributes)
            expected = [values.to(x.dtype), *indices]
            ours = bound(op, x, **attributes)
            return Case(name, "pooling", ours, peer, expected, x.nbytes, "avg" in op)
        values, places = forward(x, **attributes)
        grad = torch.randn_like(values)
        backward = getattr(torch.ops.aten, f"max_pool{rank}d_with_indices_backward")
        rest = (*lists, [1] * rank, False, places)
        expected = [backward(grad.float(), x.float(), *rest).to(x.dtype)]
        ours, peer = bound(op, grad, x, places, **attributes), partial(backward, grad, x, *rest)
        return Case(name, "pooling", ours, peer, expected, grad.nbytes + places.nbytes, True)

    def histogram(self, dtype: str, bins: int, low: int, high: int, relu: bool = False) -> Case:
        x = self.random((self.elements,), dtype)
        x = x.relu() if relu else x
        attributes = {"bins": bins, "min": low, "max": high}
        name = f"histogram {describe(x)}, {bins} bins{', automatic range' * (low == high)}"

        def peer() -> torch.Tensor:
            if not x.is_floating_point():
                return torch.bincount(x, minlength=bins)
            # It bins no bfloat16 on a GPU, so the cast is part of its time.
            return torch.histc(x.float() if dtype == "bfloat16" else x, bins, low, high)

        # PyTorch rounds its edges differently, so the host's counts are the ones to match.
        expected = torch.from_dlpack(tenon.histogram(x.cpu(), **attributes)).to(self.device)
        ours = bound("histogram", x, **attributes)
        read = x.nbytes * (2 if low == high else 1)
        return Case(name + ", half zeros" * relu, "histogram", ours, peer, [expected], read)

    def binary(
        self, op: str, dtype: str, shape: Shape, other: Shape = (), **options: str | bool
    ) -> Case:
        """`other` is y's shape, if not x's; a first size of -1 in it follows x's."""
        is_small = bool(options.get("small"))
        shape = shape if is_small else self.grown(shape)
        other = tuple(shape[0] if size < 0 else size for size in other) or shape
        x = self.random(shape, dtype, bool(options.get("last")))
        y = self.random(other, str(options.get("other_dtype", dtype)))
        peer = partial(getattr(torch, op), x, y)
        name, kind = f"{op} {describe(x)}, {describe(y)}", "small" if is_small else "elementwise"
        return Case(name, kind, bound(op, x, y), peer, [peer()], x.nbytes + y.nbytes)

    def __iter__(self) -> Iterator[Callable[[], Case]]:
        floats = ("float32", "float16", "bfloat16")
        passes = ("max_pool{}", "max_pool{}_with_indices", "max_pool{}_backward")
        for last in (False, True):
            for shape, dtypes in [
                ((1, 56, 264, 264), floats),
                ((1, 16, 200, 200), ("float16",)),
                ((1, 32, 100, 100), ("float32", "bfloat16")),
                ((1, 19, 10, 16, 16), floats),
            ]:
                for dtype in dtypes:
                    yield from (
                        partial(self.pool, op, shape, dtype, last, (3, 1, 0)) for op in passes
                    )
            for op, shape, dtype, window in [
                ("max_pool{}", (1, 64, 112, 112), "float32", (3, 2, 1)),
                ("max_pool{}", (1, 128, 56, 56), "float32", (2, 2, 0)),
                ("max_pool{}", (1, 256, 20, 20), "float32", (13, 1, 6)),
                ("max_pool{}", (1, 64, 112, 112), "uint8", (3, 2, 1)),
                ("avg_pool{}", (1, 192, 35, 35), "float32", (3, 1, 1)),
                ("avg_pool{}", (1, 128, 56, 56), "bfloat16", (2, 2, 0)),
            ]:
                yield partial(self.pool, op, shape, dtype, last, window)
        yield partial(self.pool, "max_pool{}", (1, 64, 4096), "float32", False, (3, 2, 0))

        yield partial(self.histogram, "float32", 100, -4, 4)
        yield partial(self.histogram, "float32", 2048, 0, 0)
        yield partial(self.histogram, "float32", 2048, 0, 6, relu=True)
        yield partial(self.histogram, "float64", 100, -4, 4)
        yield partial(self.histogram, "bfloat16", 256, -4, 4)
        yield partial(self.histogram, "int64", 1024, 0, 1024)
        yield partial(self.histogram, "uint8", 256, 0, 256)

        yield from (partial(self.binary, "add", dtype, (1,)) for dtype in floats)
        yield partial(self.binary, "add", "float32", (4096,), small=True)
        yield partial(self.binary, "add", "float32", (1,), small=True)
        yield partial(self.binary, "add", "float32", (1, 64, 56, 56), (64, 1, 1))
        yield partial(self.binary, "add", "float32", (1, 64, 56, 56), (1, 64, 1, 1), last=True)
        yield partial(self.binary, "multiply", "float32", (1, 1920, 3), (3,))
        yield partial(
            self.binary, "multiply", "bfloat16", (1, 4096), (4096,), other_dtype="float32"
        )
        yield partial(self.binary, "divide", "float32", (1, 4096), (-1, 1))
        yield partial(self.binary, "maximum", "float16", (1,))
        yield partial(self.binary, "less", "float32", (1,))
        yield partial(self.binary, "floor_divide", "int32", (1,))
