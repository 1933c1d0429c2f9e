"""Shapes that reach the cpu backend's special loops, which small random cases seldom do."""

import ctypes
import itertools
import math
import mmap
from functools import partial

import numpy as np
import pytest
import torch

import tenon
from oracles.pooling import adaptive_axes, average, max_gradient, max_pool, window_axes
from support import (
    FLOATS,
    INTEGERS,
    assert_same,
    assert_sum,
    channels_last,
    random_tensor,
    random_terms,
    to_numpy,
)

pytestmark = pytest.mark.usefixtures("instruction_set")


def window_of(shape, kernel, stride=1, padding=(0, 0), dilation=1, ceil_mode=False):
    """A list has a value for each axis. `padding` is what goes before and after."""
    n = len(shape) - 2

    def each(value):
        return value if isinstance(value, list) else [value] * n

    return {
        "kernel_size": each(kernel),
        "stride": each(stride),
        "dilation": each(dilation),
        "padding": each(padding[0]) + each(padding[1]),
        "ceil_mode": ceil_mode,
    }


POOLS = {
    "rows that keep their length": [
        ((3, 11, 7, 7), 3, 1, (1, 1)),
        ((2, 3, 35, 37), 3, 1, (1, 1)),
        ((1, 3, 150, 21), 3, 1, (2, 2), 2),
        ((5, 9, 13, 3), 2, 1, (0, 1)),
        ((2, 7, 19, 14), 3, 1, (2, 0)),
        ((2, 7, 19, 14), 5, [2, 1], (2, 2)),
        ((9, 31, 27), 4, 1, (1, 2)),
        ((2, 3, 9, 6, 5), 3, 1, (1, 1)),
    ],
    "boxes": [
        *(((2, 37, 5, width), 3, 1, (1, 1)) for width in (4, 8, 9, 15, 16, 17, 32, 33, 64, 65)),
        ((9, 31, 3, 35), 3, 1, (1, 1)),
        ((5, 23, 4, 35), 3, 1, ([0, 1], [0, 1])),
        ((5, 23, 4, 35), 3, 1, ([1, 1], [0, 1]), 1, True),
        ((5, 23, 4, 35), 3, 1, ([0, 1], [1, 1])),
        ((1, 2, 701, 64), 3, 1, (1, 1)),
        ((2, 3, 7, 9, 40), [1, 3, 3], 1, ([0, 1, 1], [0, 1, 1])),
    ],
    "small windows in one pass": [
        *(
            ((2, 3, 6, width), *window)
            for width in (4, 5, 9, 16, 17, 18, 19, 33, 34, 35, 64, 66, 67, 131)
            for window in [(2, 2), (3,), (3, 2), (3, 2, (1, 1))]
        ),
        ((3, 5, 7, 35), 2, 2, (0, 0), 1, True),
        ((3, 5, 8, 34), 3, 2, (0, 0), 1, True),
        ((3, 5, 8, 33), 3, 2, (1, 1), 1, True),
        ((3, 5, 8, 20), 3, 1, ([2, 0], [2, 1])),
        ((3, 5, 11, 20), [1, 2], [4, 2]),
        ((3, 5, 2, 4, 20), [1, 2, 3], [1, 1, 2]),
        ((5, 7, 301), 3, 2, (1, 1)),
        ((1, 3, 203, 211), 3, 2, (1, 1)),
    ],
    "whole planes": [
        *(((3, 23, size), size) for size in (4, 8, 9, 16, 31, 32, 49, 64, 65, 80, 81, 321, 2047)),
        ((1, 3, 7, 7), 7),
        ((2, 35, 5, 6), 8, 8, (1, 2)),
        ((1, 67, 4, 24, 24), [4, 24, 24]),
    ],
    "several slices a tile": [
        ((2, 3, 23, 9, 11), 3),
        ((1, 2, 40, 5, 3), [3, 2, 2], [2, 1, 1], (1, 1), 1, True),
        ((1, 2, 17, 5, 21), 2, 1, (1, 1), [3, 1, 1]),
    ],
    "strides that are halved": [
        ((2, 5, 1001), 4, 4),
        ((1, 3, 9003), 4, 4, (1, 2), 1, True),
        ((1, 5, 27, 131), 8, 8, (3, 3)),
        ((2, 3, 99), 2, 4),
        ((2, 3, 301), 30, 4, (7, 7)),
    ],
    "whole windows of many channels": [
        ((2, 16, 9, 11), 3, 2, (1, 1)),
        ((1, 71, 9, 7), 3, 1, (1, 1)),
        ((2, 16, 5, 6), 3),
        ((1, 32, 11, 23), 3, [2, 1], (1, 1)),
        ((1, 16, 11, 23), 3, 2, (1, 1), 2),
        ((2, 9, 10, 7), 2, 2, (0, 0), 1, True),
        ((1, 37, 7, 7), 7),
        ((1, 130, 11, 13), [4, 5], [4, 5], (1, 1)),
        ((1, 21, 5, 7, 6), 2, 2),
        ((1, 24, 25, 25), 12, 12),
        ((2, 8, 37, 50), 12, 12, (1, 1)),
    ],
}


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("kind", POOLS)
def test_pooling(kind, layout, rng):
    for shape, *sizes in POOLS[kind]:
        window, n = window_of(shape, *sizes), len(shape) - 2
        for dtype in [*FLOATS, "uint8", "int16", "int64"]:
            x = random_tensor(rng, shape, dtype, special=0.01)
            expected, _ = max_pool(x, window_axes(shape[2:], window))
            got = getattr(tenon, f"max_pool{n}d")(layout(x), **window, backend="cpu")
            assert_same(got, expected, (shape, window), signed_zeros=False)
        for dtype, counts_padding in zip(FLOATS * 2, [True] * 4 + [False] * 4, strict=True):
            counted = {**window, "count_include_pad": counts_padding}
            x = random_terms(rng, shape, dtype)
            got = getattr(tenon, f"avg_pool{n}d")(layout(x), **counted, backend="cpu")
            oracle = partial(average, axes=window_axes(shape[2:], counted))
            assert_sum(got, dtype, oracle, x, (shape, counted))


