"""What the CUDA kernels' machine code takes for each byte. Nothing here runs on a GPU."""

import os
import re
import sys
from pathlib import Path

import pytest

import tenon
from support import ROOT, run


@pytest.mark.slow
@pytest.mark.skipif(all(key[1] != "gpu" for key in tenon.kernels()), reason="there is no nvcc")
def test_the_kernels_without_loops_can_keep_up_with_a_copy():
    (tools,) = [each for folder in sys.path for each in Path(folder).glob("nvidia/*/bin/cuobjdump")]
    environment = {**os.environ, "PATH": f"{tools.parent}:{os.environ['PATH']}"}
    script = ROOT / "tools/gpu/instruction_counts.py"
    listing = run(sys.executable, script, os.environ["TENON_COMMAND"], env=environment)
    counts = {line[7:]: float(line[:5]) for line in listing.splitlines()}
    assert len(counts) > 50
    # The manual lists those that cannot.
    known = (
        r"RunShortRows<B?Float16, (8|16|32, Norm)"
        r"|SumDenseChunks<B?Float16, 8|SlidingMax<B?Float16, Box<2, 3"
    )
    assert [name for name in counts if counts[name] > 7 and not re.match(known, name)] == []
