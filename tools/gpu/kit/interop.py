"""Streams, graphs and memory, shared with PyTorch and CuPy."""

import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

import tenon

from .results import Check, SkippedError, Target


@dataclass
class Host:
    """PyTorch on the target. On the CPU its streams do nothing, and a graph is a plain call."""

    target: Target

    def full(self, value: float) -> torch.Tensor:
        """Every stream may use the result."""
        x = torch.full((1000,), value, device=self.target.torch_device)
        self.module.synchronize()
        return x

    @property
    def module(self) -> Any:  # noqa: ANN401
        return torch.get_device_module(self.target.torch_device)

    def delay(self) -> None:
        """Keeps the current stream busy, so that work which does not wait for it runs first."""
        if self.target.is_gpu:
            torch.cuda._sleep(200_000_000)

    def side_queue(self, delayed: bool = False) -> tenon.Queue:
        """A queue on one of PyTorch's streams, which are non-blocking and never destroyed."""
        stream = self.module.Stream()
        if delayed:
            with self.module.stream(stream):
                self.delay()
        return tenon.Queue(self.target.device, stream.cuda_stream if self.target.is_gpu else None)

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Warms `work` up on a side stream, as PyTorch's manual advises, and captures it."""
        with self.module.stream(self.module.Stream()):
            work()
        if not self.target.is_gpu:
            return work
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            work()
        return partial(graph.replay)

    def cupy(self) -> Any:  # noqa: ANN401
        if not self.target.is_gpu or importlib.util.find_spec("cupy") is None:
            raise SkippedError("it needs a GPU and CuPy")
        return importlib.import_module("cupy")


def assert_all(result: object, value: float) -> None:
    values = torch.from_dlpack(result)
    assert values.eq(value).all(), f"expected {value} throughout, but got {values.unique()}"


def exchange_copies_nothing(host: Host) -> None:
    x = torch.arange(24.0, device=host.target.torch_device).reshape(4, 6)[1:, ::2]
    tensor = tenon.from_dlpack(x)
    assert tensor.device == host.target.device
    assert torch.from_dlpack(tensor).data_ptr() == x.data_ptr()
    assert torch.equal(torch.from_dlpack(tenon.add(x, 1)), x + 1)


def a_call_follows_the_current_stream(host: Host) -> None:
    for queue in (None, tenon.Queue(host.target.device), host.side_queue()):
        x = host.full(0.0)
        with host.module.stream(host.module.Stream()):
            host.delay()
            x.fill_(1)
            assert_all(tenon.add(x, 1, queue=queue), 2)


def a_consumer_waits_for_the_calls_queue(host: Host) -> None:
    x = host.full(5.0)
    assert_all(tenon.add(x, 2, queue=host.side_queue(delayed=True)), 7)


def out_is_ordered_back(host: Host) -> None:
    for is_named in (False, True):
        x, out = host.full(3.0), host.full(0.0)
        queue = host.side_queue(delayed=True) if is_named else None
        host.delay()
        with host.module.stream(host.module.Stream()):
            tenon.add(x, 1, out=out, queue=queue)
            assert_all(out, 4)


def a_temporary_input_is_read_before_it_is_reused(host: Host) -> None:
    for is_named in (False, True):
        queue = host.side_queue(delayed=True) if is_named else None
        host.delay()
        with host.module.stream(host.module.Stream()):
            filled = partial(torch.full, (1000,), device=host.target.torch_device)
            result = tenon.add(filled(8.0), 1, queue=queue)
            filled(-1.0)
            assert_all(result, 9)


def a_non_blocking_queue_waits_for_the_default_stream(host: Host) -> None:
    x = tenon.from_dlpack(host.full(10.0))
    host.delay()
    doubled = tenon.multiply(x, 2)
    assert_all(tenon.add(doubled, 1, queue=host.side_queue()), 21)


def bad_data_is_raised_once(host: Host) -> None:
    x = torch.arange(3, device=host.target.torch_device)
    message = ""
    try:
        tenon.floor_divide(x, x)
        tenon.synchronize(host.target.device)
    except ValueError as error:
        message = str(error)
    assert message == "floor_divide: y holds a 0, but an integer divisor must not be zero"
    tenon.synchronize(host.target.device)


