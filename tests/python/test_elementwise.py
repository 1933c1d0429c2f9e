"""The values of the binary ops."""

import itertools
import re

import numpy as np
import pytest
import torch

import tenon
from oracles.elementwise import (
    ARITHMETIC,
    BINARY,
    COMPARISONS,
    DIVISIONS,
    LOGICAL,
    ON_INTEGERS,
    SHIFTS,
    assert_result,
    binary_result,
    broadcastable_shapes,
    common_type,
    is_refused,
    second_operand_for,
    type_beside,
)
from support import ALL, FLOATS, INTEGERS, SPECIAL, assert_same, random_tensor, scrambled, to_numpy

PYTORCH_NAMES = {
    "equal": torch.eq,
    "trunc_divide": lambda x, y: torch.div(x, y, rounding_mode="trunc"),
    "hypot": lambda x, y: torch.hypot(x * 1.0, y * 1.0),  # It has none of integers.
    "left_shift": torch.bitwise_left_shift,
    "right_shift": torch.bitwise_right_shift,
}


def check_against_numpy(kernels, op, a, b, rng, most):
    shapes = broadcastable_shapes(rng, most=most)
    x, y = random_tensor(rng, shapes[0], a, 0.2), random_tensor(rng, shapes[1], b, 0.2)
    common = common_type(a, b)
    if is_refused(op, common):
        with pytest.raises(ValueError, match=f"^{op}: .*{a}"):
            getattr(kernels, op)(x, y)
        return
    y = second_operand_for(op, y, common, rng)
    expected = binary_result(op, x, y, common)
    out = scrambled(rng, torch.zeros_like(expected)) if rng.random() < 0.4 else None
    got = getattr(kernels, op)(scrambled(rng, x), scrambled(rng, y), out=out)
    assert_result(op, got if out is None else out, expected, (a, b, shapes))


@pytest.mark.parametrize("op", ARITHMETIC + COMPARISONS)
def test_every_pair_of_dtypes_matches_numpy_on_each_instruction_set(op, rng, kernels):
    for a, b in [*itertools.product(ALL, ALL), *zip(ALL * 6, ALL * 6, strict=True)]:
        check_against_numpy(kernels, op, a, b, rng, 500 if kernels.name == "reference" else 20_000)


@pytest.mark.parametrize("op", [op for op in BINARY if op not in ARITHMETIC + COMPARISONS])
def test_every_pair_of_dtypes_matches_numpy(op, rng, backend):
    for a, b in itertools.product(ALL, ALL):
        check_against_numpy(backend, op, a, b, rng, 200)


def edge_values(dtype):
    if dtype == "bool":
        return torch.tensor([False, True])
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        near = [info.min, info.min + 1, info.max - 1, info.max, info.bits - 1, info.bits, 7, -7]
        return torch.from_numpy(
            np.array([v for v in [*near, *range(-3, 4)] if v >= info.min], dtype)
        )
    info = torch.finfo(getattr(torch, dtype))
    sizes = [info.max, info.tiny, info.tiny * info.eps, 1 + info.eps, 0.1, 0.5, 2, 3, 7.5]
    values = [*SPECIAL, *sizes, *(-size for size in sizes)]
    return torch.tensor(values, dtype=torch.float64).to(getattr(torch, dtype))


@pytest.mark.parametrize("op", BINARY)
def test_every_pair_of_edge_values(op, kernels):
    for dtype in (dtype for dtype in ALL if not is_refused(op, dtype)):
        x = y = edge_values(dtype)
        if op in DIVISIONS and dtype in INTEGERS:
            y = torch.from_numpy(y.numpy()[y.numpy() != 0])
        x, y = (t.contiguous() for t in torch.broadcast_tensors(x[:, None], y))
        assert_result(op, getattr(kernels, op)(x, y), binary_result(op, x, y, dtype), dtype)


