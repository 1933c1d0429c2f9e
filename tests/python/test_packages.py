"""Each way of getting tenon, used from outside the checkout."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from builds import QUICKLY, QUICKSTART, build, check_examples, check_exports, install, kept_folder
from support import ROOT, run

pytestmark = pytest.mark.slow

# They share one build folder, so that the kernels are compiled once.
FULL = kept_folder("full")
FULL_OPTIONS = {"TENON_CUDA_ARCHITECTURES": "none"}

MAIN_JOB = """
import numpy, tenon
x = numpy.arange(16, dtype="float32").reshape(1, 1, 4, 4)
for backend in {key[1] for key in tenon.kernels() if key[0] == "max_pool2d"}:
    pooled = tenon.max_pool2d(numpy.stack([x[0, 0]] * 8, -1)[None].transpose(0, 3, 1, 2),
                              kernel_size=2, backend=backend)
    assert numpy.asarray(pooled)[0, 7].tolist() == [[5, 7], [13, 15]]
assert numpy.asarray(tenon.histogram(tenon.add(x, 1), bins=4)).tolist() == [4, 4, 4, 4]
assert (numpy.asarray(tenon.add(numpy.ones(1 << 20), 1)) == 2).all()
try:
    tenon.max_pool2d(x, kernel_size=5)
except ValueError as error:
    print(error)
"""
MAIN_JOB_PRINTS = QUICKSTART.partition("\n")[2]


def bare_environment(**more):
    """One that knows nothing of the development environment."""
    hidden = ("CMAKE_PREFIX_PATH", "PYTHONPATH", "TENON_PREFIX", "LD_LIBRARY_PATH")
    path = [
        f for f in os.environ["PATH"].split(":") if not f.startswith(os.environ["TENON_PREFIX"])
    ]
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
    return {**kept, "PATH": ":".join(path), **more}


def project_outside(name, tmp_path):
    """A copy of a consumer's project, with the examples for its sources."""
    project = shutil.copytree(ROOT / "tests/consumers" / name, tmp_path / name)
    for example in ("quickstart.cc", "custom_op.cc", "own_backend.cc", "c_host.c"):
        shutil.copy(ROOT / "examples" / example, project)
    return project


@pytest.mark.parametrize("shared", ["ON", "OFF"])
def test_cmake_installs_a_library_that_another_project_finds(shared, tmp_path):
    options = [f"-D{name}={value}" for name, value in FULL_OPTIONS.items()]
    # An earlier wheel leaves its own settings in the folder.
    (FULL / "CMakeCache.txt").unlink(missing_ok=True)
    prefix = install(FULL, tmp_path / "prefix", f"-DBUILD_SHARED_LIBS={shared}", *options)
    moved = FULL.rename(FULL.with_suffix(".hidden"))
    try:
        assert "kernel: histogram (cpu" in run(prefix / "bin/tenon")
        build(project_outside("cmake", tmp_path), tmp_path / "build", f"-Dtenon_ROOT={prefix}")
        check_examples(tmp_path / "build")
    finally:
        moved.rename(FULL)
    if shared == "ON":
        check_exports(prefix)
        run("strip", prefix / "lib/libtenon.so", "-o", tmp_path / "stripped.so")
        assert (tmp_path / "stripped.so").stat().st_size <= 10_000_000


def test_cmake_takes_it_as_a_subdirectory_on_the_hosts_libraries(tmp_path):
    options = [f"-DTENON_SOURCE={ROOT}", "-DTENON_WITH_DIALECTS=OFF", *QUICKLY]
    build(project_outside("cmake", tmp_path), tmp_path / "build", *options)
    check_examples(tmp_path / "build")


