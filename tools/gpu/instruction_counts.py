"""Counts the instructions that the CUDA kernels without loops take for each byte that they move.

    instruction_counts.py PROGRAM    # built for sm_90; needs cuobjdump and nvdisasm on PATH

An H100 issues about ten for each byte of its memory's bandwidth. A count is of a thread's machine
code up to its last exit: both sides of each branch, but no subroutine, such as division's slow one.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

SIZES = {"float": 4, "Float16": 2, "BFloat16": 2}


class Count(NamedTuple):
    kernel: str
    instructions: int
    moved_bytes: int


def moved_bytes(kernel: str) -> int | None:
    """What one thread of a large call reads and writes in memory, by the kernel's name."""
    sizes = [SIZES[word] for word in re.findall(r"\w+", kernel) if word in SIZES]
    numbers = [int(word) for word in re.findall(r"\b\d+\b", kernel)]
    match kernel.partition("<")[0]:
        case "SlidingMax":
            element, depth, height, width, stride = numbers
            return element * depth * height * width * (stride**2 + 1)
        case "RowBroadcast":
            return 8 * sum(sizes)
        case "RunShortRows":
            return 2 * sizes[0] * numbers[0]
        case "SumDenseChunks":
            return sizes[0] * numbers[0]
    return None


def counts(program: str) -> Iterator[Count]:
    code = subprocess.check_output(["cuobjdump", "-sass", "-arch", "sm_90", program], text=True)
    for function in subprocess.check_output(["c++filt"], input=code, text=True).split(
        "Function : void "
    )[1:]:
        name = re.sub(r"\w+::|\(anonymous namespace\)::", "", function.partition("\n")[0])
        name = name.rpartition(">(")[0] + ">"
        if (moved := moved_bytes(name)) is None:
            continue
        listed = re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?) *;", function.partition("......")[0])
        body = listed[: max(i for i, (_, text) in enumerate(listed) if text == "EXIT") + 1]
        for address, text in body:
            jump = re.search(r"BRA.* 0x([0-9a-f]+)", text)
            if jump and int(jump[1], 16) <= int(address, 16):
                raise ValueError(f"{name} has a loop, so its length is no count")
        yield Count(name, len(body), moved)


if __name__ == "__main__":
    for count in sorted(counts(sys.argv[1])):
        print(f"{count.instructions / count.moved_bytes:5.1f}  {count.kernel}")