def before_a_locked_page(shape, dtype):
    """An array whose next byte can be neither read nor written."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = math.ceil(size / mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    locked = ctypes.c_void_p(pages.ctypes.data + room)
    assert ctypes.CDLL(None).mprotect(locked, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return pages[room - size : room].view(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_whole_vectors_stay_inside_their_tensors(dtype, rng):
    for shape, *sizes in (case for cases in POOLS.values() for case in cases):
        window, n = window_of(shape, *sizes), len(shape) - 2
        x = before_a_locked_page(shape, dtype)
        x[...] = whole_numbers(rng, shape, dtype)
        for kind in ["max"] if dtype == "u1" else ["max", "avg"]:
            pool = partial(getattr(tenon, f"{kind}_pool{n}d"), **window, backend="cpu")
            expected = np.asarray(pool(x.copy()))
            out = before_a_locked_page(expected.shape, dtype)
            pool(x, out=out)
            assert_same(out, expected, (kind, shape, window))


@pytest.mark.parametrize("dtype", FLOATS)
def test_averages_of_special_values(dtype, rng):
    for shape, *sizes in [((2, 70, 6, 8), 2, 2), ((1, 64, 7, 9), 3, 2), ((2, 35, 7, 7), 7)]:
        window = window_of(shape, *sizes)
        x = random_terms(rng, shape, dtype)
        for value in (torch.nan, torch.inf, -torch.inf):
            x.view(-1)[rng.integers(0, x.numel(), x.numel() // 100)] = value
        oracle = partial(average, axes=window_axes(shape[2:], window))
        for layout in (torch.clone, channels_last):
            got = tenon.avg_pool2d(layout(x), **window, backend="cpu")
            assert_sum(got, dtype, oracle, x, (shape, window))


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_gradient_that_is_swept(dtype, layout, rng):
    for shape, *sizes in [
        ((1, 1, 403, 301), 3, 2, (1, 1)),
        ((1, 5, 211, 97), 3),
        ((1, 49, 83, 59), 3),
        ((2, 3, 5, 9, 19), 3),
        ((2, 2, 131, 150), 2, 7),
        ((1, 2, 70001), 3, 2, (2, 2), 4),
        ((1, 3, 37, 21, 23), 3, 2, (1, 1), 1, True),
    ]:
        window, n = window_of(shape, *sizes), len(shape) - 2
        axes = window_axes(shape[2:], window)
        x = random_terms(rng, shape, dtype)
        _, found = max_pool(x, axes)
        grad = random_terms(rng, found.shape, dtype)
        strayed = found.clone()
        strayed.view(-1)[-1] = 0  # In its plane, but not in its window.
        for indices in (found, strayed):
            out = layout(torch.full_like(x, torch.nan))
            backward = getattr(tenon, f"max_pool{n}d_backward")
            backward(layout(grad), layout(x), layout(indices), **window, out=out, backend="cpu")
            oracle = partial(max_gradient, x=x, indices=indices, axes=axes)
            assert_sum(out, dtype, oracle, grad, (shape, window))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_swept_gradient_of_uneven_windows(dtype, rng):
    x = random_terms(rng, (1, 2, 311, 173), dtype)
    for size in ([100, 50], [7, 9], [400, 180]):
        axes = adaptive_axes(x.shape[2:], size)
        _, indices = max_pool(x, axes)
        grad = random_terms(rng, indices.shape, dtype)
        got = tenon.adaptive_max_pool2d_backward(grad, x, indices, backend="cpu")
        assert_sum(got, dtype, partial(max_gradient, x=x, indices=indices, axes=axes), grad, size)


@pytest.mark.parametrize("shape", [(1, 2, 403, 301), (1, 49, 83, 59), (3, 50, 20, 20)])
def test_a_gradient_does_not_depend_on_the_threads(shape, rng):
    x, window = random_terms(rng, shape, "float32"), window_of(shape, 3)
    grad, indices = tenon.max_pool2d_with_indices(x, **window)
    shared = tenon.max_pool2d_backward(grad, x, indices, **window)
    tenon.set_num_threads(1)
    assert_same(tenon.max_pool2d_backward(grad, x, indices, **window), shared)


def whole_numbers(rng, shape, dtype):
    return rng.integers(0, 60, shape).astype(dtype)


@pytest.mark.parametrize("dtypes", [("u1", "u1"), ("f2", "f2"), ("f4", "f4"), ("i2", "f8")])
def test_elementwise_with_short_axes(dtypes, rng):
    shapes = [((301, n), (301, 1)) for n in (2, 3, 4, 5, 9, 16, 33, 49)] + [
        ((301, 1), (19,)),
        ((7001, 5, 3), (7001, 1, 3)),
        ((411, 3, 2, 2), (3, 1, 1)),
        ((5, 3, 2, 3, 2, 7, 3), (5, 1, 2, 1, 2, 1, 3)),
        ((3, 700, 2, 3), (3, 1, 2, 1)),
        ((90, 1, 4, 1), (3, 1, 5)),
    ]
    for pair in shapes:
        x, y = (whole_numbers(rng, *both) for both in zip(pair, dtypes, strict=True))
        assert_same(tenon.add(x, y), x + y, pair)
        assert_same(tenon.less(y, x[..., ::-1]), y < x[..., ::-1], pair)
        assert_same(tenon.where(y > 30, x, 7), np.where(y > 30, x, 7), pair)
        expected = (total := x + y) + y
        assert_same(tenon.add(total, y, out=total), expected, pair)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_stepped_and_interleaved_operands(dtype, rng):
    for count in (1, 31, 32, 33, 2051):
        for step in (-2, -1, 2, 3, 4, 5):
            x = whole_numbers(rng, (count - 1) * abs(step) + 1, dtype)[::step]
            assert_same(tenon.add(x, x.copy()), x + x, (count, step))
        for channels in (2, 3, 4):
            planar = whole_numbers(rng, (2, channels, count), dtype)
            packed = np.moveaxis(whole_numbers(rng, (2, count, channels), dtype), -1, 1)
            assert_same(tenon.add(planar, packed), planar + packed, (count, channels))
            assert_same(tenon.add(packed, planar), planar + packed, (count, channels))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bins", [1, 7, 100, 2047, 2048, 8191])
def test_a_histogram_with_few_values_near_its_edges(dtype, bins, rng):
    """Among enough plain values, each of these is first judged by its estimate."""
    for low, high in [(-4, 4), (0, 6), (0.1, 0.7), (1000.3, 1013), (-3e30, 1e31), (0, 1e-30)]:
        edges = rng.choice(np.linspace(low, high, bins + 1), 1000)
        edges[:40], edges[40:80] = low, high
        # From one last place to a fiftieth of a bin, on both sides.
        off = rng.choice([-1, 0, 1], 1000) * (high - low) / bins * 2.0 ** rng.uniform(-26, -6, 1000)
        near = (edges + off).astype(dtype)
        near[::3] = np.nextafter(near[::3], rng.choice([-np.inf, np.inf], 334).astype(dtype))
        x = rng.uniform(1.1 * low - 0.1 * high, 1.1 * high - 0.1 * low, 67_003).astype(dtype)
        x[:67_000:67] = near
        x[5:600:100] = np.nan, np.inf, -np.inf, -0.0, np.finfo(dtype).max, np.finfo(dtype).min
        got, expected = (
            tenon.histogram(x, bins=bins, min=low, max=high, backend=name)
            for name in ("cpu", "reference")
        )
        assert to_numpy(expected).sum() > 50_000
        assert_same(got, to_numpy(expected), (low, high))


def on_both(op, *inputs, **attributes):
    return [
        getattr(tenon, op)(*inputs, **attributes, backend=name) for name in ("cpu", "reference")
    ]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_division_by_one_number(dtype, rng):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, (3, 700), dtype, endpoint=True)
    x[:, :4] = [limits.min, limits.max, 0, limits.min + 1]
    drawn = [int(rng.integers(1, 1 << bits)) for bits in range(1, limits.bits - 1, 3)]
    for divisor in [1, 2, 3, 7, 64, limits.max, limits.max // 2 + 1, limits.min or 5, *drawn]:
        exact = x.astype(object)
        quotients = np.asarray(tenon.floor_divide(x, divisor))
        np.testing.assert_array_equal(quotients, (exact // divisor).astype(dtype))
        for op in ("remainder", "trunc_divide", "fmod"):
            assert_same(*on_both(op, x, divisor), (op, divisor))
    assert_same(*on_both("floor_divide", x, np.array([[3], [limits.max], [1]], dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_bounds_and_exponents_that_are_one_number(dtype, rng):
    x = random_tensor(rng, (900,), dtype, special=0.3)
    bounds = [-math.inf, -1.0, -0.0, 0.0, 6.0, math.inf, math.nan]
    for low, high in itertools.product(bounds, bounds):
        assert_same(*on_both("clamp", x, low, high), (low, high))
    for exponent in (2, 3, 0.5):
        assert_same(*on_both("pow", x, exponent), exponent)


@pytest.mark.parametrize("dtype", ["uint8", "bfloat16", "float32", "float64"])
def test_ragged_rows_with_a_value_each(dtype, rng):
    for length in (9, 49, 67, 250):
        x, y = (random_tensor(rng, (19, size), dtype) for size in (length, 1))
        for op in ("multiply", "less"):
            assert_same(*on_both(op, x, y), (op, length))
        expected = tenon.add(x, y, backend="reference")
        assert_same(tenon.add(x, y, out=x), expected, length)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "bool"])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_histograms_of_interleaved_channels(dtype, channels, rng):
    pixels = rng.integers(0, 256, (2, 150, 333, 4)).astype(dtype)
    pixels[..., 1] = pixels[..., 1] > 100
    for images in (np.ascontiguousarray(pixels[..., :channels]), pixels[:, ::-1, 5:, :channels]):
        planes = images.transpose(0, 3, 1, 2)
        for attributes in ({"bins": 256, "min": 0, "max": 256}, {"bins": 7, "density": True}):
            assert_same(*on_both("histogram", planes, batch_dims=2, **attributes))
            assert_same(*on_both("histogram", planes[0], batch_dims=1, **attributes))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_many_values_among_listed_edges(dtype, rng):
    finite = np.sort(rng.normal(0, 1000, 300)).astype(dtype)
    lists = [finite, finite[:2], np.repeat(finite[::30], 3), np.repeat(finite[:1], 4)]
    lists.append(np.logspace(0, 18, 200).astype(dtype))
    if dtype != "int64":
        top = np.finfo(dtype).max
        lists += [np.array([-end, *finite, end], dtype) for end in (top, np.inf)]
    for edges in lists:
        x = np.concatenate([rng.normal(0, 1500, 5000).astype(dtype), edges, edges - 1, edges + 1])
        assert_same(*on_both("histogram_by_edges", x, edges))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_gathered_gradient_that_is_written_past_the_cache(dtype, rng):
    x = channels_last(random_tensor(rng, (2, 48, 190, 190), dtype))
    window = {"kernel_size": 3, "stride": 2, "padding": 1}
    values, indices = tenon.max_pool2d_with_indices(x, **window)
    grad = channels_last(random_terms(rng, values.shape, dtype))
    expected = tenon.max_pool2d_backward(grad, x, indices, **window, exact=True)
    assert_same(tenon.max_pool2d_backward(grad, x, **window), expected)