def test_bazel_takes_it_as_a_repository_on_the_hosts_libraries(tmp_path):
    project = project_outside("bazel", tmp_path)
    for name in ("WORKSPACE", "BUILD.bazel"):
        (project / f"{name}.in").rename(project / name)
    (project / "tenon").symlink_to(ROOT)
    home = Path(run(ROOT / "tenon", "bazel", "info", "java-home").strip()).parents[1]
    bazel = [home / "bin/bazel-real", "--batch", f"--output_user_root={home}/share/bazel"]
    environment = {**os.environ, "JAVA_HOME": f"{home}/lib/jvm"}
    cache = f"--disk_cache={os.environ['TENON_CACHE']}/objects"
    try:
        assert (
            run(*bazel, "run", cache, "//:quickstart", cwd=project, env=environment) == QUICKSTART
        )
        query = [*bazel, "cquery", "filter('//:(absl|glog|gflags)$', deps(//:quickstart))"]
        used = re.findall(r"^(\S+) ", run(*query, cwd=project, env=environment), re.MULTILINE)
        assert sorted(used) == [f"@host_libraries//:{name}" for name in ("absl", "gflags", "glog")]
    finally:
        run(*bazel, "clean", "--expunge", cwd=project, env=environment)


def fresh_python(folder, *packages, **options):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "numpy", *packages, env=bare_environment(**options))
    return folder / "bin/python"


@pytest.fixture(scope="module")
def wheel_user(tmp_path_factory):
    """A new virtual environment with the wheel in it."""
    folder = tmp_path_factory.mktemp("wheel")
    options = [f"-Ccmake.define.{name}={value}" for name, value in FULL_OPTIONS.items()]
    run(sys.executable, "-m", "pip", "wheel", f"-Cbuild-dir={FULL}", *options, "-w", folder, ROOT)
    fresh_python(folder / "venv", *folder.glob("*.whl"))
    return folder / "venv"


def test_the_wheel_needs_nothing_from_where_it_was_built(wheel_user):
    options = {"env": bare_environment(), "cwd": wheel_user}
    assert run(wheel_user / "bin/python", "-c", MAIN_JOB, **options) == MAIN_JOB_PRINTS
    assert "kernel: add (cpu" in run(wheel_user / "bin/tenon", **options)
    (package,) = wheel_user.glob("lib/*/site-packages/tenon")
    assert (package / "py.typed").exists()
    assert (package / "_tenon.pyi").exists()
    for binary in (*package.glob("_tenon*.so"), package / "bin/tenon"):
        assert os.environ["TENON_CACHE"] not in run("ldd", binary, **options)


# PyTorch finds the backend by its entry point, and each host keeps the op that tenon lacks.
WITH_A_MISSING_OP = """
import torch

class Sorted(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x + 1).topk(3).values * 2

x = torch.randn(4, 8)
assert torch.equal(torch.compile(Sorted(), backend="tenon")(x), Sorted()(x))
import tenon.onnxruntime
torch.onnx.export(Sorted(), (x,), "sorted.onnx", input_names=["x"], dynamo=False)
(y,) = tenon.onnxruntime.session("sorted.onnx").run(None, {"x": x.numpy()})
assert torch.equal(torch.from_numpy(y), Sorted()(x))
print(tenon.__file__)
"""


def test_the_wheel_runs_a_model_from_each_host(wheel_user, tmp_path):
    (package,) = wheel_user.glob("lib/*/site-packages/tenon")
    hosts = [Path(find_spec(host).origin).parents[1] for host in ("torch", "onnxruntime")]
    environment = bare_environment(PYTHONPATH=":".join(map(str, hosts)))

    def printed(script):
        return run(wheel_user / "bin/python", "-c", script, env=environment, cwd=tmp_path)

    readme = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert printed(readme) == "True\n"
    assert printed(WITH_A_MISSING_OP) == f"{package}/__init__.py\n"