@pytest.mark.parametrize("op", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", *FLOATS])
def test_matches_pytorch_on_each_instruction_set(op, dtype, rng, kernels):
    peer = PYTORCH_NAMES.get(op) or getattr(torch, op)
    for _ in range(6):
        x, y = (random_tensor(rng, shape, dtype, 0.2) for shape in broadcastable_shapes(rng))
        zeros = op not in ("maximum", "minimum")
        assert_same(getattr(kernels, op)(x, y), peer(x, y), signed_zeros=zeros)


@pytest.mark.parametrize("op", [op for op in BINARY if op not in ARITHMETIC + COMPARISONS])
def test_matches_pytorch(op, rng, backend):
    peer = PYTORCH_NAMES.get(op) or getattr(torch, op)
    for dtype in ["int8", "uint8", "int32", "int64", *FLOATS]:
        if is_refused(op, dtype):
            continue
        # PyTorch's vector remainders are NaN wherever the quotient overflows.
        x, y = (random_tensor(rng, [300], dtype, 0 if op in DIVISIONS else 0.2) for _ in range(2))
        y = second_operand_for(op, y, dtype, rng)
        if op in DIVISIONS and dtype in INTEGERS:  # It traps on the lowest value over -1.
            x = x.clamp(min=torch.iinfo(x.dtype).min + 1)
        if dtype in ("float16", "bfloat16") and op not in LOGICAL:  # It may round a half twice.
            # Widened by NumPy, since PyTorch drops the sign of a float16 NaN past its last vector.
            wide = (torch.from_numpy(to_numpy(t).astype("float32")) for t in (x, y))
            expected = peer(*wide).to(x.dtype)
        else:
            expected = peer(x, y)
        zeros = op not in ("fmax", "fmin", "remainder")
        assert_result(op, getattr(backend, op)(x, y), expected, dtype, zeros)


@pytest.mark.parametrize("op", BINARY)
def test_a_scalar_promotes_only_to_a_higher_kind(op, rng, backend):
    for dtype, scalar in itertools.product(ALL, [True, 3, 2.7]):
        common, x = type_beside(dtype, scalar), random_tensor(rng, [70], dtype)
        if is_refused(op, common):
            with pytest.raises(ValueError, match=f"^{op}: .*, but"):
                getattr(backend, op)(x, scalar)
            continue
        x, value = second_operand_for(op, x, common, rng), scalar
        if op in COMPARISONS and common in FLOATS:
            value = torch.tensor(scalar, dtype=getattr(torch, common))
        note = (dtype, scalar)
        assert_result(
            op, getattr(backend, op)(x, scalar), binary_result(op, x, value, common), note
        )
        assert_result(
            op, getattr(backend, op)(scalar, x), binary_result(op, value, x, common), note
        )


@pytest.mark.parametrize("op", DIVISIONS)
def test_a_zero_integer_divisor_is_refused_before_out_is_written(op, rng, kernels):
    for dtype, size in itertools.product(INTEGERS, [1, 70, 5000]):
        x, y, out = np.ones(size, dtype), np.ones(size, dtype), np.full(size, 7, dtype)
        y[rng.integers(size)] = 0
        for divisor, message in [(y, "y holds a 0"), (y != 0, "y holds a 0"), (0, "y is 0")]:
            with pytest.raises(ValueError, match=f"^{op}: {message}, but an integer divisor must"):
                getattr(kernels, op)(x, divisor, out=out)
        assert (out == 7).all()


@pytest.mark.parametrize("op", SHIFTS)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
def test_a_scalar_shift_count_may_be_any_integer(op, dtype, backend):
    x, bits = edge_values(dtype), np.iinfo(dtype).bits
    for count in (-1, -256, 256, 257, 2**64 + 1):
        expected = [ON_INTEGERS[op](value, count, bits) for value in x.tolist()]
        assert_same(getattr(backend, op)(x, count), np.array(expected, dtype), count)


@pytest.mark.parametrize("scalar", [256, 2**64, 1e-60, -0.0, np.nan])
def test_logic_takes_a_scalars_own_truth(scalar, backend):
    for x in (np.uint8([0, 2]), np.float16([0, 2])):
        assert_same(backend.logical_xor(x, scalar), np.array([bool(scalar), not scalar]))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("op", ["multiply", "add", "maximum"])
def test_every_half_value_rounds_once(op, dtype, rng, kernels):
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(getattr(torch, dtype))
    for y in (x[rng.permutation(2**16)], 1.0, 0.1, 2.0**-9):
        assert_same(getattr(kernels, op)(x, y), binary_result(op, x, y, dtype))


@pytest.mark.parametrize("dtype", ALL[1:])
@pytest.mark.parametrize("op", ["add", "subtract"])
def test_alpha_scales_the_second_operand(op, dtype, rng, kernels):
    x, y = random_tensor(rng, [3, 70], dtype), random_tensor(rng, [70], dtype)
    for alpha in (0, 3, 2.0, *([-0.3] if dtype in FLOATS else [])):
        compute = to_numpy(y).astype("float32" if dtype == "float16" else to_numpy(y).dtype)
        with np.errstate(all="ignore"):
            scaled = torch.from_numpy(compute * compute.dtype.type(alpha))
        assert_same(getattr(kernels, op)(x, y, alpha=alpha), binary_result(op, x, scaled, dtype))


def test_bools_are_or_and_and_whatever_their_bytes(kernels):
    x = np.tile(np.array([0, 2, 0, 255], np.uint8), 40).view(bool)
    y = np.tile(np.array([0, 0, 4, 1], np.uint8), 40).view(bool)
    for count in (4, 160):
        for result, pattern in [
            (kernels.add(x[:count], y[:count]), [0, 1, 1, 1]),
            (kernels.add(x[:count], y[:count], alpha=0), [0, 1, 0, 1]),
            (kernels.multiply(x[:count], y[:count]), [0, 0, 0, 1]),
            (kernels.equal(x[:count], y[:count]), [1, 0, 0, 1]),
        ]:
            assert np.asarray(result).view(np.uint8).tolist() == pattern * (count // 4)


@pytest.mark.parametrize("op", COMPARISONS)
@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_comparisons_use_an_integer_scalars_true_value(op, dtype, rng, backend):
    x = random_tensor(rng, [9], dtype, 0.5)
    exact = np.array(x.tolist(), object)
    for scalar in (-1, 256, -129, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**400):
        assert (
            np.asarray(getattr(backend, op)(x, scalar)).tolist()
            == getattr(np, op)(exact, scalar).tolist()
        )
        assert (
            np.asarray(getattr(backend, op)(scalar, x)).tolist()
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
        ("floor_divide", np.float64([1, -1e-300]), 0.1, np.float64([9, -1])),
        ("pow", np.int64([3]), 39, np.int64([3**39])),
        ("hypot", np.float32([3 * 2.0**100]), 4 * 2.0**100, np.float32([5 * 2.0**100])),
        ("minimum", np.float32([0.0, -0.0]), np.float32([-0.0, 0.0]), np.float32([-0.0, -0.0])),
    ],
)
def test_known_values(op, x, y, expected, backend):
    assert_same(getattr(backend, op)(x, y), expected)


@pytest.mark.parametrize(
    ("op", "x", "y", "attributes", "message"),
    [
        (
            "add",
            np.uint8([1]),
            256,
            {},
            "y is 256, but an integer scalar must fit the common type, uint8",
        ),
        ("add", -1, np.uint64([1]), {}, "x is -1"),
        ("add", np.int32([1]), 1, {"alpha": 0.5}, "alpha is 0.5"),
        ("add", np.int8([1]), 1, {"alpha": 300}, "alpha is 300"),
        (
            "add",
            np.ones((2, 3)),
            np.ones(4),
            {},
            "the shapes do not broadcast: x is [2, 3] and y is [4]",
        ),
        ("subtract", True, np.array([True]), {}, "x and y are both bool, but one must be a number"),
        ("pow", np.uint8([2]), -1, {}, "y is -1, but an integer scalar must fit"),
        ("remainder", np.int8([2]), 128, {}, "y is 128, but an integer scalar must fit"),
        (
            "less",
            np.uint64([1]),
            np.int8([1]),
            {},
            "x and y: the operands are uint64 and int8, but no integer",
        ),
        (
            "bitwise_or",
            np.int8([1]),
            0.5,
            {},
            "x is int8[1] and y is 0.5, but both must be integers",
        ),
        ("left_shift", 300, np.int8([1]), {}, "x is 300, but an integer scalar must fit"),
        (
            "right_shift",
            np.float32([1]),
            1,
            {},
            "x is float32[1] and y is 1, but their common type",
        ),
    ],
)
def test_refusals(op, x, y, attributes, message):
    with pytest.raises(ValueError, match="^" + re.escape(f"{op}: {message}")):
        getattr(tenon, op)(x, y, **attributes)
