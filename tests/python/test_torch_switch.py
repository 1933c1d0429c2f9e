"""Turning tenon on and off in PyTorch, and the two options."""

import gc
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tenon
from support import ALL, FLOATS, channels_last, random_tensor, run
from torch_support import on_tenon, outcome, with_gradient


def pools_on_tenon():
    ops = outcome(lambda: F.avg_pool2d(torch.ones(1, 1, 2, 2), 2)).ops
    assert bool(ops) == tenon.torch.is_enabled()
    return bool(ops)


def test_pytorch_is_imported_on_first_use_and_nothing_warns():
    script = """if True:
        import sys, tenon
        assert "torch" not in sys.modules
        tenon.torch.enable()
        import tenon.torch, torch
        with tenon.trace() as calls:
            torch.max_pool2d(torch.ones(1, 2, 2), 2)
            torch.ops.tenon.add(torch.ones(2), 1)
        print(*(call.op for call in calls), "torch._dynamo" in sys.modules)
    """
    assert run(sys.executable, "-Werror", "-c", script) == "max_pool2d add False\n"


def test_leaving_restores_the_dispatcher_even_after_an_error():
    def tables():
        names = ["max_pool2d", "avg_pool3d_backward", "adaptive_avg_pool2d", "add_.Tensor", "histc"]
        return [torch._C._dispatch_dump_table(f"aten::{name}") for name in names]

    def fail_inside():
        with tenon.torch.enabled(binary_ops=True, histc=True):
            assert all(now != then for now, then in zip(tables(), before, strict=True))
            raise KeyError

    before = tables()
    with pytest.raises(KeyError):
        fail_inside()
    assert tables() == before
    assert not pools_on_tenon()


def test_blocks_nest_and_the_innermost_decides():
    def histc_ops():
        return outcome(lambda: torch.histc(torch.rand(9))).ops

    with tenon.torch.enabled():
        with tenon.torch.enabled(histc=True):
            assert histc_ops() == ["histogram"]
            tenon.torch.disable()
            assert not pools_on_tenon()
        assert pools_on_tenon()
        assert histc_ops() == []
    assert not pools_on_tenon()


def test_enable_lasts_until_disable():
    tenon.torch.enable()
    tenon.torch.enable()
    try:
        with tenon.torch.enabled():
            pass
        assert pools_on_tenon()
    finally:
        tenon.torch.disable()
    assert not pools_on_tenon()
    tenon.torch.disable()


def test_blocks_on_two_threads_may_end_in_any_order():
    entered, may_leave = threading.Event(), threading.Event()

    def stay_inside():
        with tenon.torch.enabled():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=stay_inside)
    try:
        with tenon.torch.enabled():
            thread.start()
            entered.wait()
        assert pools_on_tenon()
    finally:
        may_leave.set()
        thread.join()
    assert not pools_on_tenon()


def test_every_thread_runs_on_tenon():
    def pool_on_threads():
        with ThreadPoolExecutor(3) as threads:
            passes = threads.map(lambda x: with_gradient(torch.nn.MaxPool2d(3, 2), x), images)
            return [tensor for tensors in passes for tensor in tensors]

    images = torch.randn(12, 2, 4, 32, 32)
    assert len(on_tenon(pool_on_threads, exact=True)) == 24


def test_a_kernel_outlives_its_block_for_a_thread_that_is_inside_it():
    def live_kernels():
        name = "_kernel.<locals>.kernel"
        functions = (f for f in gc.get_objects() if type(f) is types.FunctionType)
        return {f for f in functions if f.__qualname__ == name}

    before = live_kernels()
    with tenon.torch.enabled():
        installed = [*map(weakref.ref, live_kernels() - before)]
    for _ in range(3):
        with tenon.torch.enabled():
            pass
    assert installed
    assert all(kernel() is not None for kernel in installed)


def test_a_kernel_that_someone_else_registered_is_kept():
    x = torch.ones(1, 2, 2, dtype=torch.int64)
    library = torch.library.Library("aten", "IMPL")
    try:
        library.impl("max_pool3d_with_indices", lambda x, *_: (x + 7, x), "CPU")
        assert on_tenon(lambda: F.max_pool3d(x, 1, return_indices=True)) == []
        assert F.max_pool3d(x, 1).max() == 8
    finally:
        library._destroy()


LARGE = (2, 16, 4096, 4)
BINARY = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}


