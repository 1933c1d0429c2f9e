import functools
import itertools
import re

import numpy as np
import pytest
import torch

import tenon
from oracles.elementwise import (
    broadcastable_shapes,
    by_numpy,
    common_type,
    computed_as,
    type_beside,
)
from support import ALL, FLOATS, INTEGERS, assert_same, random_tensor, scrambled


def as_result(values, common):
    return torch.from_numpy(np.asarray(values)).to(getattr(torch, common))


def numpy_clamp(x, low, high, common):
    result = computed_as(x, common)
    for op, bound in (("maximum", low), ("minimum", high)):
        if bound is not None:
            result = by_numpy(op, np.asarray(result), computed_as(bound, common))
    return as_result(result, common)


def common_of_all(dtypes):
    """Integers have no say beside a float, so they cannot clash there."""
    floats = [dtype for dtype in dtypes if dtype in FLOATS]
    return functools.reduce(lambda a, b: a and common_type(a, b), floats or dtypes)


@pytest.mark.parametrize("dtype", ALL)
def test_clamp_between_tensors_matches_numpy(dtype, rng, kernels):
    for attempt in range(12):
        dtypes = [dtype] * 3 if attempt < 6 else [dtype, *map(str, rng.choice(ALL, 2))]
        shapes = broadcastable_shapes(rng, 3, 1000)
        operands = [random_tensor(rng, s, d, 0.3) for s, d in zip(shapes, dtypes, strict=True)]
        if attempt % 3 > 0:
            operands[attempt % 3] = None
            del dtypes[attempt % 3]
        if (common := common_of_all(dtypes)) is None:
            with pytest.raises(ValueError, match=r"^clamp: .*no integer dtype holds both"):
                kernels.clamp(*operands)
            continue
        got = kernels.clamp(*(t if t is None else scrambled(rng, t) for t in operands))
        assert_same(got, numpy_clamp(*operands, common), (dtypes, shapes))


@pytest.mark.parametrize("dtype", ALL)
def test_clamp_between_scalars_matches_numpy(dtype, rng, kernels):
    x = random_tensor(rng, [150], dtype, 0.3)
    bounds = [(1, 3), (3, 1), (None, 2), (0.1, None), (-0.0, 0.0), (0.0, -0.0), (np.nan, 1)]
    for low, high in [*bounds, (1, np.nan), (False, True), (None, None)]:
        common = type_beside(type_beside(dtype, low), high)
        assert_same(kernels.clamp(x, low, high), numpy_clamp(x, low, high, common), (low, high))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", *FLOATS])
def test_both_match_pytorch_in_place(dtype, rng, backend):
    condition = random_tensor(rng, [5, 70], "bool")
    operands = [random_tensor(rng, [5, 70], dtype, 0.2) for _ in range(3)]
    for target in range(3):
        copies = [t.clone() for t in operands]
        backend.clamp(*copies, out=copies[target])
        assert_same(copies[target], torch.clamp(*operands), target, signed_zeros=False)
    for target in range(2):
        copies = [t.clone() for t in operands[:2]]
        backend.where(condition, *copies, out=copies[target])
        assert_same(copies[target], torch.where(condition, *operands[:2]), target)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_clamp_uses_an_integer_bounds_true_value(dtype, rng, backend):
    info, x = np.iinfo(dtype), random_tensor(rng, [40], dtype, 0.5)
    bounds = [-(2**70), info.min - 1, info.min, 5, info.max, info.max + 1, 2**70]
    for low, high in itertools.product(bounds, bounds):
        expected = [min(max(value, low), high) for value in x.tolist()]
        if info.min <= expected[0] <= info.max:
            assert_same(backend.clamp(x, low, high), np.array(expected, dtype), (low, high))
        else:
            with pytest.raises(ValueError, match=f"^clamp: m.. is .*result must fit {dtype}"):
                backend.clamp(x, low, high)


@pytest.mark.parametrize("a", ALL)
def test_where_matches_numpy(a, rng, kernels):
    for b in [a, a, *ALL]:
        if (common := common_type(a, b)) is None:
            continue
        shapes = broadcastable_shapes(rng, 3, 1000)
        dtypes = ["bool", a, b]
        operands = [random_tensor(rng, s, d, 0.3) for s, d in zip(shapes, dtypes, strict=True)]
        chosen = np.where(operands[0].numpy(), *(computed_as(t, common) for t in operands[1:]))
        got = kernels.where(*(scrambled(rng, t) for t in operands))
        assert_same(got, as_result(chosen, common), (b, shapes))


@pytest.mark.parametrize("dtype", ALL)
def test_where_takes_scalars(dtype, rng, backend):
    condition, x = random_tensor(rng, [70], "bool"), random_tensor(rng, [70], dtype)
    for scalar in (True, 3, -0.0, 0.1):
        common = type_beside(dtype, scalar)
        a, b = computed_as(x, common), computed_as(scalar, common)
        assert_same(
            backend.where(condition, x, scalar), as_result(np.where(condition, a, b), common)
        )
        assert_same(
            backend.where(condition, scalar, x), as_result(np.where(condition, b, a), common)
        )
        assert_same(backend.where(True, x, scalar), as_result(a, common))
    assert_same(backend.where(condition, 1, 2), torch.where(condition, 1, 2))


def test_any_byte_but_zero_is_a_true_condition(kernels):
    condition = np.tile(np.uint8([0, 2, 128, 1]), 40).view(bool)
    got = kernels.where(condition, np.ones(160, "f4"), 0)
    assert_same(got, np.tile(np.float32([0, 1, 1, 1]), 40))


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("where", [np.uint8([1]), 1, 2], "condition is uint8[1], but must be bool"),
        ("where", [1, np.ones(1), 2], "condition is 1, but must be bool"),
        ("where", [True, np.int8([1]), 128], "y is 128, but an integer scalar must fit"),
        (
            "where",
            [True, np.int8([1]), np.uint64([1])],
            "x and y: the operands are int8 and uint64",
        ),
        ("where", [np.ones(2, bool), 1, np.ones(3)], "condition is [2] and y is [3]"),
        ("clamp", [np.ones(2), None, np.ones(3)], "x is [2] and max is [3]"),
        ("clamp", [np.uint8([1]), 256], "min is 256, but the result must fit uint8"),
    ],
)
def test_refusals(op, inputs, message):
    with pytest.raises(ValueError, match=f"^{op}: .*{re.escape(message)}"):
        getattr(tenon, op)(*inputs)
