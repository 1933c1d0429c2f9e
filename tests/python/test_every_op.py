"""What holds of all ops alike: inference, `out`, layouts and empty batches."""

import numpy as np
import pytest
import torch

import tenon
from layer_calls import FACTORIES, layer_calls
from oracles.elementwise import BINARY
from support import assert_same, channels_last, dtype_name, is_unary, scrambled


def counting(*shape, dtype=torch.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return (torch.arange(int(np.prod(shape))) * 7 % 5 + 1).reshape(shape).to(dtype)


def sample_calls():
    """Each op's inputs and attributes. Where an input has a batch, it is dim 0 and of size 2."""
    x, whole, row = counting(2, 3, 4), counting(2, 3, 4, dtype=torch.int32), counting(4)
    calls = {op: ([whole, row.to(torch.uint8)], {}) for op in BINARY}
    calls |= {op: ([x], {}) for op in tenon.ops() if is_unary(op)}
    calls |= {
        "bitwise_not": ([whole], {}),
        "concat": ([x, x], {"axis": 1}),
        "take_along_axis": ([x, whole % 4], {"axis": -1}),
        "clamp": ([x, row], {}),
        "where": ([x > 2, x, row], {}),
        "cast": ([x], {"dtype": "int16"}),
        "copy": ([x], {}),
        "histogram": ([x, x], {"bins": 3, "batch_dims": 1}),
        "histogram_edges": ([x], {"bins": 3}),
        "histogram_by_edges": ([x, torch.arange(5)], {"batch_dims": 1}),
        "bincount": ([whole], {}),
    }
    calls |= layer_calls(counting)
    for n in (1, 2, 3):
        x, grad = counting(2, 3, *[8] * n), counting(2, 3, *[4] * n)
        for prefix, window in [("", {"kernel_size": 2}), ("adaptive_", {"output_size": 4})]:
            calls[f"{prefix}max_pool{n}d_with_indices"] = ([x], window)
            for op in (f"{prefix}max_pool{n}d", f"{prefix}avg_pool{n}d"):
                calls[op] = ([x], window)
                calls[f"{op}_backward"] = ([grad, x], {} if prefix else window)
    return calls


CALLS = sample_calls()
HISTOGRAMS = {"histogram", "histogram_edges", "histogram_by_edges", "bincount"}


def grouped(op, inputs):
    return [inputs] if op == "concat" else inputs


def results(backend, op, inputs, outs=None):
    out = outs and (tuple(outs) if len(outs) > 1 else outs[0])
    returned = getattr(backend, op)(*grouped(op, inputs), **CALLS[op][1], out=out)
    return returned if isinstance(returned, tuple) else (returned,)


def test_each_op_has_a_sample_call():
    assert set(CALLS) == set(tenon.ops()) - FACTORIES


@pytest.mark.parametrize("op", CALLS)
def test_inference_agrees_with_the_result_whichever_sizes_it_knows(op, rng, backend):
    inputs, attributes = CALLS[op]
    actual = results(backend, op, inputs)

    def infer(hide):
        metas = [(hide(list(t.shape)), dtype_name(t)) for t in inputs]
        return tenon.infer(op, *grouped(op, metas), **attributes)

    known = [((-1,) if op == "bincount" else t.shape, t.dtype) for t in actual]
    assert infer(lambda shape: shape) == known
    batchless = [((-1, *shape[1:]) if shape[0] == 2 else shape, dtype) for shape, dtype in known]
    assert infer(lambda shape: [-1, *shape[1:]] if shape[0] == 2 else shape) == batchless
    for share in (0.3, 0.6, 1):
        inferred = infer(lambda shape, p=share: [-1 if rng.random() < p else s for s in shape])
        for (shape, dtype), result in zip(inferred, actual, strict=True):
            assert dtype == result.dtype
            assert all(a in (b, -1) for a, b in zip(shape, result.shape, strict=True))


@pytest.mark.parametrize("op", CALLS)
def test_out_may_have_any_strides_and_inputs_are_left_alone(op, rng, backend):
    expected = [torch.from_dlpack(t) for t in results(backend, op, CALLS[op][0])]
    for _ in range(3):
        inputs = [scrambled(rng, t.clone()) for t in CALLS[op][0]]
        outs = [scrambled(rng, torch.full_like(t, 99)) for t in expected]
        results(backend, op, inputs, outs)
        for got, wanted in zip(outs + inputs, expected + CALLS[op][0], strict=True):
            assert_same(got, wanted)


@pytest.mark.parametrize("op", CALLS)
def test_out_may_overlap_an_input(op, backend):
    first, *rest = CALLS[op][0]
    expected = [torch.from_dlpack(t) for t in results(backend, op, [first, *rest])]
    memory = torch.zeros(max(first.nbytes, expected[0].nbytes) + 8, dtype=torch.uint8)
    shared = memory[: first.nbytes].view(first.dtype).view(first.shape).copy_(first)
    out = memory[8:][: expected[0].nbytes].view(expected[0].dtype).view(expected[0].shape)
    results(backend, op, [shared, *rest], [out, *map(torch.zeros_like, expected[1:])])
    assert_same(out, expected[0])


@pytest.mark.parametrize("op", CALLS)
def test_a_wrong_out_is_refused_and_nothing_is_written(op, backend):
    *right, last = (np.ones(t.shape, t.dtype) for t in results(backend, op, CALLS[op][0]))
    for wrong in (np.concatenate([last, last]), last.astype(np.uint16)):
        with pytest.raises(ValueError, match=f"^{op}: out .*, but the result is {last.dtype}"):
            results(backend, op, CALLS[op][0], [*right, wrong])
        assert all((out == 1).all() for out in [*right, wrong])


# These have no channels to keep, or give fewer dims.
CONTIGUOUS = {
    "matmul",
    "attention",
    "take",
    "sum",
    "mean",
    "amax",
    "amin",
    "any",
    "all",
    "var",
    "argmax",
    "argmin",
}


@pytest.mark.parametrize("op", [op for op in CALLS if op not in HISTOGRAMS | CONTIGUOUS])
def test_results_follow_the_inputs_layout(op, backend):
    inputs = [channels_last(t) if t.dim() > 2 else t for t in CALLS[op][0]]
    assert {t.layout for t in results(backend, op, inputs)} == {"channels_last"}
    assert {t.layout for t in results(backend, op, CALLS[op][0])} == {"contiguous"}


@pytest.mark.parametrize("op", [op for op in CALLS if op not in ("histogram_edges", "bincount")])
def test_an_empty_batch_gives_an_empty_result(op, backend):
    empty = results(backend, op, [t[:0] if len(t) == 2 else t for t in CALLS[op][0]])
    full = results(backend, op, CALLS[op][0])
    assert [(t.shape, t.dtype) for t in empty] == [((0, *t.shape[1:]), t.dtype) for t in full]
