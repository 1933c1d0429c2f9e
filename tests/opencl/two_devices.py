"""Devices, queues, memory, bad data, the program cache and fallback."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from host_queue import CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, HostQueue
from numpy.testing import assert_array_equal
from transfers import fetch, on

import tenon

FIRST, SECOND = DEVICES = ["opencl:0", "opencl:1"]


def builds():
    return ctypes.c_int.in_dll(ctypes.CDLL(None), "shim_builds").value


@pytest.mark.parametrize("device", DEVICES)
def test_an_op_runs_on_the_device_of_its_inputs(device):
    x = on(device, [1, 2, 3], "float32")
    with tenon.trace() as calls:
        total = tenon.add(x, x)
    assert [(call.backend, call.device) for call in calls] == [("opencl", device)]
    assert total.device == device
    assert total.__dlpack_device__() == (4, DEVICES.index(device))
    assert_array_equal(fetch(total), [2, 4, 6])


@pytest.mark.parametrize("other", [SECOND, "cpu"])
def test_inputs_on_two_devices_are_refused_naming_both(other):
    with pytest.raises(ValueError, match=f"{FIRST}.*{other}"):
        tenon.add(on(FIRST, [1]), on(other, [1]))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "int64"])
def test_to_moves_data_of_any_strides(dtype):
    x = (np.arange(120) % 7).astype(dtype).reshape(4, 5, 6)[::-1, 1:, ::2].transpose(2, 0, 1)
    moved = on(FIRST, x).to(SECOND)
    assert moved.device == SECOND
    assert_array_equal(fetch(moved), x, strict=True)


def test_an_op_runs_on_the_named_queue_and_does_not_wait_for_it():
    x, out = on(FIRST, [1, 2, 3]), on(FIRST, [0, 0, 0])
    same_memory = tenon.from_dlpack(out)
    host = HostQueue(x)
    with host.held():
        tenon.add(x, 10, out=out, queue=host.queue)
        assert_array_equal(fetch(tenon.add(same_memory, 1)), [1, 1, 1])
    host.queue.synchronize()
    assert_array_equal(fetch(same_memory), [11, 12, 13])


def test_a_consumer_on_the_default_queue_is_ordered_after_the_producer():
    x = on(FIRST, [1, 2, 3])
    host = HostQueue(x)
    with host.held():
        produced = tenon.multiply(x, 7, queue=host.queue)

        class Foreign:
            __dlpack__ = produced.__dlpack__

        consumed = tenon.add(Foreign(), 1)
    assert_array_equal(fetch(consumed), [8, 15, 22])


def test_tensors_may_be_dropped_while_their_queue_works():
    values = np.arange(100_000)
    x = on(FIRST, values)
    host = HostQueue(x)
    with host.held():
        for _ in range(10):
            x = tenon.add(x, 1, queue=host.queue)
        # These would take the place of any memory that had been freed too soon.
        others = [on(FIRST, np.full_like(values, -1)) for _ in range(10)]
    assert_array_equal(fetch(x), values + 10)
    assert all((fetch(other) == -1).all() for other in others)


def test_a_queue_may_be_dropped_while_it_works():
    x = on(SECOND, np.arange(100_000))
    for _ in range(50):
        tenon.remainder(x, x, queue=tenon.Queue(SECOND))
    gc.collect()
    # None of their errors passes to a queue that comes later.
    for _ in range(50):
        queue = tenon.Queue(SECOND)
        tenon.remainder(x, tenon.add(x, 1, queue=queue), queue=queue)
        queue.synchronize()


def test_an_unusable_queue_is_refused():
    x = on(FIRST, [1])
    elsewhere = HostQueue(on(SECOND, [1]))
    with pytest.raises(ValueError, match=f"{SECOND}.*{FIRST}|{FIRST}.*{SECOND}"):
        tenon.add(x, x, queue=elsewhere.queue)
    with pytest.raises(ValueError, match=f"another OpenCL context than {FIRST}'s"):
        tenon.add(x, x, queue=tenon.Queue(FIRST, elsewhere.handle.value))
    unordered = HostQueue(x, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    with pytest.raises(ValueError, match="out of order"):
        tenon.add(x, x, queue=unordered.queue)


def test_a_large_launch_covers_every_element():
    x = np.random.default_rng(0).integers(0, 1 << 20, (1, 2100, 2001), np.int32)
    on_device = on(FIRST, x)
    assert_array_equal(fetch(tenon.subtract(on_device, 1)), x - 1)
    # Here a work-group's part is longer than the shortest.
    assert_array_equal(fetch(tenon.bincount(on_device)), np.bincount(x.ravel()))


def test_running_out_of_memory_is_an_error():
    size = 1 << 20
    column, row = on(FIRST, np.zeros((size, 1))), on(FIRST, np.zeros(size))
    with pytest.raises(MemoryError, match=f"{size * size * 8} bytes on {FIRST}"):
        tenon.add(column, row)
    assert_array_equal(fetch(tenon.add(on(FIRST, [1]), 1)), [2])


BAD_DATA = [
    ("floor_divide", [[4, 5], [2, 0]], {}),
    ("max_pool1d_backward", [[[1.0]], [[1.0, 2.0]], [[2]]], {"kernel_size": 2}),
    ("bincount", [[3, -2]], {}),
    ("bincount", [[3, 1 << 40]], {}),
    ("histogram_by_edges", [[1], [0, 5, 4]], {}),
    ("histogram_by_edges", [[[1], [2]], [[0, 4, 5], [0, 5, 4]]], {"batch_dims": 1}),
]


@pytest.mark.parametrize(("op", "inputs", "attributes"), BAD_DATA)
@pytest.mark.parametrize("met_by", ["synchronize", "download"])
def test_bad_data_is_reported_once_in_the_hosts_words(op, inputs, attributes, met_by):
    function = getattr(tenon, op)
    with pytest.raises(ValueError, match=op) as on_host:
        function(*map(np.array, inputs), **attributes)
    result = function(*(on(FIRST, values) for values in inputs), **attributes)
    meet = {"synchronize": lambda: tenon.synchronize(FIRST), "download": lambda: fetch(result)}
    with pytest.raises(ValueError, match=op) as on_device:
        meet[met_by]()
    assert str(on_host.value) in str(on_device.value)
    tenon.synchronize(FIRST)
    assert fetch(result).shape == result.shape


def test_bad_data_stays_on_its_queue_and_the_first_is_kept():
    x, queue = on(FIRST, [0, -1]), tenon.Queue(FIRST)
    tenon.fmod(x, x, queue=queue)
    tenon.bincount(x, queue=queue)
    for device in DEVICES:
        tenon.synchronize(device)
    with pytest.raises(ValueError, match=r"^fmod: y holds a 0"):
        queue.synchronize()
    queue.synchronize()


def test_a_program_is_built_once_for_a_device_even_under_threads():
    """No other test here computes in uint64."""
    for device in DEVICES:
        before = builds()
        inputs = [on(device, np.arange(size), "uint64") for size in range(1, 9)]
        with ThreadPoolExecutor(len(inputs)) as pool:
            squares = list(pool.map(lambda x: fetch(tenon.multiply(x, x)), inputs))
        assert_array_equal(squares[-1], np.arange(8) ** 2)
        assert_array_equal(fetch(tenon.less(inputs[2], 1)), [True, False, False])
        assert builds() == before + 1


@pytest.mark.parametrize("own_queues", [False, True])
def test_threads_share_kernels(own_queues):
    def work(seed):
        device = DEVICES[seed % 2]
        queue = tenon.Queue(device) if own_queues else None
        values = np.random.default_rng(seed).integers(0, 50, 1000 + seed)
        x = on(device, values)
        for step in range(1, 101):
            x = tenon.add(x, seed, queue=queue)
            if step % 25 == 0:
                counts = fetch(tenon.bincount(x, queue=queue))
                assert_array_equal(counts, np.bincount(values + step * seed))
        return fetch(x) - values

    with ThreadPoolExecutor(6) as pool:
        for seed, gained in enumerate(pool.map(work, range(6))):
            assert (gained == 100 * seed).all()


@pytest.fixture
def set_policy():
    yield tenon.set_fallback_policy
    tenon.set_fallback_policy("deny")


def weighed(x):
    """A call that the plug-in declines: it cannot add weights in the reference's order."""
    return tenon.bincount(on(FIRST, [1, 0]), x, exact=True)


