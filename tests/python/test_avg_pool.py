from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tenon
from oracles.pooling import average, average_gradient, pooled_shape, pytorch_case, small_case
from support import (
    FLOATS,
    assert_same,
    assert_sum,
    channels_last,
    pytorch_gradient,
    random_terms,
    scrambled,
)


def random_divisor(rng):
    return {
        "count_include_pad": bool(rng.random() < 0.5),
        "divisor_override": [None, None, None, 1, 7, -3][rng.integers(6)],
    }


@pytest.mark.parametrize("n", [1, 2, 3])
def test_both_passes_match_numpy(n, rng, kernels):
    for dtype in FLOATS * 7:
        shape, window, axes = small_case(rng, n, **random_divisor(rng))
        x = random_terms(rng, shape, dtype)
        grad = random_terms(rng, pooled_shape(x, axes), dtype)
        rule = {"axes": axes, "divisor_override": window["divisor_override"]}
        for arrange in (torch.clone, channels_last, partial(scrambled, rng)):
            got = getattr(kernels, f"avg_pool{n}d")(arrange(x), **window)
            assert_sum(got, dtype, partial(average, **rule), x, (shape, window))
            got = getattr(kernels, f"avg_pool{n}d_backward")(arrange(grad), arrange(x), **window)
            assert_sum(got, dtype, partial(average_gradient, x=x, **rule), grad, (shape, window))


@pytest.mark.parametrize("n", [1, 2, 3])
def test_both_passes_match_pytorch(n, rng, backend):
    for dtype in FLOATS * 6:
        shape, window, axes = pytorch_case(rng, n, dilation=[1] * n, **random_divisor(rng))
        del window["dilation"]  # PyTorch's averages have none, and in one dim no divisor either.
        if n == 1:
            del window["divisor_override"]
        peer = partial(getattr(F, f"avg_pool{n}d"), **window)
        x = random_terms(rng, shape, dtype)
        grad = random_terms(rng, pooled_shape(x, axes), dtype)
        got = getattr(backend, f"avg_pool{n}d")(x, **window)
        assert_sum(got, dtype, peer, x, (shape, window))
        got = getattr(backend, f"avg_pool{n}d_backward")(grad, x, **window)
        assert_sum(got, dtype, partial(pytorch_gradient, peer, x), grad, (shape, window))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_summed_in_float32(dtype, kernels):
    """In their own type these sums would stop growing, or overflow."""
    for arrange in (torch.clone, channels_last):
        for value in (1, 2**15):
            x = arrange(torch.full((1, 3, 4096), value, dtype=dtype))
            assert_same(kernels.avg_pool1d(x, kernel_size=4096), x[..., :1])
        grad, x = (arrange(torch.ones(1, 3, size, dtype=dtype)) for size in (4096, 1))
        got = kernels.avg_pool1d_backward(grad, x, kernel_size=4096, stride=1, padding=4095)
        assert_same(got, x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_denormals_are_kept(dtype, kernels):
    dtype = getattr(torch, dtype)
    least = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
    x = torch.full((1, 9, 40), 4 * least, dtype=dtype)
    assert_same(kernels.avg_pool1d(x, kernel_size=2), x[..., :20])
    got = kernels.avg_pool1d_backward(x[..., :20], x, kernel_size=2)
    assert_same(got, torch.full_like(x, 2 * least))


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"kernel_size": 2, "padding": 1}, [6, 18, 42]),
        ({"kernel_size": 2, "padding": 1, "count_include_pad": False}, [12, 18, 42]),
        ({"kernel_size": 4, "padding": [2, 0], "ceil_mode": True}, [6, 36]),
        ({"kernel_size": 4, "stride": 3, "padding": [0, 1], "ceil_mode": True}, [21, 28]),
        ({"kernel_size": 2, "ceil_mode": True, "divisor_override": -4}, [-6, -15, -12]),
        ({"kernel_size": 2, "dilation": 3, "stride": 1}, [24, 30]),
        ({"kernel_size": 2, "auto_pad": "same_upper"}, [12, 30, 24]),
    ],
)
def test_known_divisors(window, expected, backend):
    x = np.float64([[12, 12, 24, 36, 48]])
    np.testing.assert_allclose(backend.avg_pool1d(x, **window), [expected], rtol=1e-13)


def test_refusals():
    with pytest.raises(ValueError, match=r"^avg_pool1d: x is uint8, but must have a floating"):
        tenon.avg_pool1d(np.ones((1, 4), "u1"), kernel_size=2)
    with pytest.raises(ValueError, match=r"^avg_pool1d: divisor_override is 0, but must be"):
        tenon.avg_pool1d(np.ones((1, 4)), kernel_size=2, divisor_override=0)
    with pytest.raises(ValueError, match=r"^avg_pool1d: a window would hold only padding"):
        tenon.avg_pool1d(np.ones((1, 4)), kernel_size=2, padding=2)
    with pytest.raises(ValueError, match=r"^avg_pool1d_backward: grad is float64\[1, 4\], but"):
        tenon.avg_pool1d_backward(np.ones((1, 4)), np.ones((1, 4)), kernel_size=2)


@pytest.mark.parametrize("taps", range(1, 35))
def test_an_exact_average_of_any_few_taps_has_the_references_bits(taps, rng, instruction_set):
    height = int(rng.choice([each for each in range(1, 6) if taps % each == 0]))
    kernel = [height, taps // height]
    x = random_terms(rng, (2, 11, 40, 70), "float32")
    x[0, 0] = -0.0
    for stride in (1, 2):
        window = {"kernel_size": kernel, "stride": stride, "padding": [k // 2 for k in kernel]}
        pool = partial(tenon.avg_pool2d, **window, **random_divisor(rng), exact=True)
        expected = pool(x, backend="reference")
        for arranged in (x, channels_last(x)):
            assert_same(pool(arranged, backend="cpu"), expected, window)