def test_binary_ops_and_histc_are_off_by_default():
    x = torch.rand(LARGE)
    assert on_tenon(lambda: (x + x[0, 0, 0], torch.histc(x)), exact=True) == []


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", BINARY)
def test_large_binary_ops_run_on_tenon(name, dtype):
    rng = np.random.default_rng(0)
    x = random_tensor(rng, (1, 16, 4096, 4), dtype).repeat(2, 1, 1, 1)
    y, row = x.flip(1), random_tensor(rng, [4], dtype)
    op, in_place = getattr(torch.Tensor, name), getattr(torch.Tensor, f"{name}_")

    ops = on_tenon(lambda: (op(x, row), in_place(x.clone(), row)), exact=True, binary_ops=True)
    assert ops == [BINARY[name]] * 2

    def on_equal_shapes():
        return op(channels_last(x), channels_last(y)), in_place(x.clone(), y)

    is_quicker = x.element_size() == 2 and name != "div"
    assert on_tenon(on_equal_shapes, exact=True, binary_ops=True) == ops * is_quicker


def test_autograd_sees_a_large_op_in_place():
    def square_and_shift(x):
        shifted = x * x
        shifted += x
        assert shifted._version == 1
        return shifted

    x = torch.randn(LARGE).bfloat16()
    assert "add" in on_tenon(lambda: with_gradient(square_and_shift, x), binary_ops=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x[0] + x[1],
        lambda x: torch.add(x, x, alpha=0.3),
        lambda x: torch.add(x, x, alpha=True),
        lambda x: x + x.double(),
        lambda x: x + channels_last(x),
        lambda x: x.mT * x.mT,
        lambda x: x + x[:, :2],
        lambda x: x + torch.ones(2, 1, 1, 1, 1),
        lambda x: x.clone().add_(torch.ones(2, 1, 1, 1, 1)),
        lambda x: (y := x.clone()).add_(y[0, 0, 1]),
        lambda x: torch.div(x, x, rounding_mode="floor"),
    ],
)
def test_other_binary_calls_are_left_to_pytorch(call):
    x = torch.randn(LARGE).bfloat16()
    assert on_tenon(lambda: call(x), exact=True, binary_ops=True) == []


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("dtype", [*ALL[:6], *FLOATS, "complex64"])
@pytest.mark.filterwarnings("ignore:.*support is experimental")
def test_numbers_keep_pytorchs_promotion(name, dtype):
    tensors = [channels_last(torch.rand(2, 3, 4) * 9), torch.tensor(3.0), torch.ones(0, 2)]
    for x in (tensor.to(getattr(torch, dtype)) for tensor in tensors):
        for number in (True, 300, 0.1, 2j):

            def in_place(x=x, number=number):
                y = getattr(x.clone(), f"{name}_")(number)
                return y, torch.tensor(y._version)

            op = getattr(torch, name)
            for call in (lambda x=x, n=number, op=op: (op(x, n), op(n, x), op(n, n)), in_place):
                on_tenon(call, (x, number), exact=True, binary_ops=True)


@pytest.mark.parametrize("bounds", [(0, 0), (-1, 1), (2, 2)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_histc_runs_on_tenon(dtype, bounds):
    # No value but the extremes is on an edge.
    x = torch.cat([torch.arange(-63, 64, 2) / 32, torch.tensor([-2, 2])]).to(dtype).view(6, 11).T
    assert on_tenon(lambda: torch.histc(x, 8, *bounds), exact=True, histc=True) == ["histogram"]


def test_histc_bins_values_on_edges_as_numpy_does():
    x = torch.from_numpy(np.linspace(0, 0.7, 101))
    expected = np.histogram(x.numpy(), 100, (0, 0.7))[0].tolist()
    assert torch.histc(x, 100, 0, 0.7).tolist() != expected
    with tenon.torch.enabled(histc=True):
        assert torch.histc(x, 100, 0, 0.7).tolist() == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.histc(torch.tensor([1, torch.nan])),
        lambda: torch.histc(torch.tensor([1, torch.inf])),
        lambda: torch.histc(torch.ones(3), 4),
        lambda: torch.histc(torch.ones(0), 4),
        lambda: torch.histc(torch.ones(3), 0, 0, 1),
        lambda: torch.histc(torch.ones(3), 4, 2, 1),
        lambda: torch.histc(torch.ones(3).long(), 4, 0, 2),
        lambda: torch.histc(torch.ones(3).half(), 4, 0, 2),
    ],
)
def test_other_histc_calls_are_left_to_pytorch(call):
    assert on_tenon(call, exact=True, histc=True) == []
