"""The calls that are timed, each with its peers and its right answer."""

import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch

import tenon

Call = Callable[..., Any]
Shape = tuple[int, ...]
Window = tuple[int, int, int]  # Kernel size, stride and padding.

LARGE = 1 << 23
PEERS = ("PyTorch", "oneDNN", "ONNX Runtime", "NumPy")


@dataclass
class Case:
    name: str
    ours: Call
    peers: dict[str, Call]
    expected: Any  # Of the last output.
    exact: bool = True


def random(shape: Shape, dtype: str) -> torch.Tensor:
    if "float" in dtype:
        return torch.randn(shape).to(getattr(torch, dtype))
    return torch.randint(1, 256, shape, dtype=getattr(torch, dtype))


def describe(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')} {'x'.join(map(str, tensor.shape))}"


def onnx_runtime(op: str, x: torch.Tensor, window: dict[str, list[int]]) -> dict[str, Call]:
    """Empty where ONNX Runtime is not installed, or has no such kernel."""
    if (
        x.dtype != torch.float32
        or not x.is_contiguous()
        or not importlib.util.find_spec("onnxruntime")
    ):
        return {}
    import onnxruntime
    from onnx import TensorProto, helper

    counting = {"count_include_pad": 1} if op == "AveragePool" else {}
    attributes = {"kernel_shape": window["kernel_size"], "strides": window["stride"], **counting}
    node = helper.make_node(op, ["x"], ["y"], pads=window["padding"] * 2, **attributes)
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)
    graph = helper.make_graph([node], op, [given], [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 19)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return {"ONNX Runtime": partial(session.run, None, {"x": x.numpy()})}


def onednn(ours: Call) -> dict[str, Call]:
    """Empty where that backend is not built, or declines."""
    call = partial(ours, backend="onednn")
    try:
        call()
    except NotImplementedError:
        return {}
    return {"oneDNN": call}


def pooling(kind: str, shape: Shape, dtype: str, sizes: Window, last: bool = False) -> Case:
    """`kind` is max, avg, indices or backward."""
    x = random(shape, dtype)
    x = x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x
    rank = len(shape) - 2
    window = {
        name: [size] * rank
        for name, size in zip(("kernel_size", "stride", "padding"), sizes, strict=True)
    }
    op = f"{'avg' if kind == 'avg' else 'max'}_pool{rank}d"
    op += "_with_indices" * (kind in ("indices", "backward"))
    inputs = [x]
    peer = partial(getattr(torch.nn.functional, op), x, **window)
    expected = peer()[1] if kind == "indices" else peer()
    if kind == "backward":
        values, indices = expected
        inputs = [torch.randn_like(values), x, indices]
        backward = getattr(torch.ops.aten, f"{op}_backward")
        rest = (*window.values(), [1] * rank, False, indices)
        peer = partial(backward, *inputs[:2], *rest)
        expected = backward(inputs[0].float(), x.float(), *rest).to(x.dtype)
        op = f"max_pool{rank}d_backward"
    ours = partial(getattr(tenon, op), *map(tenon.from_dlpack, inputs), **window)
    peers: dict[str, Call] = {"PyTorch": peer, **onednn(ours)}
    if kind in ("max", "avg"):
        peers |= onnx_runtime("MaxPool" if kind == "max" else "AveragePool", x, window)
    name = f"{op} {describe(x)}{' channels-last' * last}, k{sizes[0]} s{sizes[1]} p{sizes[2]}"
    return Case(name, ours, peers, expected, exact=kind in ("max", "indices"))


def histogram(size: int, dtype: str, bins: int, low: int, high: int) -> Case:
    x = random((size,), dtype)
    values = (x.float() if dtype == "bfloat16" else x).numpy()
    count = partial(np.histogram, values, bins, (low, high) if low != high else None)
    peers: dict[str, Call] = {} if dtype == "bfloat16" else {"NumPy": count}
    peers["PyTorch"] = (
        partial(torch.histc, x, bins, low, high) if "float" in dtype else partial(torch.bincount, x)
    )
    name = f"histogram {describe(x)}, {bins} bins{', automatic range' * (low == high)}"
    ours = partial(tenon.histogram, tenon.from_dlpack(x), bins=bins, min=low, max=high)
    # Left to find a float32 range itself, NumPy also works out the edges in float32.
    bounds = (low, high) if low != high else (values.min().item(), values.max().item())
    return Case(name, ours, peers, torch.from_numpy(np.histogram(values, bins, bounds)[0]))


def binary(op: str, x: torch.Tensor, y: torch.Tensor, note: str = "", **options: bool) -> Case:
    peers: dict[str, Call] = {"PyTorch": partial(getattr(torch, op), x, y)}
    if torch.bfloat16 not in (x.dtype, y.dtype):
        peers["NumPy"] = partial(getattr(np, op), x.numpy(), y.numpy())
    ours = partial(getattr(tenon, op), tenon.from_dlpack(x), tenon.from_dlpack(y), **options)
    return Case(
        f"{op} {describe(x)}, {describe(y)}{note}", ours, peers | onednn(ours), peers["PyTorch"]()
    )


def layer(op: str, peer: Call, *inputs: torch.Tensor, **attributes: object) -> Case:
    ours = partial(getattr(tenon, op), *map(tenon.from_dlpack, inputs), **attributes, exact=True)
    name = f"{op} {', '.join(map(describe, inputs))}"
    expected = peer(*(tensor.double() for tensor in inputs)).float()
    return Case(name, ours, {"PyTorch": partial(peer, *inputs)}, expected, exact=False)


def layer_cases() -> Iterator[Case]:
    def weights(*shape: int) -> torch.Tensor:
        return torch.randn(shape) / 64

    functional = torch.nn.functional
    rows = torch.randn(256, 1536)
    yield layer("sum", partial(torch.sum, dim=1), rows / 64, axes=[1])
    yield layer("softmax", partial(torch.softmax, dim=-1), rows)
    yield layer("layer_norm", partial(functional.layer_norm, normalized_shape=[1536]), rows)
    for m, k, n in [(128, 384, 1536), (197, 1536, 384), (1, 768, 3072)]:
        yield layer("matmul", torch.matmul, torch.randn(m, k), weights(k, n))
    image = torch.randn(1, 64, 56, 56)
    for kernel in [(64, 64, 3, 3), (256, 64, 1, 1), (64, 1, 3, 3)]:
        window = {"padding": kernel[-1] // 2, "groups": 64 // kernel[1]}
        peer = partial(functional.conv2d, **window)
        yield layer("conv2d", peer, image, weights(*kernel), **window)
    heads = (torch.randn(1, 12, 256, 64) for _ in range(3))
    yield layer("attention", functional.scaled_dot_product_attention, *heads)


def max_pooling_cases(kind: str) -> Iterator[Case]:
    shapes = [(1, 56, 264, 264), (32, 16, 200, 200), (32, 32, 100, 100), (4, 19, 10, 16, 16)]
    for shape, last, dtype in product(shapes, (False, True), ("float32", "float16", "bfloat16")):
        yield pooling(kind, shape, dtype, (3, 1, 0), last)


def other_pooling_cases() -> Iterator[Case]:
    for last in (False, True):
        yield pooling("indices", (1, 56, 264, 264), "float32", (3, 1, 0), last)
        yield pooling("max", (8, 64, 112, 112), "float32", (3, 2, 1), last)
        yield pooling("max", (4, 3, 480, 640), "float32", (2, 2, 0), last)
        yield pooling("max", (8, 256, 20, 20), "float32", (13, 1, 6), last)
        yield pooling("max", (16, 64, 4096), "float32", (4, 4, 0), last)
        yield pooling("avg", (8, 192, 35, 35), "float32", (3, 1, 1), last)
        yield pooling("max", (8, 832, 7, 7), "float32", (3, 1, 1), last)
        yield pooling("avg", (2, 32, 63, 63), "float32", (3, 3, 0), last)
        yield pooling("backward", (1, 64, 112, 112), "float32", (3, 2, 1), last)
        yield pooling("avg", (8, 128, 56, 56), "bfloat16", (2, 2, 0), last)
        yield pooling("avg", (32, 512, 7, 7), "float32", (7, 7, 0), last)


def histogram_cases() -> Iterator[Case]:
    for dtype in ("float32", "float64", "bfloat16"):
        yield histogram(LARGE, dtype, 100, -4, 4)
    yield histogram(LARGE, "float32", 2048, 0, 0)
    yield histogram(LARGE, "uint8", 256, 0, 256)
    yield histogram(LARGE, "int64", 256, 0, 256)
    yield histogram(1000, "float32", 10, -4, 4)


def elementwise_cases() -> Iterator[Case]:
    for op, dtype in [
        ("add", "float32"),
        ("add", "float16"),
        ("add", "bfloat16"),
        ("less", "float32"),
        ("floor_divide", "int32"),
    ]:
        yield binary(op, random((LARGE,), dtype), random((LARGE,), dtype))
    for shapes in [
        ((32, 64, 56, 56), (64, 1, 1)),
        ((1080, 1920, 3), (3,)),
        ((2048, 1), (2048,)),
        ((25000, 16), (25000, 1)),
        ((130000, 3), (130000, 1)),
        ((30000, 4, 3), (30000, 1, 3)),
        ((4096,), (4096,)),
        ((1,), (1,)),
    ]:
        yield binary("add", *(random(shape, "float32") for shape in shapes))
    yield binary("multiply", random((2048, 4096), "bfloat16"), random((4096,), "float32"))
    square = random((2000, 2000), "float32")
    yield binary("add", square, square.clone().T, " transposed")
    yield binary("add", square.T, square.clone().T, ", both transposed", keep_stride_order=True)
    stepped = random((800_000,), "float32")[::2]
    yield binary("add", stepped.clone(), stepped, " with a step of 2")
    image = random((4, 3, 224, 224), "float32")
    yield binary("add", image, image.to(memory_format=torch.channels_last), " channels-last")


# Each is a table in the manual. Cases are made one at a time, as together they would fill memory.
TABLES: dict[str, Callable[[], Iterator[Case]]] = {
    "Max pooling": partial(max_pooling_cases, "max"),
    "Max pooling, backward": partial(max_pooling_cases, "backward"),
    "Other pooling": other_pooling_cases,
    "Histograms": histogram_cases,
    "Elementwise": elementwise_cases,
    "Layers, exact": layer_cases,
}
