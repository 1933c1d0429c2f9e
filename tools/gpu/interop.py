"""What only a real GPU can show: exchange with PyTorch and CuPy, graphs, and very large tensors."""

import importlib
import importlib.util
import sys
import traceback

import torch

import tenon


def delay() -> None:
    """Keeps PyTorch's current stream busy, so that work which does not wait for it runs first."""
    torch.cuda._sleep(200_000_000)


def queue_of(stream: torch.cuda.Stream) -> tenon.Queue:
    return tenon.Queue(f"gpu:{stream.device.index}", stream.cuda_stream)


def exchange_copies_nothing() -> None:
    x = torch.arange(24.0, device="cuda").reshape(4, 6)[1:, ::2]
    tensor = tenon.from_dlpack(x)
    assert tensor.device == "gpu:0"
    assert torch.from_dlpack(tensor).data_ptr() == x.data_ptr()
    assert torch.equal(torch.from_dlpack(tenon.add(x, 1)), x + 1)


def a_call_waits_for_its_inputs_stream() -> None:
    for queue in (None, tenon.Queue("gpu:0")):
        x = torch.zeros(1000, device="cuda")
        tenon.add(x, 1)  # Loading a kernel may wait for the device, and would hide a fault.
        x.fill_(0)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            delay()
            x.fill_(1)
            result = tenon.add(x, 1, queue=queue)
        assert torch.from_dlpack(result.to("cpu")).eq(2).all()


def a_consumer_waits_for_the_calls_queue() -> None:
    x = torch.full((1000,), 5.0, device="cuda")
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        delay()
        result = tenon.add(x, 2, queue=queue_of(stream))
    assert torch.from_dlpack(result).eq(7).all()


def bad_data_is_raised_once() -> None:
    x = torch.arange(3, device="cuda")
    tenon.floor_divide(x, x)
    messages = []
    for _ in range(2):
        try:
            tenon.synchronize("gpu:0")
        except ValueError as error:
            messages.append(str(error))
    assert messages == ["floor_divide: y holds a 0, but an integer divisor must not be zero"]


def calls_replay_in_a_graph() -> None:
    x = torch.zeros(2, 8, 32, 32, device="cuda")
    counts = torch.zeros(10, dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        queue = queue_of(torch.cuda.current_stream())
        pooled = tenon.max_pool2d(x, kernel_size=2, queue=queue)
        tenon.histogram(pooled, bins=10, out=counts, queue=queue)
        tenon.floor_divide(counts, counts, queue=queue)
        del pooled
    for _ in range(2):
        x.normal_()
        graph.replay()
        expected = tenon.histogram(torch.nn.functional.max_pool2d(x, 2).cpu(), bins=10)
        assert torch.equal(counts.cpu(), torch.from_dlpack(expected))


def indices_pass_32_bits() -> None:
    size = 2**32 + 6
    x = torch.zeros(size, dtype=torch.uint8, device="cuda")
    x[-1] = 9
    assert torch.from_dlpack(tenon.add(x, 1))[-2:].tolist() == [1, 10]
    assert torch.from_dlpack(tenon.histogram(x, bins=2)).tolist() == [size - 1, 1]
    values, indices = tenon.max_pool1d_with_indices(x[None], kernel_size=2, stride=size - 2)
    assert torch.from_dlpack(values).tolist() == [[0, 9]]
    assert torch.from_dlpack(indices).tolist() == [[0, size - 1]]


def the_current_device_stays() -> None:
    x = tenon.from_dlpack(torch.ones(3)).to("gpu:1")
    result = tenon.add(x, x)
    assert (result.device, torch.cuda.current_device()) == ("gpu:1", 0)
    assert torch.from_dlpack(result.to("cpu")).tolist() == [2, 2, 2]


def cupy_arrays_go_in_and_out() -> None:
    cupy = importlib.import_module("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.arange(5, dtype="float32")
        assert cupy.from_dlpack(tenon.multiply(x, x)).tolist() == [0, 1, 4, 9, 16]


def main() -> int:
    checks = {
        exchange_copies_nothing: True,
        a_call_waits_for_its_inputs_stream: True,
        a_consumer_waits_for_the_calls_queue: True,
        bad_data_is_raised_once: True,
        calls_replay_in_a_graph: True,
        indices_pass_32_bits: torch.cuda.mem_get_info()[0] > 12 * 2**30,
        the_current_device_stays: torch.cuda.device_count() > 1,
        cupy_arrays_go_in_and_out: importlib.util.find_spec("cupy") is not None,
    }
    failures = 0
    for check, is_possible in checks.items():
        outcome = "passed" if is_possible else "not possible on this machine"
        try:
            if is_possible:
                check()
        except Exception:
            outcome = f"FAILED\n{traceback.format_exc()}"
            failures += 1
        print(f"{check.__name__}: {outcome}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
