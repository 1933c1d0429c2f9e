"""The onednn backend on random calls that it must take, against the oracles."""

from functools import partial

import numpy as np
import pytest
import torch

from oracles import pooling
from oracles.elementwise import ARITHMETIC, COMPARISONS, binary_result, broadcastable_shapes
from support import (
    HOST_BACKENDS,
    Backend,
    assert_same,
    assert_sum,
    channels_last,
    random_tensor,
    random_terms,
    scrambled,
)

pytestmark = pytest.mark.skipif("onednn" not in HOST_BACKENDS, reason="built without oneDNN")

ONEDNN = Backend("onednn")
FLOATS = ["float32", "float32", "float16", "bfloat16"]


def into_nans(op, like, *inputs, **attributes):
    """So that an element left unwritten shows."""
    return op(*inputs, **attributes, out=torch.full_like(like, np.nan))


@pytest.mark.parametrize("op", [*ARITHMETIC, "fmax", "fmin", *COMPARISONS])
def test_binary_ops_are_exact(op, rng):
    special = 0 if "max" in op or "min" in op else 0.2
    for dtype in FLOATS * 6:
        shapes = broadcastable_shapes(rng, most=50_000)
        x, y = (random_tensor(rng, shape, dtype, special) for shape in shapes)
        expected = binary_result(op, x, y, dtype)
        out = scrambled(rng, torch.zeros_like(expected))
        getattr(ONEDNN, op)(scrambled(rng, x), scrambled(rng, y), out=out)
        assert_same(out, expected, shapes)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_max_pooling_and_its_gradient(n, rng):
    for dtype in FLOATS * 6:
        shape, window, axes = pooling.small_case(rng, n, dilation=[1] * n)
        x = random_tensor(rng, shape, dtype, 0).round()  # For the ties.
        values, indices = pooling.max_pool(x, axes)
        grad = random_terms(rng, values.shape, dtype)
        oracle = partial(pooling.max_gradient, x=x, indices=indices, axes=axes)
        for arrange in (torch.clone, channels_last):
            got = into_nans(getattr(ONEDNN, f"max_pool{n}d"), arrange(values), arrange(x), **window)
            assert_same(got, values, (shape, window), signed_zeros=False)
            backward = getattr(ONEDNN, f"max_pool{n}d_backward")
            got = into_nans(backward, arrange(x), arrange(grad), arrange(x), **window)
            assert_sum(got, dtype, oracle, grad, (shape, window))


@pytest.mark.parametrize("n", [1, 2, 3])
def test_max_pooling_of_bytes(n, rng):
    for dtype in ["int8", "uint8"] * 6:
        shape, window, axes = pooling.small_case(rng, n, dilation=[1] * n)
        # Less than a vector of bytes is left to oneDNN's reference code.
        x = random_tensor(rng, [2, rng.integers(32, 70), *shape[-n:]], dtype)
        for form in (x, channels_last(x)):
            got = getattr(ONEDNN, f"max_pool{n}d")(form, **window)
            assert_same(got, pooling.max_pool(x, axes)[0], (x.shape, window))


@pytest.mark.parametrize("n", [1, 2, 3])
def test_average_pooling_and_its_gradient(n, rng):
    rules = [{"count_include_pad": False}, {"count_include_pad": True, "ceil_mode": False}]
    for dtype in FLOATS * 6:
        shape, window, axes = pooling.small_case(rng, n, dilation=[1] * n, **rng.choice(rules))
        x = random_terms(rng, shape, dtype)
        grad = random_terms(rng, pooling.pooled_shape(x, axes), dtype)
        for arrange in (torch.clone, channels_last):
            got = into_nans(getattr(ONEDNN, f"avg_pool{n}d"), arrange(grad), arrange(x), **window)
            assert_sum(got, dtype, partial(pooling.average, axes=axes), x, (shape, window))
            backward = getattr(ONEDNN, f"avg_pool{n}d_backward")
            got = into_nans(backward, arrange(x), arrange(grad), arrange(x), **window)
            oracle = partial(pooling.average_gradient, x=x, axes=axes)
            assert_sum(got, dtype, oracle, grad, (shape, window))
