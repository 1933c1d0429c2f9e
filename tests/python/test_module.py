"""The Python module apart from what the ops compute."""

import _thread
import ctypes
import functools
import gc
import importlib
import inspect
import os
import pickle
import re
import runpy
import signal
import subprocess
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import tenon
from support import ALL, HOST_BACKENDS, ROOT, assert_same, run


@pytest.mark.parametrize("dtype", ALL)
def test_exchange_copies_nothing(dtype):
    original = torch.zeros(4, 6, dtype=getattr(torch, dtype))[1:, ::2]
    tensor = tenon.from_dlpack(original)
    assert (tensor.shape, tensor.strides, tensor.dtype, tensor.device) == (
        (3, 3),
        (6, 2),
        dtype,
        "cpu",
    )
    assert torch.from_dlpack(tensor).data_ptr() == original.data_ptr()
    assert torch.from_dlpack(tensor.to("cpu")).data_ptr() == original.data_ptr()
    assert np.asarray(tensor).dtype.name == dtype
    assert np.asarray(tensor).ctypes.data == original.data_ptr()
    assert np.array(tensor).ctypes.data != original.data_ptr()
    assert torch.from_dlpack(tensor, copy=True).data_ptr() != original.data_ptr()


def test_borrowed_memory_lives_as_long_as_any_tensor_on_it():
    array = np.arange(5.0)
    alive = weakref.ref(array)
    tensor = tenon.from_dlpack(array)
    view, unclaimed = torch.from_dlpack(tensor), tensor.__dlpack__(max_version=(1, 0))
    del array, tensor
    assert view.tolist() == [0, 1, 2, 3, 4]
    del view
    assert alive() is not None
    del unclaimed
    gc.collect()
    assert alive() is None


def test_read_only_memory_is_read_but_stays_read_only():
    array = np.arange(3.0)
    array.flags.writeable = False
    assert_same(tenon.add(array, 1), array + 1)
    assert not np.asarray(tenon.from_dlpack(array)).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tenon.from_dlpack(array).__dlpack__()


def test_producers_from_before_dlpack_1():
    class Old:
        def __dlpack__(self):
            return np.arange(3).__dlpack__()

    assert_same(tenon.add(Old(), 1), np.arange(1, 4))


def test_the_stream_handshake_on_the_host():
    asked = []

    class Producer:
        def __dlpack__(self, **keywords):
            asked.append(keywords["stream"])
            return np.arange(3).__dlpack__(**keywords)

    result = tenon.add(Producer(), Producer(), queue=tenon.Queue("cpu", 64))
    assert asked == [None, None]
    assert_same(torch.from_dlpack(result.__dlpack__(stream=-1)).numpy(), np.arange(0, 6, 2))
    with pytest.raises(ValueError, match="stream must be None for a tensor on cpu"):
        result.__dlpack__(stream=1)


def test_arguments_by_name_and_from_numpy():
    x = np.arange(8, dtype=np.float32)
    assert_same(tenon.subtract(y=x, x=np.float64(1)), 1 - x)
    assert_same(
        tenon.histogram(x, None, bins=np.int32(2), min=x.min(), max=torch.tensor(8)),
        np.int64([4, 4]),
    )
    for kernel in (4, [4], (np.int64(4),), np.array([4]), torch.Size([4])):
        assert_same(
            tenon.max_pool1d(x[None], kernel_size=kernel, stride=None), np.float32([[3, 7]])
        )
    out = tenon.from_dlpack(np.zeros(8, "f4"))
    assert tenon.add(x, x, out=out, backend="cpu", queue=tenon.Queue("cpu")) is out
    assert_same(out, 2 * x)


