"""A call of each reduction, norm, product and indexing op, for the tests that walk the registry."""

import torch


def layer_calls(make):
    """`make(*shape)` gives positive floats. An input's batch, if any, is dim 0, of size 2."""
    x, places = make(2, 3, 4), torch.tensor([3, -1, 0, 1, 0])
    calls = {
        op: ([x], {"axes": [-1]}) for op in ("sum", "mean", "amax", "amin", "any", "all", "var")
    }
    calls |= {
        op: ([x], {})
        for op in ("argmax", "argmin", "cumsum", "softmax", "log_softmax", "tril", "triu")
    }
    calls |= {
        f"conv{n}d": ([make(2, 3, *[5] * n), make(4, 3, *[3] * n), make(4)], {"padding": [1]})
        for n in (1, 2, 3)
    }
    return calls | {
        "layer_norm": ([x, make(4), make(4)], {}),
        "rms_norm": ([x, make(4)], {}),
        "batch_norm": ([x, make(3), make(3), make(3), make(3)], {}),
        "matmul": ([x, make(4, 5)], {}),
        "attention": ([x, make(2, 5, 4), make(2, 5, 6)], {}),
        "take": ([x, places], {"axis": -1}),
        "pad": ([x], {"padding": [1, 2]}),
        "quantize": ([x.float(), torch.tensor([0.5, 0.25, 1])], {}),
        "dequantize": ([x.to(torch.int8), torch.tensor([0.5, 0.25, 1], dtype=x.dtype)], {}),
    }


# They have no input.
FACTORIES = {"full", "arange"}
