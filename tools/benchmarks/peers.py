"""Times tenon beside PyTorch and NumPy in one process, and prints a Markdown table.

The contenders take turns, each allocates its output, and each one's best time counts. tenon's
result is checked first.
"""

import argparse
import ctypes
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

import tenon

Call = Callable[[], Any]
Shape = tuple[int, ...]


@dataclass
class Case:
    name: str
    ours: Call
    peers: dict[str, Call]
    expected: Any


def random(shape: Shape, dtype: str) -> torch.Tensor:
    if "float" in dtype:
        return torch.randn(shape).to(getattr(torch, dtype))
    return torch.randint(0, 256, shape, dtype=getattr(torch, dtype))


def describe(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')} {'x'.join(map(str, tensor.shape))}"


def pooling(shape: Shape, dtype: str, window: tuple[int, int, int], last: bool = False) -> Case:
    x = random(shape, dtype)
    x = x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x
    op = f"max_pool{len(shape) - 2}d"
    attributes = dict(zip(("kernel_size", "stride", "padding"), window, strict=True))
    peer = partial(getattr(torch.nn.functional, op), x, **attributes)
    name = f"{op} {describe(x)}{' channels-last' * last}, k{window[0]} s{window[1]} p{window[2]}"
    ours = partial(getattr(tenon, op), tenon.from_dlpack(x), **attributes)
    return Case(name, ours, {"PyTorch": peer}, peer())


def histogram(size: int, dtype: str, bins: int, low: int, high: int) -> Case:
    x = random((size,), dtype)
    values = (x.float() if dtype == "bfloat16" else x).numpy()
    count = partial(np.histogram, values, bins, (low, high) if low != high else None)
    peers: dict[str, Call] = {} if dtype == "bfloat16" else {"NumPy": count}
    peers["PyTorch"] = (
        partial(torch.histc, x, bins, low, high) if "float" in dtype else partial(torch.bincount, x)
    )
    name = f"histogram {describe(x)}, {bins} bins{', automatic range' * (low == high)}"
    ours = partial(tenon.histogram, tenon.from_dlpack(x), bins=bins, min=low, max=high)
    # Left to find a float32 range itself, NumPy also works out the edges in float32.
    bounds = (low, high) if low != high else (values.min().item(), values.max().item())
    return Case(name, ours, peers, torch.from_numpy(np.histogram(values, bins, bounds)[0]))


def binary(op: str, x: torch.Tensor, y: torch.Tensor, note: str = "") -> Case:
    peers: dict[str, Call] = {"PyTorch": partial(getattr(torch, op), x, y)}
    if torch.bfloat16 not in (x.dtype, y.dtype):
        peers["NumPy"] = partial(getattr(np, op), x.numpy(), y.numpy())
    ours = partial(getattr(tenon, op), tenon.from_dlpack(x), tenon.from_dlpack(y))
    return Case(f"{op} {describe(x)}, {describe(y)}{note}", ours, peers, peers["PyTorch"]())


def cases() -> Iterator[Case]:
    for dtype in ("float32", "float16", "bfloat16"):
        yield pooling((1, 56, 264, 264), dtype, (3, 1, 0))
    yield pooling((1, 56, 264, 264), "float32", (3, 1, 0), last=True)
    yield pooling((8, 64, 112, 112), "float32", (3, 2, 1))
    yield pooling((8, 64, 112, 112), "float32", (3, 2, 1), last=True)
    yield pooling((4, 3, 480, 640), "float32", (2, 2, 0), last=True)
    yield pooling((32, 512, 7, 7), "float32", (7, 7, 0))
    yield pooling((8, 256, 20, 20), "float32", (13, 1, 6))
    yield pooling((16, 64, 4096), "float32", (3, 2, 0))
    yield pooling((4, 19, 10, 16, 16), "float32", (3, 1, 0))

    large = 1 << 23
    for dtype in ("float32", "float64", "bfloat16"):
        yield histogram(large, dtype, 100, -4, 4)
    yield histogram(large, "float32", 2048, 0, 0)
    yield histogram(large, "uint8", 256, 0, 256)
    yield histogram(large, "int64", 256, 0, 256)
    yield histogram(1000, "float32", 10, -4, 4)

    for op, dtype in [
        ("add", "float32"),
        ("add", "float16"),
        ("add", "bfloat16"),
        ("less", "float32"),
    ]:
        yield binary(op, random((large,), dtype), random((large,), dtype))
    for shapes in [
        ((32, 64, 56, 56), (64, 1, 1)),
        ((1080, 1920, 3), (3,)),
        ((2048, 1), (2048,)),
        ((4096,), (4096,)),
        ((1,), (1,)),
    ]:
        yield binary("add", *(random(shape, "float32") for shape in shapes))
    yield binary("multiply", random((2048, 4096), "bfloat16"), random((4096,), "float32"))
    square = random((2000, 2000), "float32")
    yield binary("add", square, square.clone().T, " transposed")


def best_seconds(calls: dict[str, Call], rounds: int) -> dict[str, float]:
    best = dict.fromkeys(calls, math.inf)
    for name, call in list(calls.items()) * rounds:
        began = time.perf_counter()
        while (start := time.perf_counter()) - began < 0.05:
            call()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def keep_freed_memory() -> None:
    """Without this, every large output is mapped anew and page faults are what gets timed."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(most_mappings, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--only", default="", help="the cases whose name holds this text")
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    tenon.set_num_threads(options.threads)

    print("| case | tenon, ms | PyTorch, ms | NumPy, ms | speed over the best |")
    print("|---|--:|--:|--:|--:|")
    for case in cases():
        if options.only not in case.name:
            continue
        torch.testing.assert_close(torch.from_dlpack(case.ours()), case.expected, rtol=0, atol=0)
        best = best_seconds({**case.peers, "tenon": case.ours}, options.rounds)
        times = [
            f"{best[name] * 1e3:.3g}" if name in best else ""
            for name in ("tenon", "PyTorch", "NumPy")
        ]
        ratio = min(best[name] for name in case.peers) / best["tenon"]
        print(f"| {case.name} | {' | '.join(times)} | {ratio:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