@pytest.mark.parametrize(
    ("inputs", "keywords", "error", "message"),
    [
        ([], {}, TypeError, "input x is missing"),
        ([["1", "2"]], {}, TypeError, "x is a list, .*must hold numbers"),
        ([object()], {}, TypeError, "x is a object, .*must hold numbers"),
        ([[[1], [2, 3]]], {}, ValueError, "x cannot be read: .*inhomogeneous"),
        ([1.5], {}, ValueError, "x is the scalar 1.5, but must be a tensor"),
        ([np.ones(1), None, 10], {}, TypeError, "attributes by name"),
        ([np.ones(1)], {"x": np.ones(1)}, TypeError, "x is given both"),
        ([np.ones(1)], {"bins": 2.5}, TypeError, "attribute bins is 2.5 .*int64"),
        ([np.ones(1)], {"bins": True}, TypeError, "attribute bins is true"),
        ([np.ones(1)], {"bins": 2**64}, TypeError, "attribute bins is 18446744073709551616"),
        ([np.ones(1)], {"bins": "9"}, TypeError, "attribute bins is '9'"),
        ([np.ones(1)], {"bins": {}}, TypeError, "attribute bins is {}"),
        ([np.ones(1)], {"bin": 2}, TypeError, "no attribute 'bin' in histogram"),
        ([np.ones(1)], {"device": "cpu"}, TypeError, "no attribute 'device'"),
        ([np.ones(1)], {"backend": 3}, TypeError, "backend is 3"),
        ([np.ones(1)], {"queue": 3}, TypeError, "queue is 3"),
        ([np.ones(1)], {"backend": "none"}, NotImplementedError, "backend 'none'.*registered keys"),
        ([np.ones(1, complex)], {}, ValueError, "x: .*complex"),
        ([torch.ones(1, requires_grad=True)], {}, ValueError, "x cannot be shared .*detach"),
        ([np.ones((1,) * 17)], {}, ValueError, "x: the rank is 17"),
        ([torch.ones(1).to_sparse()], {}, ValueError, "x cannot be shared .*layout"),
        ([np.ones(1)], {"min": np.ma.masked}, TypeError, "attribute min is masked"),
    ],
)
def test_bad_calls_name_the_op_and_the_cause(inputs, keywords, error, message):
    with pytest.raises(error, match=f"^histogram: .*{message}"):
        tenon.histogram(*inputs, **keywords)


def test_a_wrong_out_is_refused_and_left_alone():
    frozen = np.full((2, 3), 7.0)
    frozen.flags.writeable = False
    for out, message in [
        (np.full((3, 2), 7.0), r"is float64\[3, 2\], but the result is float64\[2, 3\]"),
        (np.full((2, 3), 7.0, "f4"), "is float32"),
        (frozen, "is read-only"),
        (torch.full((3,), 7.0, dtype=torch.float64).expand(2, 3), "overlaps itself"),
    ]:
        with pytest.raises(ValueError, match=f"^add: out {message}"):
            tenon.add(np.ones((2, 3)), 1, out=out)
        assert (out == 7).all()


def test_an_output_too_large_is_a_memory_error():
    column = np.broadcast_to(np.float32(1), (2**28, 1))
    with pytest.raises(MemoryError, match=r"^add: cannot allocate"):
        tenon.add(column, column.T)


def test_infer_needs_no_data():
    assert tenon.infer("max_pool2d", ((-1, 3, 224, -1), "float16"), kernel_size=3, stride=2) == [
        ((-1, 3, 111, -1), "float16")
    ]
    assert tenon.infer("add", ((-1, 1, -1), np.int8), ([4, 5], torch.uint8)) == [
        ((-1, 4, 5), "int16")
    ]
    assert tenon.infer("less", ((None, 2), "float32"), 1) == [((-1, 2), "bool")]
    assert tenon.infer("histogram", ((-1, 10**12), "int8"), bins=2**28, batch_dims=1) == [
        ((-1, 2**28), "int64")
    ]
    with pytest.raises(ValueError, match="no window fits"):
        tenon.infer("max_pool2d", ((-1, 3, -1, 2), "float32"), kernel_size=3)
    with pytest.raises(ValueError, match="'float8' is not a dtype"):
        tenon.infer("add", ((1,), "float8"), 1)
    with pytest.raises(ValueError, match="too large"):
        tenon.infer("add", ((2**40, 1), "int8"), ((2**40,), "int8"))