def test_fallback_is_denied_by_default():
    with pytest.raises(NotImplementedError, match="set_fallback_policy"):
        weighed(on(FIRST, [4.0, 8]))


def test_fallback_may_warn_once_for_each_op(set_policy, capfd):
    set_policy("warn")
    for _ in range(3):
        assert_array_equal(fetch(weighed(on(FIRST, [4.0, 8]))), [8, 4])
    assert sum("bincount" in line for line in capfd.readouterr().err.splitlines()) == 1


def test_allowed_fallback_shows_in_the_trace(set_policy):
    set_policy("allow")
    x = on(FIRST, [4.0, 8])
    with tenon.trace() as calls:
        sums = weighed(x)
    (call,) = (call for call in calls if call.op == "bincount")
    assert (call.backend, call.fallback_from, sums.device) == ("cpu", FIRST, FIRST)
    assert_array_equal(fetch(sums), [8, 4])
    set_policy("deny")
    with pytest.raises(NotImplementedError, match="set_fallback_policy"):
        weighed(x)


def test_gradients_stay_on_the_device():
    x, bias = on(FIRST, [[1.0, 2], [3, 4]]), on(FIRST, [10.0, 20])
    of_x, of_bias = tenon.vjp("multiply", [x, bias], x)
    assert_array_equal(fetch(of_x), [[10, 40], [30, 80]])
    assert_array_equal(fetch(of_bias), [10, 20])
    assert_array_equal(fetch(tenon.vjp("pow", [bias, 3], bias)[0]), [3000, 24000])
    assert_array_equal(fetch(tenon.concat([bias, bias])), [10, 20, 10, 20])
