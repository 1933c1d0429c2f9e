"""The OpenCL plug-in, on two PoCL devices. Loading it changes the registry, so children do that."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, run

PLUGIN = os.environ.get("TENON_OPENCL_PLUGIN")
CHILD_TESTS = ROOT / "tests/opencl"

pytestmark = pytest.mark.skipif(not PLUGIN, reason="TENON_OPENCL_PLUGIN is not set")


def environment(**more):
    """Most launches here are tiny, and a second thread for each device only costs wake-ups."""
    return {**os.environ, "POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": "1", **more}


def command(*words, **more):
    return run(os.environ["TENON_COMMAND"], *words, f"--plugin={PLUGIN}", env=environment(**more))


def python(script, **more):
    prelude = f"import ctypes, numpy, tenon\ntenon.load_plugin({PLUGIN!r})\n"
    return run(sys.executable, "-c", prelude + script, env=environment(**more))


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("opencl") / "shim.so"
    options = ["-shared", "-fPIC", "-Wl,--no-as-needed", "-lOpenCL", "-ldl"]
    run("cc", CHILD_TESTS / "shim.c", "-o", library, *options)
    return str(library)


def test_both_devices_conform():
    def conform(index):
        return command("conform", "--backend=opencl", f"--device=opencl:{index}", f"--seed={index}")

    with ThreadPoolExecutor() as pool:
        for report in pool.map(conform, range(2)):
            assert re.fullmatch(r"\d+ passed, 0 declined, 0 failed; \d+ keys, 0 untested\n", report)


def test_it_exports_one_symbol_and_imports_only_opencl_and_c():
    def symbols(which):
        return [line.split()[-1] for line in run("nm", "-D", which, PLUGIN).splitlines()]

    assert symbols("--defined-only") == ["TenonGetPlugin"]
    imported = symbols("--undefined-only")
    assert any(name.startswith("clBuildProgram") for name in imported)
    foreign = re.compile(r"^_Z|tenon|absl|@(GLIBCXX|CXXABI|GCC)_", re.IGNORECASE)
    assert [name for name in imported if foreign.search(name)] == []
    assert not re.search(r"NEEDED.*(stdc\+\+|gcc_s|tenon|absl)", run("readelf", "-d", PLUGIN))


def test_with_no_platform_it_loads_and_has_no_device(tmp_path):
    assert "opencl:1" in command("devices")
    assert "opencl:" not in command("devices", OCL_ICD_VENDORS=str(tmp_path))
    assert "opencl" in command("kernels", OCL_ICD_VENDORS=str(tmp_path))


def test_loading_does_not_start_the_driver(shim):
    script = """
queries = ctypes.c_int.in_dll(ctypes.CDLL(None), "shim_platform_queries")
tenon.add(numpy.ones(2), 1)
print(queries.value > 0, "opencl:0" in tenon.devices(), queries.value > 0)
"""
    assert python(script, LD_PRELOAD=shim) == "False True True\n"


def test_the_process_may_exit_while_the_driver_compiles(tmp_path):
    """PoCL writes a kernel's library when it has compiled it."""
    script = "tenon.add(tenon.from_dlpack(numpy.arange(9)).to('opencl:0'), 1)"
    python(script, POCL_CACHE_DIR=str(tmp_path))
    assert list(tmp_path.rglob("Map.so"))


@pytest.mark.parametrize(
    ("file", "settings"), [("two_devices.py", {}), ("plain_device.py", {"SHIM_PLAIN_DEVICE": "1"})]
)
def test_from_python(file, settings, shim):
    words = ["-m", "pytest", "-p", "no:cacheprovider", CHILD_TESTS / file]
    printed = run(sys.executable, *words, env=environment(LD_PRELOAD=shim, **settings), timeout=600)
    assert re.search(r"^\d+ passed in ", printed, re.MULTILINE), printed