def test_the_registry_is_listed():
    assert ("max_pool3d", "cpu", "channels_last", "bfloat16") in tenon.kernels()
    composites = "all any arange batch_norm concat dequantize full pad quantize take tril triu var"
    with_kernels = {op for op, *_ in tenon.kernels()}
    assert with_kernels | set(composites.split()) == set(tenon.ops()) <= set(dir(tenon))
    assert re.fullmatch(r"cpu( gpu:\d+)*", " ".join(tenon.devices()))
    assert "bins: int64 = 100" in tenon.histogram.__doc__
    assert not hasattr(tenon, "convolve")
    with pytest.raises(ValueError, match="no device 'gpu:0'; the devices are cpu"):
        tenon.from_dlpack(np.ones(1)).to("gpu:0")


@pytest.mark.parametrize("name", ["tenon", "tenon.debug", "tenon.onnxruntime", "tenon.torch"])
def test_each_name_without_an_underscore_is_meant_to_be_public(name):
    module = importlib.import_module(name)
    public = {name for name in vars(module) if not name.startswith("_")}
    found_on_first_use = {"onnxruntime", "torch", *tenon.ops()} if module is tenon else set()
    assert public - found_on_first_use == set(module.__all__)


def test_explain_names_the_kernel_and_the_copies():
    text = tenon.explain("max_pool2d", np.ones((1, 2, 8, 8), "f4")[..., ::2], kernel_size=2)
    assert "key: strided float32 on cpu" in text
    assert "copies x to contiguous float32" in text
    assert text.count("chosen") == 1
    assert re.findall(r"\(cpu, .*?: (chosen|passed over)", text) == ["chosen", "passed over"]


def test_trace_records_calls_inside_its_block():
    with tenon.trace() as calls:
        tenon.add(1, 2)
        with ThreadPoolExecutor() as pool:
            pool.submit(tenon.histogram, np.ones(3)).result()
    tenon.add(1, 2)
    assert [(call.op, call.backend) for call in calls] == [("add", "cpu"), ("histogram", "cpu")]
    assert all(call.seconds > 0 for call in calls)


@pytest.fixture
def ctrl_c_raises():
    """A shell's background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_during_a_traced_call_reaches_the_caller():
    """The signal arrives inside the call, and no Python code runs between it and the hook."""
    interrupts = map(bool, map(_thread.interrupt_main, [signal.SIGINT]))
    interrupting_flag = types.SimpleNamespace(tolist=interrupts.__next__)
    x = tenon.from_dlpack(np.ones(3))
    with tenon.trace() as calls, pytest.raises(KeyboardInterrupt):
        tenon.histogram(x, density=interrupting_flag)
    assert [call.op for call in calls] == ["histogram"]


def test_long_work_releases_the_gil():
    x = np.zeros(4_000_000, "f4")
    stop, progress = threading.Event(), []

    def work():
        for _ in range(1000):
            if stop.is_set():
                return
            tenon.add(x, 1, out=tensor)
        progress.append("never yielded")

    tensor = x = tenon.from_dlpack(x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Only a voluntary release now lets this thread run again.
    try:
        worker = threading.Thread(target=work)
        worker.start()
        stop.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert progress == []


def test_settings_are_checked():
    tenon.set_num_threads(2)
    assert tenon.get_num_threads() == 2
    with pytest.raises(ValueError, match="thread count is -1"):
        tenon.set_num_threads(-1)
    with pytest.raises(ValueError, match="'mmx', but this machine runs"):
        tenon.set_instruction_set("mmx")


def test_the_chosen_instruction_set_is_reported(instruction_set):
    assert tenon.get_instruction_set() == instruction_set


def test_a_forked_child_works_and_exit_is_quiet():
    script = """
import os, threading, tenon, numpy as np
assert len(os.listdir("/proc/self/task")) == 1
tenon.set_num_threads(2)
x = np.ones(2_000_000, "f4")
kept = tenon.add(x, x), tenon.from_dlpack(x)
if (child := os.fork()) == 0:
    os._exit(int(np.asarray(tenon.add(x, x)).sum() != 4_000_000))
assert os.waitpid(child, 0)[1] == 0
def forever():
    while True:
        tenon.histogram(x[:9])
        tenon.explain("add", 1, 2)
