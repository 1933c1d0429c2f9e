import itertools
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tenon
from oracles.pooling import windows
from support import (
    FLOATS,
    NUMERIC,
    assert_same,
    channels_last,
    random_tensor,
    scrambled,
    to_numpy,
)


def numpy_max_pool(x, n, kernel_size, stride, dilation, padding, ceil_mode):
    """None for a call that must be refused."""
    values = to_numpy(x)
    for i in range(n):
        axis = i - n
        found = windows(
            x.shape[axis],
            kernel_size[i],
            stride[i],
            dilation[i],
            padding[i],
            padding[n + i],
            ceil_mode,
        )
        if not found or not all(found):
            return None
        most = max(map(len, found))
        taps = np.array([window + window[:1] * (most - len(window)) for window in found])
        values = np.take(values, taps, axis).max(axis)
    return torch.from_numpy(values).to(x.dtype)


def random_case(rng, n, kernels):
    sizes = [
        [1, 2, 5, 8, 17, 33, 70, 300, 2500],
        [1, 2, 3, 7, 9, 16, 35, 70, 300],
        [1, 3, 4, 9, 20, 40],
    ]
    shape = [int(rng.choice([1, 1, 2, 3, 9])), int(rng.choice([1, 2, 3, 4, 7, 8, 17, 33, 70]))]
    shape += [int(rng.choice(sizes[n - 1])) for _ in range(n)]
    while math.prod(shape) > (1000 if kernels.name == "reference" else 150_000):
        shape[rng.integers(len(shape))] = 2
    kernel = [int(rng.choice([1, 2, 2, 3, 3, 3, 4, 5, 7, 13, 28, size])) for size in shape[2:]]
    kernel = [
        k if rng.random() < 0.1 else min(k, size + 1, 100)
        for k, size in zip(kernel, shape[2:], strict=True)
    ]
    window = {
        "kernel_size": kernel,
        "stride": [int(rng.choice([1, 1, 2, 2, 3, k])) for k in kernel],
        "dilation": [int(rng.choice([1, 1, 1, 1, 2, 3])) for _ in kernel],
        "padding": [int(rng.choice([0, k // 2, k // 2, rng.integers(k)])) for k in kernel * 2],
        "ceil_mode": bool(rng.random() < 0.3),
    }
    return shape[1:] if rng.random() < 0.15 else shape, window


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("dtype", NUMERIC)
def test_matches_numpy(n, dtype, rng, kernels):
    pool = getattr(kernels, f"max_pool{n}d")
    for _ in range(25):
        shape, window = random_case(rng, n, kernels)
        x = random_tensor(rng, shape, dtype, rng.choice([0, 0.01, 0.5]))
        expected = numpy_max_pool(x, n, **window)
        if expected is None:
            with pytest.raises(ValueError, match=r"no window fits|only padding"):
                pool(x, **window)
            continue
        for form in (x, channels_last(x), scrambled(rng, x)):
            assert_same(pool(form, **window), expected, (shape, window), signed_zeros=False)
        out = scrambled(rng, torch.zeros_like(expected))
        pool(x, **window, out=out)
        assert_same(out, expected, (shape, window), signed_zeros=False)


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("dtype", FLOATS)
def test_matches_pytorch(n, dtype, rng, kernels):
    compared = 0
    while compared < 12:
        shape, window = random_case(rng, n, kernels)
        window["kernel_size"] = [min(k, 7) for k in window["kernel_size"]]
        padding = [
            min(p, k // 2)
            for p, k in zip(window.pop("padding"), window["kernel_size"], strict=False)
        ]
        x = random_tensor(rng, shape, dtype, 0.01)
        if numpy_max_pool(x, n, padding=padding * 2, **window) is None:
            continue
        try:
            expected = getattr(F, f"max_pool{n}d")(
                x, padding=padding, return_indices=True, **window
            )[0]
        except RuntimeError:  # In three dims PyTorch refuses an input smaller than the kernel.
            continue
        got = getattr(kernels, f"max_pool{n}d")(x, padding=padding, **window)
        assert_same(got, expected, (shape, window), signed_zeros=False)
        compared += 1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_value_is_ordered(dtype, rng, kernels):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(getattr(torch, dtype))
    for x in (every[None], every[rng.permutation(2**16)][None]):
        expected = torch.maximum(x[:, :-1], x[:, 1:])
        assert_same(kernels.max_pool1d(x, kernel_size=2, stride=1), expected, signed_zeros=False)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("value", [-math.inf, -0.0, -1.0])
def test_padding_never_wins(dtype, value, kernels):
    x = torch.full((1, 3, 9, 40), value, dtype=getattr(torch, dtype))
    for form in (x, channels_last(x)):
        assert_same(kernels.max_pool2d(form, kernel_size=3, stride=1, padding=1), x)


def test_every_small_geometry_is_taken_or_refused_rightly(backend):
    ranges = range(1, 6), range(1, 4), range(1, 5), range(1, 8), range(9), (0, 1, 7), (False, True)
    for size, kernel, stride, dilation, before, after, ceil_mode in itertools.product(*ranges):
        x = np.arange(size, dtype=np.int32)[None] * 7 % 5
        window = {
            "kernel_size": kernel,
            "stride": stride,
            "dilation": dilation,
            "ceil_mode": ceil_mode,
        }
        found = windows(size, kernel, stride, dilation, before, after, ceil_mode)
        if found and all(found):
            got = backend.max_pool1d(x, padding=[before, after], **window)
            assert np.asarray(got)[0].tolist() == [x[0, taps].max() for taps in found]
        else:
            with pytest.raises(ValueError, match=r"no window fits|only padding"):
                backend.max_pool1d(x, padding=[before, after], **window)


def test_windows_far_larger_than_the_input(backend):
    x = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4)
    largest = x.max((2, 3), keepdims=True)
    huge = 10**15
    for form in (x, channels_last(torch.from_numpy(x))):
        got = backend.max_pool2d(form, kernel_size=2 * huge + 1, stride=1, padding=huge)
        assert_same(got, np.broadcast_to(largest, x.shape))
        assert_same(backend.max_pool2d(form, kernel_size=1, stride=2**63 - 1), x[..., :1, :1])
        assert_same(
            backend.max_pool2d(form, kernel_size=3, dilation=huge, padding=huge, stride=1), x
        )
        got = backend.max_pool2d(form, kernel_size=huge, stride=huge, padding=huge - 1)
        assert np.asarray(got)[0, 0].tolist() == [[0, 3], [8, 11]]


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"kernel_size": 2}, [3, 4]),
        ({"kernel_size": 2, "ceil_mode": True}, [3, 4, 0]),
        ({"kernel_size": 2, "padding": 1, "ceil_mode": True}, [1, 3, 4]),
        ({"kernel_size": 2, "auto_pad": "valid", "ceil_mode": True}, [3, 4]),
        ({"kernel_size": 2, "auto_pad": "same_upper"}, [3, 4, 0]),
        ({"kernel_size": 2, "auto_pad": "same_lower"}, [1, 3, 4]),
        ({"kernel_size": 2, "stride": 1, "dilation": 2, "auto_pad": "same_upper"}, [3, 2, 4, 2, 4]),
    ],
)
def test_known_values(window, expected, backend):
    assert_same(backend.max_pool1d(np.float32([[1, 3, 2, 4, 0]]), **window), np.float32([expected]))