def test_the_wheel_is_stripped_licensed_and_truly_tagged(wheel_user):
    (package,) = wheel_user.glob("lib/*/site-packages/tenon")
    binaries = [*package.glob("_tenon*.so"), package / "bin/tenon", *package.glob("lib/*")]
    assert not re.findall(r"\.symtab|\.debug_", run("readelf", "--wide", "--sections", *binaries))

    assert (
        runpy.run_path(ROOT / "tools/packaging/bundle.py")["without_licence"](package / "lib") == []
    )
    (notice,) = package.parent.glob("tenon_ops-*.dist-info/licenses/**/NOTICE.md")
    texts = set(re.findall(r"`(\S+\.txt)`", notice.read_text()))
    assert texts == {text.name for text in notice.parent.glob("*.txt")}

    (wheel,) = wheel_user.parent.glob("*.whl")
    (tagged,) = re.findall(r"-manylinux_2_(\d+)_\w+\.whl$", wheel.name)
    needed = re.findall(r"GLIBC_2\.(\d+)", run("objdump", "--private-headers", *binaries))
    assert max(map(int, needed)) <= int(tagged)


def other_copies():
    """A statement that puts other copies of tenon's libraries where every symbol is looked up."""
    folder = Path(os.environ["TENON_PREFIX"], "lib")
    paths = [str(folder / f"lib{name}.so") for name in ("glog", "gflags", "absl_status", "dnnl")]
    return f"import ctypes; held = [ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in {paths}]"


# On GNU's OpenMP, as outside conda. Here that name leads to LLVM's, and once Paddle has loaded
# Intel's, any use of LLVM's hangs the process at exit, with or without tenon.
ON_GNU_OPENMP = """
import ctypes, subprocess
ctypes.CDLL(subprocess.getoutput("g++ -print-file-name=libgomp.so.1"))
"""

NEIGHBOURS = {
    "libraries": other_copies(),
    "torch": "import torch; assert (torch.ones(1 << 20) + 1).sum() == 2 << 20",
    "paddle": "import paddle; assert (paddle.ones([1 << 20]) + 1).sum() == 2 << 20",
}


@pytest.mark.parametrize("tenon_first", [True, False])
@pytest.mark.parametrize("neighbour", NEIGHBOURS)
def test_the_wheel_shares_a_process_in_either_order(wheel_user, neighbour, tenon_first, tmp_path):
    (package,) = wheel_user.glob("lib/*/site-packages/tenon")
    (tmp_path / "tenon").symlink_to(package)
    steps = ["import tenon", NEIGHBOURS[neighbour]][:: 1 if tenon_first else -1]
    if neighbour == "paddle":
        steps.insert(0, ON_GNU_OPENMP)
    script = "\n".join([*steps, MAIN_JOB, NEIGHBOURS[neighbour], "print(tenon.__file__)"])
    # With logging on, glog is used and not only loaded.
    environment = {**os.environ, "GLOG_vmodule": "execution=1"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == f"{MAIN_JOB_PRINTS}{tmp_path}/tenon/__init__.py\n"
    assert "max_pool2d: selected (onednn" in done.stderr


def test_pip_installs_from_a_git_url_with_nothing_but_a_compiler(tmp_path):
    options = [option.replace("-D", "-Ccmake.define.", 1) for option in QUICKLY]
    python = fresh_python(tmp_path / "venv", f"git+file://{ROOT}", *options)
    assert run(python, "-c", MAIN_JOB, env=bare_environment(), cwd=tmp_path) == MAIN_JOB_PRINTS
    assert "kernel: add (reference" in run(python.with_name("tenon"), env=bare_environment())


def test_an_op_costs_the_size_first_build_little():
    limits = {"add": 18_000, "clamp": 23_000, "where": 12_000}
    report = ROOT / "tools/packaging/size_report.py"
    own_code = ["exp", "max_pool2d"]
    printed = run(sys.executable, report, *limits, *own_code, "--build", kept_folder("size"))
    added = {op: int(size) for op, size in re.findall(r"^(\w+) +([+-]\d+)$", printed, re.M)}
    assert all(added[op] < limits[op] for op in limits), printed
    # The cheap functions are in every build, for users' ops. The rest must really be left out.
    assert all(1_000 < added[op] < 23_000 for op in own_code), printed