threading.Thread(target=forever, daemon=True).start()
tenon.add(x, x)
"""
    command = [sys.executable, "-W", "ignore", "-c", script]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert (done.returncode, done.stderr) == (0, "")


def test_importing_before_pytorch():
    script = "import tenon, torch; print(torch.from_dlpack(tenon.add(torch.ones(10**6), 1)).sum())"
    assert "2000000" in run(sys.executable, "-c", script)


def test_a_capsule_stands_for_a_tensor_once():
    x, out = np.arange(3.0), np.zeros(3)
    capsule = x.__dlpack__()
    tenon.add(capsule, 1, out=out.__dlpack__())
    assert out.tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="add: x: it is not an unused DLPack capsule"):
        tenon.add(capsule, 1)


def test_a_refused_capsule_is_freed_once():
    """PyTorch calls the deleter of a tensor that it refuses, and leaves the capsule unclaimed."""
    array = np.arange(3.0)
    alive = weakref.ref(array)
    capsule = tenon.from_dlpack(array).__dlpack__()
    del array
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    deleter = ctypes.c_void_p.from_address(managed + 56)  # After a DLTensor and manager_ctx.
    ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(deleter.value)(managed)
    assert alive() is None
    with pytest.raises(ValueError, match="add: x: the DLPack dtype"):
        tenon.add(capsule, 1)
    del capsule


def test_op_functions_pickle_by_name():
    assert all(
        pickle.loads(pickle.dumps(getattr(tenon, op))) is getattr(tenon, op) for op in tenon.ops()
    )
    pickled = pickle.dumps(functools.partial(tenon.histogram, bins=2))
    script = f"import pickle; print(pickle.loads({pickled!r})([1, 2, 9]).tolist())"
    assert run(sys.executable, "-c", script) == "[2, 1]\n"


def test_op_functions_have_signatures():
    expected = "(x, y, *, alpha=1, out=None, backend=None, queue=None, exact=False)"
    assert str(inspect.signature(tenon.add)) == expected


def test_the_stubs_are_what_the_declarations_give():
    generated = runpy.run_path(ROOT / "tools/packaging/write_stubs.py")["stubs"]()
    stubs = (ROOT / "python/tenon/_ops.pyi").read_text()
    assert stubs == generated, "./tenon python tools/packaging/write_stubs.py"


@pytest.mark.slow
def test_a_type_checker_knows_each_ops_signature(tmp_path):
    (tmp_path / "user.py").write_text("""\
import numpy as np, tenon
values, indices = tenon.max_pool1d_with_indices(np.ones((1, 4)), kernel_size=2)
total: tenon.Tensor = tenon.add(values[0], [1, 2], alpha=2) * 2
tenon.histogram(total, bin=3)
tenon.max_pool2d(total)
count: int = tenon.bincount(b"ab")
""")
    command = ["mypy", "--strict", "user.py"]
    environment = {**os.environ, "MYPYPATH": str(ROOT / "python"), "PYTHONPATH": ""}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    errors = re.findall(r"^user.py:(\d+): error: .*\[(.*)\]$", done.stdout, re.MULTILINE)
    assert errors == [("4", "call-arg"), ("5", "call-arg"), ("6", "assignment")], done.stdout


@pytest.mark.parametrize(
    ("installed", "message"),
    [
        ("None", "needs PyTorch 2.9 or later: import of torch halted"),
        (
            "types.SimpleNamespace(__version__='2.4.1+cpu')",
            "2.9 or later, but 2.4.1+cpu is installed",
        ),
    ],
)
def test_tenon_torch_names_the_pytorch_that_it_needs(installed, message):
    script = f"""
import sys, types
sys.modules["torch"] = {installed}
try:
    import tenon.torch
except ImportError as error:
    print(error)
"""
    assert message in run(sys.executable, "-c", script)


@pytest.mark.skipif("onednn" not in HOST_BACKENDS, reason="this build has no oneDNN")
def test_another_onednn_in_the_process_is_not_bound(tmp_path):
    """Paddle loads an older one under the same name."""
    other = tmp_path / "libdnnl.so.3"
    run("cc", "-shared", "-x", "c", os.devnull, "-Wl,-soname,libdnnl.so.3", "-o", other)
    script = f"""
import ctypes
ctypes.CDLL({str(other)!r})
import numpy, tenon
print(tenon.max_pool1d(numpy.float32([[[1, 3]]]), kernel_size=2, backend="onednn").item())
"""
    assert run(sys.executable, "-c", script) == "3.0\n"
