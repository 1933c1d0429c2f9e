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


@pytest.mark.parametrize("options", [["--quick"], pytest.param([], marks=pytest.mark.slow)])
def test_both_devices_conform(options):
    def conform(index):
        place = ["--backend=opencl", f"--device=opencl:{index}"]
        return command("conform", *place, f"--seed={index}", *options)

    with ThreadPoolExecutor() as pool:
        for report in pool.map(conform, range(2)):
            assert re.fullmatch(r"\d+ passed, 0 declined, 0 failed; \d+ keys, 0 untested\n", report)


@pytest.mark.parametrize(
    "ops", [["sum", "cumsum", "matmul", "softmax"], pytest.param([], marks=pytest.mark.slow)]
)
def test_it_conforms_exactly(ops):
    assert re.search(
        r" 0 failed; \d+ keys, 0 untested\n$",
        command("conform", "--backend=opencl", "--exact", "--quick", *ops),
    )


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


def test_it_starts_and_compiles_from_a_64_kib_stack(tmp_path):
    script = """
import threading
def count():
    x = tenon.from_dlpack(numpy.arange(9)).to("opencl:0")
    print(numpy.asarray(tenon.histogram(x, bins=2, min=0, max=9).to("cpu")))
threading.stack_size(64 << 10)
threading.Thread(target=count).start()
"""
    assert python(script, POCL_CACHE_DIR=str(tmp_path)) == "[5 4]\n"


def outcomes(calls, **settings):
    """What each call gives or raises. `on(dtype)` is [1, 2] on a device."""
    script = f"""
on = lambda dtype: tenon.from_dlpack(numpy.array([1, 2], dtype)).to("opencl:0")
for call in {calls!r}:
    try:
        print(numpy.asarray(eval(call).to("cpu")))
    except Exception as error:
        print(error)
"""
    return python(script, **settings).splitlines()


def test_an_embedded_profile_computes_on_integers_alone(shim):
    floats = [
        "tenon.add(on('f4'), 1)",
        "tenon.max_pool1d(on('f2').reshape(1, 2), kernel_size=1)",
        "tenon.less(on('i4'), 1.5)",
        "tenon.histogram(on('f4'))",
    ]
    *declined, total = outcomes(
        [*floats, "tenon.add(on('i4'), 1)"], LD_PRELOAD=shim, SHIM_EMBEDDED="cles_khr_int64"
    )
    assert ["lacks the full profile's IEEE 754" in line for line in declined] == [True] * 4
    assert total == "[2 3]"


@pytest.mark.parametrize(
    ("settings", "lacked"),
    [({"SHIM_EMBEDDED": ""}, "64-bit integers"), ({"SHIM_VERSION": "OpenCL 1.1 x"}, "OpenCL 1.2")],
)
def test_a_device_that_can_run_nothing_is_refused(settings, lacked, shim):
    (message,) = outcomes(["on('i4')"], LD_PRELOAD=shim, **settings)
    assert f"opencl:0 lacks {lacked}, which every kernel needs" in message


def test_a_device_with_little_room_for_arguments_declines_and_may_fall_back(shim):
    calls = [
        "tenon.add(on('i4'), 1)",
        "tenon.bincount(on('i4'))",
        "tenon.set_fallback_policy('allow') or tenon.add(on('i4'), 1)",
    ]
    *declined, total = outcomes(calls, LD_PRELOAD=shim, SHIM_PARAMETER_BYTES="256")
    assert ["lacks room for 1024 bytes of kernel arguments" in line for line in declined] == [
        True
    ] * 2
    assert total == "[2 3]"


def test_work_groups_fit_a_small_local_memory(shim):
    script = """
x = tenon.from_dlpack(numpy.arange(9)).to("opencl:0")
print(numpy.asarray(tenon.histogram(x, bins=2).to("cpu")))
print(ctypes.c_int.in_dll(ctypes.CDLL(None), "shim_last_group_size").value)
"""
    assert python(script, LD_PRELOAD=shim, SHIM_LOCAL_BYTES="1024") == "[4 5]\n32\n"


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("two_devices.py", {}),
        ("odd_drivers.py", {}),
        ("plain_device.py", {"SHIM_PLAIN_DEVICE": "1"}),
    ],
)
def test_from_python(file, settings, shim):
    words = ["-m", "pytest", "-p", "no:cacheprovider", CHILD_TESTS / file]
    printed = run(sys.executable, *words, env=environment(LD_PRELOAD=shim, **settings), timeout=600)
    assert re.search(r"^\d+ passed in ", printed, re.MULTILINE), printed
