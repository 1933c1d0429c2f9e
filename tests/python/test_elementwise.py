import itertools
import math

import numpy as np
import pytest
import torch

import tenon
from support import (
    ALL,
    FLOATS,
    INTEGERS,
    assert_same,
    channels_last,
    random_tensor,
    scrambled,
    to_numpy,
)

ARITHMETIC = ["add", "subtract", "multiply", "divide", "maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
OPS = ARITHMETIC + COMPARISONS
WIDE_UNSIGNED = {"uint16", "uint32", "uint64"}


def common_type(a, b):
    """None where there is none."""
    if a in INTEGERS and b in INTEGERS and {a, b} & WIDE_UNSIGNED:
        promoted = np.promote_types(a, b).name
        return promoted if promoted in INTEGERS else None
    if "bool" in (a, b):
        return b if a == "bool" else a
    return str(torch.promote_types(getattr(torch, a), getattr(torch, b))).removeprefix("torch.")


def numpy_result(op, x, y, common):
    if op == "divide" and common not in FLOATS:
        common = "float32"
    compute = "float32" if common in ("float16", "bfloat16") else common
    with np.errstate(all="ignore"):
        a, b = (
            to_numpy(v).astype(compute) if torch.is_tensor(v) else np.array(v, compute)
            for v in (x, y)
        )
        result = np.asarray(getattr(np, op)(a, b))
    if op in ("maximum", "minimum") and common in FLOATS:  # NumPy leaves a zero's sign to chance.
        pick = np.logical_and if op == "maximum" else np.logical_or
        zero = np.where(pick(np.signbit(a), np.signbit(b)), -0.0, 0.0).astype(compute)
        result = np.where((a == 0) & (b == 0), zero, result)
    result = torch.from_numpy(result)
    return result if op in COMPARISONS else result.to(getattr(torch, common))


def broadcastable_shapes(rng):
    sizes = [1, 2, 3, 5, 7, 16, 31, 33, 47, 48, 64, 65, 130, 700]
    shape = [int(rng.choice(sizes)) for _ in range(rng.integers(0, 5))]
    while math.prod(shape) > 20_000:
        shape[int(np.argmax(shape))] = 3

    def operand():
        if rng.random() < 0.5:
            return shape
        return [1 if rng.random() < 0.4 else size for size in shape[rng.integers(len(shape) + 1) :]]

    return operand(), operand()


@pytest.mark.parametrize("op", OPS)
def test_every_pair_of_dtypes_matches_numpy(op, rng, instruction_set):
    for a, b in [*itertools.product(ALL, ALL), *zip(ALL * 6, ALL * 6, strict=True)]:
        shapes = broadcastable_shapes(rng)
        x, y = random_tensor(rng, shapes[0], a, 0.2), random_tensor(rng, shapes[1], b, 0.2)
        common = common_type(a, b)
        if common is None or (op == "subtract" and common == "bool"):
            with pytest.raises(ValueError, match=f"^{op}: .*{a}"):
                getattr(tenon, op)(x, y)
            continue
        expected = numpy_result(op, x, y, common)
        out = scrambled(rng, torch.zeros_like(expected)) if rng.random() < 0.4 else None
        got = getattr(tenon, op)(scrambled(rng, x), scrambled(rng, y), out=out)
        assert_same(got if out is None else out, expected, (a, b, shapes))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", *FLOATS])
def test_matches_pytorch(op, dtype, rng, instruction_set):
    peer = torch.eq if op == "equal" else getattr(torch, op)
    for _ in range(6):
        x, y = (random_tensor(rng, shape, dtype, 0.2) for shape in broadcastable_shapes(rng))
        zeros = op not in ("maximum", "minimum")
        assert_same(getattr(tenon, op)(x, y), peer(x, y), signed_zeros=zeros)


@pytest.mark.parametrize("dtype", ALL)
def test_every_short_length_in_place_and_offset(dtype, rng, instruction_set):
    x, y = random_tensor(rng, [140], dtype), random_tensor(rng, [140], dtype)
    for length in range(137):
        a, b = x[length % 3 :][:length], y[1:][:length]
        assert_same(tenon.less(a, b), numpy_result("less", a, b, dtype))
        expected, whole = x.clone(), x.clone()
        expected[length % 3 :][:length] = numpy_result("add", a, b, dtype)
        target = whole[length % 3 :][:length]
        tenon.add(target, b, out=target)
        assert_same(whole, expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("op", ["multiply", "add", "maximum"])
def test_every_half_value_rounds_once(op, dtype, rng, instruction_set):
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(getattr(torch, dtype))
    for y in (x[rng.permutation(2**16)], 1.0, 0.1, 2.0**-9):
        assert_same(getattr(tenon, op)(x, y), numpy_result(op, x, y, dtype))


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
        got, expected = getattr(tenon, op)(x, y), numpy_result(op, x, y, common_type(*dtypes))
        assert np.array_equal(to_numpy(got), to_numpy(expected), equal_nan=True)


@pytest.mark.parametrize("dtype", ALL)
@pytest.mark.parametrize("scalar", [True, 3, 2.7])
def test_a_scalar_promotes_only_to_a_higher_kind(dtype, scalar, rng):
    x = random_tensor(rng, [70], dtype)
    common = dtype
    if isinstance(scalar, float) and dtype not in FLOATS:
        common = "float32"
    elif type(scalar) is int and dtype == "bool":
        common = "int64"
    for op in ("add", "divide", "minimum"):
        assert_same(getattr(tenon, op)(x, scalar), numpy_result(op, x, scalar, common))
        assert_same(getattr(tenon, op)(scalar, x), numpy_result(op, scalar, x, common))


@pytest.mark.parametrize("dtype", ALL[1:])
@pytest.mark.parametrize("op", ["add", "subtract"])
def test_alpha_scales_the_second_operand(op, dtype, rng, instruction_set):
    x, y = random_tensor(rng, [3, 70], dtype), random_tensor(rng, [70], dtype)
    for alpha in (0, 3, 2.0, *([-0.3] if dtype in FLOATS else [])):
        compute = to_numpy(y).astype("float32" if dtype == "float16" else to_numpy(y).dtype)
        with np.errstate(all="ignore"):
            scaled = torch.from_numpy(compute * compute.dtype.type(alpha))
        assert_same(getattr(tenon, op)(x, y, alpha=alpha), numpy_result(op, x, scaled, dtype))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
def test_transposed_operands_and_per_row_values(dtype, rng, instruction_set):
    for rows, columns in itertools.product([3, 16, 17, 150], [5, 16, 33, 64, 200]):
        x = random_tensor(rng, [rows, columns], dtype)
        for y in (random_tensor(rng, [columns, rows], dtype).T, x[:, :1], x[:1]):
            for op in ("maximum", "less"):
                assert_same(getattr(tenon, op)(x, y), numpy_result(op, x, y, dtype))


def test_bools_are_or_and_and_whatever_their_bytes(instruction_set):
    x = np.tile(np.array([0, 2, 0, 255], np.uint8), 40).view(bool)
    y = np.tile(np.array([0, 0, 4, 1], np.uint8), 40).view(bool)
    for count in (4, 160):
        for result, pattern in [
            (tenon.add(x[:count], y[:count]), [0, 1, 1, 1]),
            (tenon.add(x[:count], y[:count], alpha=0), [0, 1, 0, 1]),
            (tenon.multiply(x[:count], y[:count]), [0, 0, 0, 1]),
            (tenon.equal(x[:count], y[:count]), [1, 0, 0, 1]),
        ]:
            assert np.asarray(result).view(np.uint8).tolist() == pattern * (count // 4)


@pytest.mark.parametrize("op", COMPARISONS)
@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_comparisons_use_an_integer_scalars_true_value(op, dtype, rng):
    x = random_tensor(rng, [9], dtype, 0.5)
    exact = np.array(x.tolist(), object)
    for scalar in (-1, 256, -129, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**400):
        assert (
            np.asarray(getattr(tenon, op)(x, scalar)).tolist()
            == getattr(np, op)(exact, scalar).tolist()
        )
        assert (
            np.asarray(getattr(tenon, op)(scalar, x)).tolist()
            == getattr(np, op)(scalar, exact).tolist()
        )


@pytest.mark.parametrize(
    ("op", "x", "y", "expected"),
    [
        ("multiply", 65536, np.float16([0.5]), np.float16([32768])),
        ("equal", np.float16([0.1]), 0.1, np.array([True])),
        ("equal", np.float16([2048]), 2049, np.array([False])),
        ("add", np.int32([2049]), np.float16([1]), np.float16([2050])),
        ("add", np.int8([100]), np.array(100), np.int64([200])),
        ("add", np.uint8([200]), np.uint8([100]), np.uint8([44])),
        ("add", np.float64([0]), 0.1, np.float64([0.1])),
        ("add", np.uint64([1]), 2**64 - 2, np.uint64([2**64 - 1])),
        ("add", np.zeros((0, 2), "f4"), np.ones((1, 2), "f4"), np.zeros((0, 2), "f4")),
        ("add", 1, 2.5, np.array(3.5, "f4")),
        ("divide", np.int32([1, 0]), 0, np.float32([np.inf, np.nan])),
        ("divide", np.uint8([128]), 256, np.float32([0.5])),
        ("maximum", np.float32([0.0, -0.0]), np.float32([-0.0, 0.0]), np.float32([0.0, 0.0])),
        ("minimum", np.float32([0.0, -0.0]), np.float32([-0.0, 0.0]), np.float32([-0.0, -0.0])),
    ],
)
def test_known_values(op, x, y, expected):
    assert_same(getattr(tenon, op)(x, y), expected)


@pytest.mark.parametrize(
    ("x", "y", "attributes", "message"),
    [
        (np.uint8([1]), 256, {}, "y is 256, but an integer scalar must fit the common type, uint8"),
        (-1, np.uint64([1]), {}, "x is -1"),
        (np.int32([1]), 1, {"alpha": 0.5}, "alpha is 0.5"),
        (np.int8([1]), 1, {"alpha": 300}, "alpha is 300"),
        (
            np.ones((2, 3)),
            np.ones(4),
            {},
            r"the shapes do not broadcast: x is \[2, 3\] and y is \[4\]",
        ),
    ],
)
def test_refusals(x, y, attributes, message):
    with pytest.raises(ValueError, match=f"^add: {message}"):
        tenon.add(x, y, **attributes)


def test_output_layout_follows_the_first_full_size_input():
    plain = torch.ones(2, 3, 4, 5)
    last, bias = channels_last(plain), torch.ones(3, 1, 1)
    assert tenon.add(last, plain).layout == "channels_last"
    assert tenon.add(bias, last).layout == "channels_last"
    assert tenon.add(plain, last).layout == "contiguous"
    assert tenon.add(plain.transpose(2, 3), 1).layout == "contiguous"


def test_overlapping_out_gives_what_separate_memory_would():
    for view in (lambda a: a[1:], lambda a: a[:0:-1], lambda a: a[5:6]):
        a = np.arange(5001.0)
        expected = view(a) + a[:-1]
        tenon.add(view(a), a[:-1], out=a[1:])
        assert_same(a[1:], expected)
    square = np.arange(10_000.0).reshape(100, 100)
    expected = square + square.T
    tenon.add(square, square.T, out=square)
    assert_same(square, expected)
