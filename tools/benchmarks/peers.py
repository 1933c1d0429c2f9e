"""Times tenon beside its peers in one process, and prints Markdown tables.

The contenders take turns, each allocates its output, and each one's best time counts. tenon's
result is checked first. ONNX Runtime takes part where it and onnx are installed.
"""

import argparse

import torch
from cases import PEERS, TABLES, Case
from chart import speedup_chart
from timing import DOCS, best_seconds, folded, keep_freed_memory, rewrite_section, shown_ratio

import tenon


def measure(case: Case, rounds: int) -> tuple[str, float]:
    """The case's row, and tenon's speed over its best peer's."""
    result = case.ours()
    got = torch.from_dlpack(result[-1] if isinstance(result, tuple) else result)
    torch.testing.assert_close(got, case.expected, **({"rtol": 0, "atol": 0} if case.exact else {}))
    best = best_seconds({**case.peers, "tenon": case.ours}, rounds)
    times = [f"{best[name] * 1e3:.3g}" if name in best else "" for name in ("tenon", *PEERS)]
    ratio = min(best[name] for name in case.peers) / best["tenon"]
    return f"| {case.name} | {' | '.join(times)} | {shown_ratio(ratio)} |", ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="the tables whose title holds this text")
    choice.add_argument(
        "--write", action="store_true", help="rewrite the manual's tables and chart"
    )
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    tenon.set_num_threads(options.threads)

    lines: list[str] = []
    ratios: dict[str, list[float]] = {}
    for title, cases in TABLES.items():
        if options.only.lower() not in title.lower():
            continue
        columns = " | ".join(("tenon", *PEERS))
        header = f"| case | {columns} | ratio |\n|---|{'--:|' * (len(PEERS) + 2)}"
        print(f"\n{title}\n\n{header}")
        table = [header]
        for case in cases():
            row, ratio = measure(case, options.rounds)
            print(row, flush=True)
            table.append(row)
            ratios.setdefault(title, []).append(ratio)
        lines += folded(title, table)
    if options.write:
        rewrite_section("measured", lines)
        (DOCS / "performance.svg").write_text(speedup_chart(ratios))


if __name__ == "__main__":
    main()
