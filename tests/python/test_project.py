"""The builds, the front door, the layer check and the manual's examples."""

import contextlib
import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT, run

QUICKSTART = (
    "counts: 0 2 2\n"
    "max_pool2d: no window fits: kernel_size is [5, 5], but the padded input is only [4, 4]\n"
)


def check_examples(folder):
    assert run(folder / "quickstart") == QUICKSTART
    assert run(folder / "custom_op").startswith("-2 2\nleaky_relu(x: float32[2] strided")
    assert run(folder / "own_backend").endswith("0 failed; 2 keys, 0 untested\n")


def test_the_cpp_examples():
    check_examples(Path(os.environ["TENON_COMMAND"]).parents[2] / "examples")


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
    ],
)
def test_the_include_check(path, included, allowed):
    spec = importlib.util.spec_from_file_location("layers", ROOT / "tools/dev/layers.py")
    layers = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(layers)
    assert layers.is_allowed(path, included) == allowed


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """One build folder for every install, so that the kernels are compiled once."""
    return tmp_path_factory.mktemp("cmake") / "build"


@contextlib.contextmanager
def hidden(folder):
    moved = folder.rename(folder.with_suffix(".hidden"))
    try:
        yield
    finally:
        moved.rename(folder)


@pytest.mark.slow
@pytest.mark.parametrize("shared", ["ON", "OFF"])
def test_cmake_installs_a_library_that_another_project_uses(shared, build, tmp_path):
    prefix, consumer = tmp_path / "prefix", tmp_path / "consumer"
    run("cmake", "-S", ROOT, "-B", build, "-GNinja", f"-DBUILD_SHARED_LIBS={shared}")
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", prefix)
    with hidden(build):
        assert "kernel: histogram (cpu" in run(prefix / "bin/tenon")
        source = ROOT / "tests/consumer"
        run("cmake", "-S", source, "-B", consumer, "-GNinja", f"-Dtenon_ROOT={prefix}")
        run("cmake", "--build", consumer)
        check_examples(consumer)


@pytest.mark.slow
def test_pip_installs_the_module_and_the_command(build, tmp_path):
    options = ["--no-build-isolation", f"-Cbuild-dir={build}", "--target", tmp_path]
    run(sys.executable, "-m", "pip", "install", *options, ROOT)
    shutil.rmtree(build)
    script = (
        "import tenon, numpy; print(tenon.__file__, numpy.asarray(tenon.add(numpy.ones(2), 1)))"
    )
    printed = run(sys.executable, "-c", script, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert printed == f"{tmp_path}/tenon/__init__.py [2. 2.]\n"
    assert "kernel: add (cpu" in run(tmp_path / "bin/tenon")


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
