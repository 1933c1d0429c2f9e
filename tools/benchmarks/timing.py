"""How the benchmarks take a time, and put their tables in the manual."""

import ctypes
import math
import time
from pathlib import Path

from cases import Call

DOCS = Path(__file__).resolve().parents[2] / "docs"


def best_seconds(calls: dict[str, Call], rounds: int) -> dict[str, float]:
    best = dict.fromkeys(calls, math.inf)
    for name, call in list(calls.items()) * rounds:
        began = time.perf_counter()
        while (start := time.perf_counter()) - began < 0.03:
            call()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def keep_freed_memory() -> None:
    """Without this, every large output is mapped anew and page faults are what gets timed."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(most_mappings, 0)


def folded(title: str, table: list[str]) -> list[str]:
    """The table, hidden behind its title until the reader opens it."""
    return [f"\n<details><summary>{title}</summary>\n", *table, "\n</details>"]


def shown_ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if round(ratio, 2) >= 1 else f"**{ratio:.2f}**"


def rewrite_section(name: str, lines: list[str]) -> None:
    page = DOCS / "performance.md"
    begin, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->\n"
    before, rest = page.read_text().split(begin)
    page.write_text(before + begin + "\n".join(lines) + "\n\n" + end + rest.split(end)[1])
