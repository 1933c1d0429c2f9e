"""Times tenon against itself: on two threads and one, and at ten times the size."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import torch
from cases import Call, Case, binary, histogram, pooling, random
from timing import best_seconds, folded, keep_freed_memory, rewrite_section

import tenon


def pair(op: str, dtype: str, *shapes: tuple[int, ...]) -> Case:
    return binary(op, *(random(shape, dtype) for shape in shapes))


def compute_bound_cases() -> Iterator[Case]:
    for last in (False, True):
        yield pooling("max", (1, 256, 40, 40), "float32", (13, 1, 6), last)
        yield pooling("max", (1, 64, 112, 112), "float16", (3, 1, 1), last)
        yield pooling("avg", (1, 192, 35, 35), "float32", (3, 1, 1), last)
        yield pooling("indices", (1, 64, 56, 56), "float32", (3, 1, 1), last)
        yield pooling("backward", (1, 64, 56, 56), "float32", (3, 1, 1), last)
    yield pooling("max", (1, 1, 700, 700), "float32", (9, 1, 4))
    yield pooling("max", (4, 19, 10, 16, 16), "float32", (3, 1, 0))
    yield histogram(1 << 20, "float32", 100, -4, 4)
    yield histogram(1 << 20, "uint8", 256, 0, 256)
    yield pair("floor_divide", "int32", (300_000,), (300_000,))


def small_cases() -> Iterator[Case]:
    yield pooling("max", (1, 3, 32, 32), "float32", (2, 2, 0))
    yield histogram(1000, "float32", 10, -4, 4)
    yield pair("add", "float32", (4096,), (4096,))


# Each makes a case that is `n` units large. Both sizes stay in the last-level cache, as otherwise
# the memory is what gets timed.
GROWING: list[Callable[[int], Case]] = [
    lambda n: pooling("max", (n, 16, 56, 56), "float32", (3, 1, 1)),
    lambda n: pooling("max", (1, 1, 200, 300 * n), "float32", (3, 2, 1)),
    lambda n: pooling("max", (1, 1, 100_000), "float32", (31 * n, 1, 0)),
    lambda n: pooling("avg", (1, 32, 40 * n, 40), "float32", (3, 1, 1), True),
    lambda n: pooling("indices", (1, 1, 150 * n, 200), "float32", (3, 1, 1)),
    lambda n: pooling("backward", (1, 1, 150 * n, 200), "float32", (3, 1, 1)),
    lambda n: histogram(100_000 * n, "float32", 100, -4, 4),
    lambda n: histogram(1 << 20, "float32", 10_000 * n, -4, 4),
    lambda n: pair("add", "float32", (70_000 * n,), (70_000 * n,)),
    lambda n: pair("add", "float32", (5000 * n, 4, 3), (5000 * n, 1, 3)),
]


def on_threads(count: int, call: Call) -> None:
    tenon.set_num_threads(count)
    call()


def thread_table(rounds: int) -> Iterator[str]:
    yield "| case | one thread | two | speed-up |\n|---|--:|--:|--:|"
    for cases in (compute_bound_cases(), small_cases()):
        for case in cases:
            calls: dict[str, Call] = {str(n): partial(on_threads, n, case.ours) for n in (1, 2)}
            one, two = best_seconds(calls, rounds).values()
            yield f"| {case.name} | {one * 1e3:.3g} | {two * 1e3:.3g} | {one / two:.2f} |"


def growth_table(rounds: int) -> Iterator[str]:
    tenon.set_num_threads(1)
    yield "| case | time | ten times as large | time | growth |\n|---|--:|---|--:|--:|"
    for make in GROWING:
        small, large = make(1), make(10)
        before, after = best_seconds({"small": small.ours, "large": large.ours}, rounds).values()
        cells = (
            small.name,
            f"{before * 1e3:.3g}",
            large.name.split(" ", 2)[2],
            f"{after * 1e3:.3g}",
        )
        yield f"| {' | '.join(cells)} | {after / before:.1f} |"


def main() -> None:
    tables = {"threads": thread_table, "growth": growth_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--write", action="store_true", help="rewrite the manual's tables")
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for name in [options.only] if options.only else tables:
        lines = list(tables[name](options.rounds))
        print(*lines, "", sep="\n")
        if options.write:
            rewrite_section(name, folded(name.capitalize(), lines))


if __name__ == "__main__":
    main()
