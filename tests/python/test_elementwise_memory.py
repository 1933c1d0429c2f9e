"""Where the elementwise ops read and write: lengths, strides, layouts and overlap."""

import itertools

import numpy as np
import pytest
import torch

import tenon
from oracles.elementwise import (
    BINARY,
    assert_result,
    binary_result,
    common_type,
    is_refused,
    second_operand_for,
)
from support import ALL, assert_same, channels_last, random_tensor, scrambled, to_numpy


@pytest.mark.parametrize("op", BINARY)
def test_in_place_on_either_operand_or_both(op, rng, backend):
    written = 0
    for dtype in ("bool", "uint8", "int64", "bfloat16", "float32"):
        if is_refused(op, dtype):
            continue
        x = random_tensor(rng, [3, 5, 37], dtype)
        y = second_operand_for(op, random_tensor(rng, [3, 5, 37], dtype), dtype, rng)
        for first, second, target in [(0, 1, 0), (0, 1, 1), (1, 1, 1)]:
            expected = binary_result(op, (x, y)[first], (x, y)[second], dtype)
            if expected.dtype == x.dtype:
                operands = [scrambled(rng, t.clone()) for t in (x, y)]
                getattr(backend, op)(operands[first], operands[second], out=operands[target])
                assert_result(op, operands[target], expected, (dtype, first, second, target))
                written += 1
    assert written >= 3


@pytest.mark.parametrize("dtype", ALL)
def test_every_short_length_in_place_and_offset(dtype, rng, kernels):
    x, y = random_tensor(rng, [140], dtype), random_tensor(rng, [140], dtype)
    for length in range(137):
        a, b = x[length % 3 :][:length], y[1:][:length]
        assert_same(kernels.less(a, b), binary_result("less", a, b, dtype))
        expected, whole = x.clone(), x.clone()
        expected[length % 3 :][:length] = binary_result("add", a, b, dtype)
        target = whole[length % 3 :][:length]
        kernels.add(target, b, out=target)
        assert_same(whole, expected)


@pytest.mark.parametrize(
    ("x_shape", "y_shape", "dtypes"),
    [
        ([3_000_001], [3_000_001], ("float32", "float32")),
        ([6_000_003], [6_000_003], ("bfloat16", "bfloat16")),
        ([1100, 1301, 3], [3], ("float64", "float64")),
        ([2100, 4099], [4099], ("bfloat16", "float32")),
        ([700, 64, 67], [700, 64, 1], ("int64", "int64")),
        ([70_000, 67], [67], ("int32", "int32")),
        ([1501, 1], [1, 3301], ("int64", "int8")),
    ],
)
def test_large_calls_stream_and_share_threads(x_shape, y_shape, dtypes, instruction_set):
    rng = np.random.default_rng(1)
    x, y = random_tensor(rng, x_shape, dtypes[0]), random_tensor(rng, y_shape, dtypes[1])
    for op in ("subtract", "greater"):
        got, expected = getattr(tenon, op)(x, y), binary_result(op, x, y, common_type(*dtypes))
        assert np.array_equal(to_numpy(got), to_numpy(expected), equal_nan=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
def test_transposed_operands_and_per_row_values(dtype, rng, kernels):
    for rows, columns in itertools.product([3, 16, 17, 150], [5, 16, 33, 64, 200]):
        x = random_tensor(rng, [rows, columns], dtype)
        for y in (random_tensor(rng, [columns, rows], dtype).T, x[:, :1], x[:1]):
            for op in ("maximum", "less"):
                assert_same(getattr(kernels, op)(x, y), binary_result(op, x, y, dtype))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
def test_every_operand_transposed(dtype, rng, kernels):
    for rows, columns in itertools.product([2, 3, 17, 150], [5, 33, 200]):
        x, y = (random_tensor(rng, [2, columns, rows], dtype).mT for _ in range(2))
        for op in ("maximum", "less"):
            assert_same(getattr(kernels, op)(x, y), binary_result(op, x, y, dtype))
        spaced = torch.zeros(2, rows, 2 * columns, dtype=x.dtype)[..., ::2]
        kernels.where(x < y, x, y, out=spaced)
        assert_same(spaced, torch.where(x < y, x, y))


def test_output_layout_follows_the_first_full_size_input(backend):
    plain = torch.ones(2, 3, 4, 5)
    last, bias = channels_last(plain), torch.ones(3, 1, 1)
    assert backend.add(last, plain).layout == "channels_last"
    assert backend.add(bias, last).layout == "channels_last"
    assert backend.add(plain, last).layout == "contiguous"
    assert backend.add(plain.transpose(2, 3), 1).layout == "contiguous"


def test_overlapping_out_gives_what_separate_memory_would(backend):
    for view in (lambda a: a[1:], lambda a: a[:0:-1], lambda a: a[5:6]):
        a = np.arange(5001.0)
        expected = view(a) + a[:-1]
        backend.add(view(a), a[:-1], out=a[1:])
        assert_same(a[1:], expected)
    square = np.arange(10_000.0).reshape(100, 100)
    expected = square + square.T
    backend.add(square, square.T, out=square)
    assert_same(square, expected)
