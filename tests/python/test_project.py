"""The front door, the layer check and the manual's examples."""

import importlib.util
import os
import re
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
    assert run(examples / "framework/framework") == "planned 12288 bytes\n1024 0 0 0\n0 0 1024 0\n"


def test_the_manuals_code_is_the_code_that_is_compiled():
    """Each C or C++ block is a piece of the last source file that its page links before it."""
    checked = 0
    for page in (ROOT / "docs").glob("*.md"):
        text = page.read_text()
        for block in re.finditer(r"```(?:c|cpp)\n(.*?)```", text, re.DOTALL):
            source = re.findall(r"\]\((\.\./[^)]*\.cc?)\)", text[: block.start()])[-1]
            compiled = "".join((page.parent / source).read_text().split())
            assert "".join(block[1].split()) in compiled, (page.name, block[1])
            checked += 1
    assert checked >= 6


def test_the_op_reference_is_what_the_declarations_give():
    generated = run(os.environ["TENON_COMMAND"], "ops", "--table")
    assert (ROOT / "docs/ops.md").read_text() == generated, "./tenon ops --table >docs/ops.md"


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#: ]+|(?=#))#?([^): ]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, (page.name, path, anchor)


def test_the_readmes_examples():
    readme = (ROOT / "README.md").read_text()
    (python,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    promised = re.findall(r"^print\(.*\)  # (.*)$", python, re.MULTILINE)
    assert run(sys.executable, "-c", python).splitlines() == promised
    (cpp,) = re.findall(r"```cpp\n(.*?)```", readme, re.DOTALL)
    compiled = "".join((ROOT / "examples/quickstart.cc").read_text().split())
    assert "".join(cpp.split()) in compiled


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
