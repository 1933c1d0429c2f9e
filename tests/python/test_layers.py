"""Reductions, norms, products and indexing, against PyTorch in float64."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tenon
from pinned_results import PINNED, hashes_on
from support import assert_same, scrambled, to_numpy

DRAWS = {}


def draws(*ops):
    """The function gives a call's inputs and attributes, and PyTorch's function of the inputs."""
    return lambda draw: DRAWS.update(dict.fromkeys(ops, draw))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def reals(rng, *shape):
    return torch.from_numpy(np.asarray(rng.standard_normal(shape)))


def some_tensor(rng, least_rank=1):
    shape = [pick(rng, 2, 3, 7) for _ in range(rng.integers(least_rank, 5))]
    shape[rng.integers(len(shape))] = pick(rng, 2, 33, 130, 1100)
    return reals(rng, *shape)


def some_axis(rng, x):
    return int(rng.integers(-x.dim(), x.dim()))


@draws("sum", "mean", "amax", "amin", "var")
def _(op, rng):
    x, keepdims = some_tensor(rng), pick(rng, False, True)
    axes = [axis for axis in range(x.dim()) if rng.random() < 0.5]
    return (
        [x],
        {"axes": axes, "keepdims": keepdims},
        lambda x: getattr(torch, op)(x, axes or [*range(x.dim())], keepdim=keepdims),
    )


@draws("argmax", "argmin", "cumsum", "softmax", "log_softmax")
def _(op, rng):
    x = some_tensor(rng)
    axis = some_axis(rng, x)
    return [x], {"axis": axis}, lambda x: getattr(torch, op)(x, axis)


@draws("layer_norm", "rms_norm")
def _(op, rng):
    x = some_tensor(rng)
    axis = some_axis(rng, x)
    parameters = [
        reals(rng, *x.shape[axis:]) for _ in range(rng.integers(2 + (op == "layer_norm")))
    ]
    return (
        [x, *parameters],
        {"axis": axis, "epsilon": 0.1},
        lambda x, *p: getattr(F, op)(x, x.shape[axis:], *p, eps=0.1),
    )


@draws("batch_norm")
def _(op, rng):
    x = some_tensor(rng, least_rank=2)
    mean, variance, weight, bias = reals(rng, 4, x.shape[1])

    def spelled_out(x, *parameters):
        mean, variance, weight, bias = (p.reshape(-1, *[1] * (x.dim() - 2)) for p in parameters)
        return (x - mean) / (variance + 1e-5).sqrt() * weight + bias

    return [x, mean, variance.abs() + 0.5, weight, bias], {}, spelled_out


@draws("matmul")
def _(op, rng):
    m, k, n = (pick(rng, 1, 5, 19, 70, 300) for _ in range(3))
    x, y = pick(rng, [k], [m, k], [2, 1, m, k]), pick(rng, [k], [k, n], [3, k, n])
    return [reals(rng, *x), reals(rng, *y)], {}, torch.matmul


@draws("conv1d", "conv2d", "conv3d")
def _(op, rng):
    rank, groups = int(op[4]), pick(rng, 1, 1, 3, 20)
    window = {
        name: rng.integers(least, 3, rank).tolist()
        for name, least in [("stride", 1), ("padding", 0), ("dilation", 1)]
    }
    weight = reals(
        rng, groups * pick(rng, 1, 6), pick(rng, 1, 4, 35 // groups), *rng.integers(1, 4, rank)
    )
    x = reals(
        rng,
        pick(rng, 1, 2),
        groups * weight.shape[1],
        *rng.integers(5, [40, 14, 8][rank - 1], rank),
    )
    inputs = [x, weight, reals(rng, len(weight))][: pick(rng, 2, 3)]
    return (
        inputs,
        window | {"groups": groups},
        lambda *x: getattr(F, op)(*x, **window, groups=groups),
    )


@draws("attention")
def _(op, rng):
    rows, keys, width = (pick(rng, 1, 9, 70, 290) for _ in range(3))
    inputs = [reals(rng, 2, rows, width), reals(rng, 2, keys, width), reals(rng, 2, keys, 5)]
    mask = pick(rng, [], [], [reals(rng, rows, keys)], [reals(rng, 2, 1, keys) > -0.5])
    causal, scale = not mask and pick(rng, False, True), pick(rng, None, 0.1)
    return (
        inputs + mask,
        {"causal": causal, "scale": scale},
        lambda *x: F.scaled_dot_product_attention(*x, is_causal=causal, scale=scale),
    )


@draws("take")
def _(op, rng):
    x = some_tensor(rng)
    axis = some_axis(rng, x) % x.dim()
    indices = torch.from_numpy(rng.integers(-x.shape[axis], x.shape[axis], (2, 3)))
    return [x, indices], {"axis": axis}, lambda x, i: x[(slice(None),) * axis + (i,)]


@draws("pad")
def _(op, rng):
    mode, theirs = pick(
        rng, ("constant",) * 2, ("reflect",) * 2, ("edge", "replicate"), ("wrap", "circular")
    )
    top, left, bottom, right = rng.integers(0, 4, 4).tolist()
    attributes = {"padding": [top, left, bottom, right], "mode": mode}
    return [reals(rng, 2, 5, 6)], attributes, lambda x: F.pad(x, [left, right, top, bottom], theirs)


@draws("tril", "triu")
def _(op, rng):
    diagonal = int(rng.integers(-3, 4))
    return (
        [some_tensor(rng, least_rank=2)],
        {"diagonal": diagonal},
        lambda x: getattr(torch, op)(x, diagonal),
    )


def converted(inputs, dtype):
    return [x.to(dtype) if x.is_floating_point() else x for x in inputs]


def assert_near(got, expected, share, note):
    expected = expected.detach().numpy()
    np.testing.assert_allclose(
        to_numpy(got),
        expected,
        rtol=share,
        atol=share * max(np.abs(expected).max(), 1),
        err_msg=str(note),
    )
    assert got.shape == expected.shape


@pytest.mark.parametrize("op", DRAWS)
@pytest.mark.parametrize(
    ("dtype", "share"),
    [(torch.float64, 1e-12), (torch.float32, 1e-5), (torch.float16, 1e-3), (torch.bfloat16, 8e-3)],
)
def test_values(op, dtype, share, rng):
    for _ in range(8):
        inputs, attributes, theirs = DRAWS[op](op, rng)
        inputs = converted(inputs, dtype)
        got = getattr(tenon, op)(*[scrambled(rng, x) for x in inputs], **attributes)
        assert got.dtype == ("int64" if op.startswith("arg") else str(dtype)[6:])
        assert_near(
            got,
            theirs(*converted(inputs, torch.float64)),
            share,
            ([x.shape for x in inputs], attributes),
        )


@pytest.mark.parametrize("op", [op for op in DRAWS if tenon._tenon.declaration(op)[-1]])
def test_gradients(op, rng):
    for _ in range(4):
        inputs, attributes, theirs = DRAWS[op](op, rng)
        leaves = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
        result = theirs(*leaves)
        grad = reals(rng, *result.shape)
        (result * grad).sum().backward()
        for got, leaf in zip(tenon.vjp(op, inputs, grad, **attributes), leaves, strict=False):
            if leaf.requires_grad:
                assert_near(got, leaf.grad, 1e-10, ([x.shape for x in inputs], attributes))


@pytest.mark.parametrize("op", DRAWS)
def test_exact_results_depend_on_no_layout_thread_count_or_instruction_set(
    op, rng, instruction_set
):
    for threads in (1, 2, 3):
        inputs, attributes, _ = DRAWS[op](op, rng)
        inputs = converted(inputs, torch.float32)
        expected = getattr(tenon, op)(*inputs, **attributes, exact=True, backend="reference")
        tenon.set_num_threads(threads)
        assert_same(
            getattr(tenon, op)(*[scrambled(rng, x) for x in inputs], **attributes, exact=True),
            expected,
        )


@pytest.mark.parametrize("columns", [7, 8, 15, 16, 17, 31, 32, 33])
def test_one_row_times_a_transposed_matrix_is_exact(columns, instruction_set, rng):
    x, y = (rng.standard_normal((rows, 300), np.float32) for rows in (1, columns))
    assert_same(tenon.matmul(x, y.T, exact=True), tenon.matmul(x, y.T, backend="reference"))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_convolution_never_stores_vast_padding(backend):
    x, weight, far = np.float32([[[2, 3, 5]]]), np.float32([[[10, 1]]]), 2**40
    y = tenon.conv1d(x, weight, stride=far, padding=far, backend=backend)
    assert_same(y, np.float32([[[0, 23, 0]]]))
    y = tenon.conv1d(x, weight, dilation=far, padding=[far - 1, 0], backend=backend)
    assert_same(y, np.float32([[[3, 5]]]))


def test_variance_and_norms_hold_far_from_zero(rng):
    x = (reals(rng, 3, 5000) + 1e6).float()
    assert_near(tenon.var(x, axes=[1]), x.double().var(1), 1e-5, "var")
    assert_near(tenon.layer_norm(x), F.layer_norm(x.double(), [5000]), 1e-5, "layer_norm")


@pytest.mark.slow
def test_a_billion_terms():
    pattern = np.float32([0.1, 0.7, 1.3, 0.4, 0.9])
    x = np.broadcast_to(pattern, (200_000_000, 5))
    exact = pattern.astype(float)
    assert tenon.sum(x).item() == pytest.approx(exact.sum() * 2e8, rel=1e-5)
    assert tenon.mean(x).item() == pytest.approx(exact.mean(), rel=1e-5)
    assert tenon.var(x).item() == pytest.approx(exact.var(), rel=1e-5)


def test_integers_widen_in_sums_and_wrap_in_products():
    x = np.full((2, 200), 100, np.int8)
    assert_same(tenon.sum(x, axes=[1]), np.int64([20000, 20000]))
    assert_same(tenon.cumsum(x > 0)[:, -1], np.int64([200, 200]))
    assert_same(tenon.sum(x.astype(np.uint64)), np.uint64(40000))
    assert_same(tenon.matmul(x, x.T), x @ x.T)
    assert_same(tenon.any(x - 100, axes=[0]), np.zeros(200, bool))
    assert_same(tenon.all(x), np.True_)


def test_nan_wins_and_the_first_of_equals_is_found():
    x = np.float32([[1, 7, 7, 2] * 9, [1, math.nan, 9, math.nan] * 9])
    assert tenon.argmax(x).tolist() == [1, 1]
    assert tenon.argmin(x).tolist() == [0, 1]
    assert_same(tenon.amax(x, axes=[1]), np.float32([7, math.nan]))


def test_factories_and_quantising():
    assert_same(tenon.arange(start=7, stop=0, step=-3), np.int64([7, 4, 1]))
    assert_same(tenon.full(shape=[2], value=0.5), np.float32([0.5, 0.5]))
    codes = tenon.quantize(
        np.float32([-300, -0.75, 0.25, 1.25, 300]), np.float32(0.5), np.array(3, np.int8)
    )
    assert_same(codes, np.int8([-128, 1, 3, 5, 127]))
    assert_same(
        tenon.dequantize(codes, np.array(0.5, "f4"), np.array(3, np.int8)),
        np.float32([-65.5, -1, 0, 1, 62]),
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: tenon.amax(x[:0]), "amax: "),
        (lambda x: tenon.argmin(x[:, :0]), "argmin: "),
        (lambda x: tenon.sum(x, axes=[2]), "sum: .*2"),
        (lambda x: tenon.matmul(x, x), r"matmul: .*\[2, 3\]"),
        (lambda x: tenon.layer_norm(x, x[0, :2]), "layer_norm: weight"),
        (lambda x: tenon.conv1d(x[None], x[None], groups=2), "conv1d: .*groups"),
        (lambda x: tenon.take(x, np.array([2])), "take.*2"),
        (lambda x: tenon.arange(stop=3, step=0), "arange: .*a step other than 0"),
    ],
)
def test_a_refusal_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(np.ones((2, 3), np.float32))


def test_a_new_output_may_keep_its_inputs_order_of_strides():
    x = torch.randn(2, 3, 4, 5).permute(2, 0, 3, 1)
    assert tenon.add(x, x[0]).layout == "contiguous"
    for kept in (
        tenon.add(x[0], x, keep_stride_order=True),
        tenon.call_as("aten", "mul", [x, 2], {})[0],
    ):
        assert sorted(range(4), key=kept.strides.__getitem__) == sorted(range(4), key=x.stride)
    assert_same(tenon.add(x, x[0], keep_stride_order=True), x + x[0])


def test_exact_results_are_the_pinned_ones(instruction_set):
    assert hashes_on("cpu") == PINNED