def calls_replay_in_a_graph(host: Host) -> None:
    x = torch.zeros(2, 8, 32, 32, device=host.target.torch_device)
    counts = torch.zeros(10, dtype=torch.int64, device=host.target.torch_device)
    shift = tenon.add(host.full(0.0)[:16], 0.5)
    kept = {}

    def work() -> None:
        shifted = tenon.add(tenon.max_pool2d(x * 2, kernel_size=2), shift)
        tenon.histogram(shifted, bins=10, out=counts)
        kept["result"] = torch.from_dlpack(tenon.add(counts, 1))

    replay = host.capture(work)
    for _ in range(2):
        x.normal_()
        replay()
        expected = tenon.histogram(torch.nn.functional.max_pool2d(x * 2, 2).cpu() + 0.5, bins=10)
        assert torch.equal(counts.cpu(), torch.from_dlpack(expected))
        assert torch.equal(kept["result"], counts + 1)


def indices_pass_32_bits(host: Host) -> None:
    if host.target.is_gpu and torch.cuda.mem_get_info()[0] < 12 * 2**30:
        raise SkippedError("it needs 12 GiB of the GPU's memory")
    size = (2**32 if host.target.is_gpu else 2**16) + 6
    x = torch.zeros(size, dtype=torch.uint8, device=host.target.torch_device)
    x[-1] = 9
    assert torch.from_dlpack(tenon.add(x, 1))[-2:].tolist() == [1, 10]
    assert torch.from_dlpack(tenon.histogram(x, bins=2)).tolist() == [size - 1, 1]
    values, indices = tenon.max_pool1d_with_indices(x[None], kernel_size=2, stride=size - 2)
    assert torch.from_dlpack(values).tolist() == [[0, 9]]
    assert torch.from_dlpack(indices).tolist() == [[0, size - 1]]


def the_current_device_stays(host: Host) -> None:
    if not host.target.is_gpu or torch.cuda.device_count() < 2:
        raise SkippedError("it needs two GPUs")
    x = tenon.from_dlpack(torch.ones(3)).to("gpu:1")
    result = tenon.add(x, x)
    assert (result.device, torch.cuda.current_device()) == ("gpu:1", 0)
    assert_all(result.to("cpu"), 2)


def cupy_arrays_go_in_and_out(host: Host) -> None:
    cupy = host.cupy()
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.arange(5, dtype="float32")
        assert cupy.from_dlpack(tenon.multiply(x, x)).tolist() == [0, 1, 4, 9, 16]


def managed_memory_goes_in(host: Host) -> None:
    cupy = host.cupy()
    x = cupy.ndarray((5,), "float32", cupy.cuda.malloc_managed(20))
    x.fill(3)
    assert_all(tenon.add(x, 1), 4)


def pytorchs_pooling_runs_on_tenon_in_deterministic_mode(host: Host) -> None:
    x = torch.randn(2, 8, 19, 23, device=host.target.torch_device, requires_grad=True)
    on_host = x.detach().cpu().requires_grad_()
    torch.nn.functional.adaptive_avg_pool2d(on_host, 5).sum().backward()
    torch.use_deterministic_algorithms(True)
    try:
        with tenon.torch.enabled(cuda=host.target.is_gpu):
            torch.nn.functional.adaptive_avg_pool2d(x, 5).sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(x.grad, on_host.grad, check_device=False)


CHECKS = [
    exchange_copies_nothing,
    a_call_follows_the_current_stream,
    a_consumer_waits_for_the_calls_queue,
    out_is_ordered_back,
    a_temporary_input_is_read_before_it_is_reused,
    a_non_blocking_queue_waits_for_the_default_stream,
    bad_data_is_raised_once,
    calls_replay_in_a_graph,
    indices_pass_32_bits,
    the_current_device_stays,
    pytorchs_pooling_runs_on_tenon_in_deterministic_mode,
    cupy_arrays_go_in_and_out,
    managed_memory_goes_in,
]


def run_twice(check: Callable[[Host], None], host: Host) -> None:
    """Loading a kernel may wait for the device, and so hide a race the first time."""
    for _ in range(2):
        check(host)
        host.module.synchronize()


def checks(target: Target) -> list[Check]:
    host = Host(target)
    return [Check(check.__name__, partial(run_twice, check, host)) for check in CHECKS]
