"""Hashes of exact results. A change to one is a change to the product: list it in the manual."""

import hashlib

import numpy as np

import tenon

PINNED = {
    "exp": "ad6a162522ab",
    "tanh": "d7901aa75858",
    "erf": "5bb3611c0b6a",
    "sin": "b0479c7a987f",
    "gelu": "ac5e2be8ec34",
    "sum": "a2afd88c78c7",
    "var": "b52d0e396070",
    "cumsum": "e709940bf49a",
    "softmax": "2141875d38a1",
    "layer_norm": "ef72460ddb73",
    "log": "d8958a3bae20",
    "pow": "cf7729febe5a",
    "atan2": "80d67e5219ac",
    "matmul": "c2fede352663",
    "conv2d": "d81770c9eb59",
    "attention": "07882e72967e",
    "avg_pool2d": "1377081b093d",
}


def numbers(*shape, seed=1):
    """From integers alone, so that they are the same everywhere."""
    counts = np.arange(np.prod(shape), dtype=np.uint64) + seed
    return ((counts * counts * 2654435761 % 65521).astype(np.float32) / 8192 - 4).reshape(shape)


def hashes_by(call):
    """`call(op, inputs, attributes)` gives an exact result as a NumPy array."""
    x, image = numbers(7, 1300), numbers(2, 30, 9, 9)
    unary = ["exp", "tanh", "erf", "sin", "gelu", "sum", "var", "cumsum", "softmax", "layer_norm"]
    calls = dict.fromkeys(unary, ([x], {}))
    calls |= {
        "log": ([np.abs(x) + 1], {}),
        "pow": ([np.abs(x), x[0]], {}),
        "atan2": ([x, x[0]], {}),
        "matmul": ([x, numbers(1300, 19, seed=2)], {}),
        "conv2d": ([image, numbers(5, 30, 3, 3, seed=3), numbers(5)], {"padding": 1}),
        "attention": ([image, image / 8, image], {"causal": True}),
        "avg_pool2d": ([image], {"kernel_size": 3, "stride": 1}),
    }
    return {op: hashlib.sha256(call(op, *calls[op]).tobytes()).hexdigest()[:12] for op in calls}


def hashes_on(device):
    def call(op, inputs, attributes):
        moved = [tenon.from_dlpack(each).to(device) for each in inputs]
        return np.from_dlpack(getattr(tenon, op)(*moved, **attributes, exact=True).to("cpu"))

    return hashes_by(call)
