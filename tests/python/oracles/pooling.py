"""Pooling by listing every window's taps, and random windows to try it on."""

import math
from typing import NamedTuple

import numpy as np
import torch

from support import to_numpy


def windows(size, kernel, stride, dilation, before, after, ceil_mode):
    """Each window's input positions along one axis."""
    room = size + before + after - ((kernel - 1) * dilation + 1)
    count = (-(-room // stride) if ceil_mode else room // stride) + 1
    if ceil_mode and (count - 1) * stride >= size + before:
        count -= 1
    starts = [i * stride - before for i in range(count)]
    return [[p for p in range(s, s + kernel * dilation, dilation) if 0 <= p < size] for s in starts]


class Axis(NamedTuple):
    size: int
    taps: list[list[int]]
    # What each window adds to an average's divisor.
    counted: list[int]


def window_axes(sizes, window):
    """For a call's attributes, with every list in full. None if it must be refused."""
    axes, n = [], len(sizes)
    mode = window.get("auto_pad", "explicit")
    for i, size in enumerate(sizes):
        kernel, stride, dilation = (window[key][i] for key in ("kernel_size", "stride", "dilation"))
        before, after = (window["padding"] * 2)[i], (window["padding"] * 2)[n + i]
        if mode.startswith("same"):
            needed = (math.ceil(size / stride) - 1) * stride + (kernel - 1) * dilation + 1 - size
            halves = [max(needed, 0) // 2, (max(needed, 0) + 1) // 2]
            before, after = halves if mode == "same_upper" else halves[::-1]
        ceil_mode = window["ceil_mode"] and mode == "explicit"
        taps = windows(size, kernel, stride, dilation, before, after, ceil_mode)
        if not taps or not all(taps):
            return None
        counted = taps
        if window.get("count_include_pad"):
            counted = windows(before + size + after, kernel, stride, dilation, 0, 0, ceil_mode)
        axes.append(Axis(size, taps, [len(one) for one in counted[: len(taps)]]))
    return axes


def adaptive_axes(sizes, output_size):
    axes = []
    for size, count in zip(sizes, output_size, strict=True):
        taps = [list(range(i * size // count, -(-(i + 1) * size // count))) for i in range(count)]
        axes.append(Axis(size, taps, [len(one) for one in taps]))
    return axes


def tap_table(axes):
    """A row for each window, of its taps' offsets in row-major order, with -1 in unused places."""
    table = np.zeros((1, 1), np.int64)
    for size, taps, _ in axes:
        most = max(map(len, taps))
        along = np.array([one + [-1] * (most - len(one)) for one in taps])[None, :, None, :]
        outer = table[:, None, :, None]
        table = np.where((outer < 0) | (along < 0), -1, outer * size + along)
        table = table.reshape(-1, table.shape[2] * most)
    return table


def planes_of(t, axes):
    return to_numpy(t).reshape(-1, math.prod(t.shape[-len(axes) :]))


def pooled_shape(x, axes):
    return (*x.shape[: -len(axes)], *(len(axis.taps) for axis in axes))


def max_pool(x, axes):
    """Values and indices."""
    table, planes = tap_table(axes), planes_of(x, axes)
    taps = planes[:, np.where(table < 0, table[:, :1], table)]
    is_nan = np.isnan(taps) & (table >= 0)
    last_nan = table.shape[1] - 1 - is_nan[..., ::-1].argmax(-1)
    winners = table[np.arange(len(table)), np.where(is_nan.any(-1), last_nan, taps.argmax(-1))]
    values = torch.from_numpy(np.take_along_axis(planes, winners, 1)).to(x.dtype)
    shape = pooled_shape(x, axes)
    return values.reshape(shape), torch.from_numpy(winners).reshape(shape)


def divisors(axes, divisor_override):
    counted = math.prod(np.ix_(*(axis.counted for axis in axes))).ravel()
    return counted if divisor_override is None else np.full_like(counted, divisor_override)


# The sums below are in float64.
@np.errstate(invalid="ignore")
def average(x, axes, divisor_override=None):
    table = tap_table(axes)
    sums = np.where(table < 0, 0, planes_of(x, axes).astype(float)[:, table]).sum(-1)
    return (sums / divisors(axes, divisor_override)).reshape(pooled_shape(x, axes))


@np.errstate(invalid="ignore")
def scattered(shares, offsets, x, axes):
    sums = np.zeros(planes_of(x, axes).shape)
    np.add.at(sums, (np.arange(len(sums))[:, None], offsets), shares)
    return sums.reshape(x.shape)


def max_gradient(grad, x, indices, axes):
    return scattered(planes_of(grad, axes).astype(float), planes_of(indices, axes), x, axes)


def average_gradient(grad, x, axes, divisor_override=None):
    table = tap_table(axes)
    window, tap = np.nonzero(table >= 0)
    shares = planes_of(grad, axes).astype(float) / divisors(axes, divisor_override)
    return scattered(shares[:, window], table[window, tap], x, axes)


def small_shape(rng, n):
    sizes = [[1, 2, 5, 8, 17, 33, 70], [1, 2, 3, 7, 9, 18, 35], [1, 3, 4, 6, 9]][n - 1]
    shape = [int(rng.choice([1, 2, 3])), int(rng.choice([1, 2, 3, 8, 17, 33]))]
    shape += [int(rng.choice(sizes)) for _ in range(n)]
    while math.prod(shape) > 4000:
        shape[rng.integers(len(shape))] = 2
    return shape[1:] if rng.random() < 0.15 else shape


def small_case(rng, n, **fixed):
    """A shape, a window that fits it, and their axes. `fixed` attributes replace the drawn ones."""
    while True:
        shape = small_shape(rng, n)
        kernel = [int(rng.choice([1, 2, 2, 3, 3, 4, 5, 9 - n])) for _ in range(n)]
        mode = str(rng.choice(["explicit"] * 7 + ["valid", "same_upper", "same_lower"]))
        padding = [int(rng.choice([0, k // 2, rng.integers(k)])) for k in kernel * 2]
        window = {
            "kernel_size": kernel,
            "stride": [int(rng.choice([1, 1, 2, 2, 3, k])) for k in kernel],
            "dilation": [int(rng.choice([1, 1, 1, 1, 2, 3])) for _ in kernel],
            "padding": padding if mode == "explicit" else [0] * n,
            "ceil_mode": bool(rng.random() < 0.4),
            "auto_pad": mode,
            **fixed,
        }
        if axes := window_axes(shape[-n:], window):
            return shape, window, axes


def pytorch_case(rng, n, **fixed):
    """As small_case, within what PyTorch takes: even padding of at most half the kernel."""
    while True:
        shape, window, _ = small_case(rng, n, **fixed)
        del window["auto_pad"]
        kernel = window["kernel_size"]
        window["padding"] = [min(window["padding"][i], kernel[i] // 2) for i in range(n)]
        # In three dims PyTorch refuses an input smaller than the kernel, however it is padded.
        fits = n < 3 or all(k <= size for k, size in zip(kernel, shape[-n:], strict=True))
        if fits and (axes := window_axes(shape[-n:], window)):
            return shape, window, axes
