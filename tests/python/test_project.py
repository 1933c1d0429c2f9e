"""The front door, the layer check and the example programs."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

from builds import check_examples
from support import ROOT, run


def test_the_cpp_examples():
    examples = Path(os.environ["TENON_COMMAND"]).parents[2] / "examples"
    check_examples(examples)
    assert run(examples / "own_dialect") == "0 6\n"
    assert (
        run(examples / "framework/framework")
        == "upright 0.982014, level 0.0179862\nupright 0.0179862, level 0.982014\n"
    )
    assert run(examples / "row_op") == "0 0.25 0.75\n"


@pytest.mark.parametrize(
    ("path", "included", "allowed"),
    [
        ("ops/a.cc", "tenon/core/tensor.h", True),
        ("kernels/cpu/a.cc", "tenon/kernels/functors/a.h", True),
        ("tools/cli/a.cc", "tenon/tenon.h", True),
        ("core/a.cc", "tenon/ops/a.h", False),
        ("core/a.cc", "../ops/a.h", False),
        ("core/a.cc", "ops/a.h", False),
        ("core/a.cc", "tenon/tenon.h", False),
        ("core/a.cc", "hwy/highway.h", False),
        ("ops/a.cc", "tenon/kernels/cpu/a.h", False),
        ("kernels/gpu/a.cc", "tenon/kernels/cpu/a.h", False),
        ("python/a.cc", "tenon/tools/cli/a.h", False),
        ("examples/a.cc", "tenon/core/internal/a.h", False),
        ("backends/opencl/a.cc", "tenon/plugin/sdk.h", True),
        ("backends/opencl/a.cc", "tenon/core/tensor.h", False),
        ("plugin/sdk/a.h", "tenon/core/status.h", False),
        ("plugin/a.cc", "tenon/kernels/cpu/a.h", False),
        ("kernels/cpu/a.cc", "tenon/plugin/loader.h", False),
    ],
)
def test_the_include_check(path, included, allowed):
    spec = importlib.util.spec_from_file_location("layers", ROOT / "tools/dev/layers.py")
    layers = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(layers)
    assert layers.is_allowed(path, included) == allowed


@pytest.mark.slow
def test_the_tour_runs_from_nothing_where_there_is_no_conda(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "python3").symlink_to(sys.executable)
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("micromamba", "mamba", "conda", "python3"):
            (tools / program.name).symlink_to(program)
    environment = {**os.environ, "PATH": str(tools), "TENON_CACHE": str(tmp_path / "cache")}
    # The environments are new, but compiled objects are the same in any of them.
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/objects").symlink_to(Path(os.environ["TENON_CACHE"], "objects"))
    try:
        assert "kernel: max_pool2d (cpu" in run(ROOT / "tenon", env=environment)
        assert (tmp_path / "cache/rattler").is_dir()
    finally:
        run(ROOT / "tenon", "bazel", "shutdown", env=environment)
        run("chmod", "-R", "u+w", tmp_path / "cache")
        shutil.rmtree(tmp_path / "cache")