def test_output_keeps_the_layout_and_nothing_is_copied():
    x = channels_last(torch.ones(2, 3, 8, 8))
    with tenon.trace() as calls:
        assert tenon.max_pool2d(x, kernel_size=2).layout == "channels_last"
        assert tenon.max_pool2d(x.contiguous(), kernel_size=2).layout == "contiguous"
    assert [(c.layout, c.copies) for c in calls] == [("channels_last", 0), ("contiguous", 0)]
    assert tenon.max_pool2d(torch.ones(0, 3, 4, 4), kernel_size=2).shape == (0, 3, 2, 2)


@pytest.mark.parametrize(
    ("shape", "window", "message"),
    [
        (
            (1, 4, 4),
            {"kernel_size": 5},
            "no window fits: kernel_size is [5, 5], but the padded input is only [4, 4]",
        ),
        ((1, 4, 4), {"kernel_size": 0}, "kernel_size is [0], but each value must be at least 1"),
        (
            (1, 4, 4),
            {"kernel_size": [2, 2, 2]},
            "kernel_size is [2, 2, 2], but must have 1 or 2 values",
        ),
        ((1, 4, 4), {"kernel_size": 2, "stride": -1}, "stride is [-1]"),
        ((1, 4, 4), {"kernel_size": 2, "padding": -1}, "padding is [-1]"),
        ((1, 4, 4), {"kernel_size": 2, "padding": 2}, "a window would hold only padding"),
        (
            (1, 4, 4),
            {"kernel_size": 2, "padding": 1, "auto_pad": "valid"},
            "padding is [1], but must be 0",
        ),
        ((1, 4, 4), {"kernel_size": 2, "auto_pad": "same"}, "auto_pad is 'same'"),
        ((1, 4, 4), {"kernel_size": 2**62, "dilation": 2**62}, "at most 2^60"),
        ((1, 0, 4), {"kernel_size": 2, "padding": 1}, "only padding"),
        ((4, 4), {"kernel_size": 2}, "x has shape [4, 4], but must be (N, C, H, W) or (C, H, W)"),
    ],
)
def test_refusals(shape, window, message):
    with pytest.raises(ValueError, match=r"^max_pool2d: ") as refusal:
        tenon.max_pool2d(np.ones(shape), **window)
    assert message in str(refusal.value)
