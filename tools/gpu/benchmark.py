"""Times the gpu backend beside PyTorch's CUDA kernels and a device copy, as a Markdown table.

Each result is checked first. The contenders take turns, each allocates its output, and each one's
best time counts. The exit status is 1 if a result is wrong or a target is missed.
"""

import argparse
import math
import statistics
import sys
import time
import traceback
from dataclasses import dataclass
from functools import partial

import torch
from benchmark_cases import Call, Case, Cases

LEAST_MEAN_SPEEDUP = 1.5
LEAST_SHARE_OF_COPY = 0.9


@dataclass
class Result:
    case: str
    kind: str
    speedup: float
    share_of_copy: float


def seconds_per_call(call: Call, count: int, device: str) -> float:
    wait = torch.get_device_module(device).synchronize
    wait()
    began = time.perf_counter()
    for _ in range(count):
        call()
    wait()
    return (time.perf_counter() - began) / count


def best_seconds(calls: list[Call], count: int, device: str) -> list[float]:
    rounds = [[seconds_per_call(call, count, device) for call in calls] for _ in range(4)]
    return [min(times) for times in zip(*rounds, strict=True)]


def check(case: Case) -> None:
    results = case.ours()
    tolerance = {} if case.is_sum else {"rtol": 0, "atol": 0}
    for result, expected in zip(
        results if isinstance(results, tuple) else [results], case.expected, strict=True
    ):
        torch.testing.assert_close(torch.from_dlpack(result), expected, **tolerance)


def measure(case: Case, device: str) -> Result:
    check(case)
    source = torch.ones(math.ceil(case.bytes_moved() / 2), dtype=torch.uint8, device=device)
    calls: list[Call] = [case.ours, case.peer, partial(torch.empty_like(source).copy_, source)]
    ours, peer, copy = best_seconds(calls, 1000 if case.kind == "small" else 10, device)
    times = " | ".join(f"{seconds * 1e6:.1f}" for seconds in (ours, peer, copy))
    print(f"| {case.name} | {times} | {peer / ours:.2f}x | {copy / ours:.0%} |", flush=True)
    return Result(case.name, case.kind, peer / ours, copy / ours)


def missed_targets(results: list[Result]) -> list[str]:
    missed = [f"{result.case} is slower than PyTorch" for result in results if result.speedup < 1]
    missed += [
        f"{result.case} is below {LEAST_SHARE_OF_COPY:.0%} of the copy's bandwidth"
        for result in results
        if result.kind == "elementwise" and result.share_of_copy < LEAST_SHARE_OF_COPY
    ]
    for kind in ("pooling", "histogram"):
        if speedups := [result.speedup for result in results if result.kind == kind]:
            mean = statistics.geometric_mean(speedups)
            print(f"\n{kind}: {mean:.2f} times as fast as PyTorch, in the geometric mean")
            if mean < LEAST_MEAN_SPEEDUP:
                missed.append(f"{kind} is less than {LEAST_MEAN_SPEEDUP} times as fast")
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=1 << 27, help="in each large input")
    parser.add_argument("--only", default="", help="the cases whose name holds this text")
    parser.add_argument("--device", default="cuda", help="cpu tries this script out, with no GPU")
    options = parser.parse_args()
    torch.manual_seed(0)
    name = "the CPU" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    print(f"On {name}, beside PyTorch {torch.__version__}:\n")
    print(
        "| case | tenon, µs | PyTorch, µs | copy, µs | speed over PyTorch | of the copy's speed |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    results, failures = [], []
    for make in Cases(options.device, options.elements):
        case = None
        # One bad case must not cost an unattended run its other figures.
        try:
            case = make()
            if options.only in case.name:
                results.append(measure(case, options.device))
        except Exception:
            failures.append(f"{case.name if case else make} failed:\n{traceback.format_exc()}")
    problems = missed_targets(results) + failures
    print("", *problems or ["Every target is met."], sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
