"""The elementwise ops by NumPy, and by Python's integers where NumPy traps, refuses or guesses."""

import math

import numpy as np
import torch

from support import FLOATS, INTEGERS, assert_rounded, assert_same, dtype_name, to_numpy

ARITHMETIC = ["add", "subtract", "multiply", "divide", "maximum", "minimum"]
DIVISIONS = ["floor_divide", "trunc_divide", "remainder", "fmod"]
ROUNDED = ["pow", "atan2", "hypot"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
SHIFTS = ["left_shift", "right_shift"]
BINARY = [*ARITHMETIC, *DIVISIONS, *ROUNDED, "copysign", "fmax", "fmin"]
BINARY += [*COMPARISONS, *LOGICAL, *BITWISE, *SHIFTS]

WIDE_UNSIGNED = {"uint16", "uint32", "uint64"}


def common_type(a, b):
    """None where there is none."""
    if a in INTEGERS and b in INTEGERS and {a, b} & WIDE_UNSIGNED:
        promoted = np.promote_types(a, b).name
        return promoted if promoted in INTEGERS else None
    if "bool" in (a, b):
        return b if a == "bool" else a
    return str(torch.promote_types(getattr(torch, a), getattr(torch, b))).removeprefix("torch.")


def type_beside(dtype, scalar):
    """The common type of a tensor and a scalar."""
    if isinstance(scalar, float) and dtype not in FLOATS:
        return "float32"
    return "int64" if type(scalar) is int and dtype == "bool" else dtype


def is_refused(op, common):
    if common == "bool":
        return op in ("subtract", "pow", "fmax", "fmin", *DIVISIONS, *SHIFTS)
    return common is None or (common in FLOATS and op in BITWISE + SHIFTS)


def computed_as(operand, common):
    compute = "float32" if common in ("float16", "bfloat16") else common
    with np.errstate(all="ignore"):
        if torch.is_tensor(operand):
            return to_numpy(operand).astype(compute)
        return np.array(operand, compute)


def towards_zero(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def integer_power(x, y, bits):
    return pow(x, y, 2**bits) if y >= 0 else x ** (-y % 2) if abs(x) == 1 else 0


ON_INTEGERS = {
    "floor_divide": lambda x, y, bits: x // y,
    "remainder": lambda x, y, bits: x % y,
    "trunc_divide": lambda x, y, bits: towards_zero(x, y),
    "fmod": lambda x, y, bits: x - y * towards_zero(x, y),
    "pow": integer_power,
    "left_shift": lambda x, y, bits: x << y if 0 <= y < bits else 0,
    "right_shift": lambda x, y, bits: x >> (y if 0 <= y < bits else bits),
}


def exactly(rule, a, b):
    """`rule` on unbounded integers, and the result wrapped."""
    a, b = np.broadcast_arrays(a, b)
    pairs = zip(a.ravel().tolist(), b.ravel().tolist(), strict=True)
    wrapped = [rule(x, y, 8 * a.itemsize) % 2**64 for x, y in pairs]
    return np.array(wrapped, np.uint64).astype(a.dtype).reshape(a.shape)


def by_numpy(op, a, b):
    if op == "trunc_divide":
        return np.trunc(a / b)
    if op in ROUNDED:  # Long doubles stay clear of NumPy's vector approximations.
        precise = getattr(np, op)(a.astype(np.longdouble), b.astype(np.longdouble))
        # Their pow(-inf, -2**63) is inf, where C asks for 0.
        return np.where(np.isinf(a), getattr(np, op)(a, b), precise.astype(a.dtype))
    result = getattr(np, op)(a, b)
    if op in ("maximum", "minimum", "fmax", "fmin") and a.dtype.kind == "f":
        pick = np.logical_and if "max" in op else np.logical_or  # NumPy leaves the sign to chance.
        zero = np.where(pick(np.signbit(a), np.signbit(b)), -0.0, 0.0).astype(a.dtype)
        result = np.where((a == 0) & (b == 0), zero, result)
    return result


def binary_result(op, x, y, common):
    if op in ("divide", "atan2", "hypot", "copysign") and common not in FLOATS:
        common = "float32"
    a, b = computed_as(x, common), computed_as(y, common)
    with np.errstate(all="ignore"):
        is_exact = common in INTEGERS and op in ON_INTEGERS
        result = exactly(ON_INTEGERS[op], a, b) if is_exact else by_numpy(op, a, b)
    result = torch.from_numpy(np.asarray(result))
    return result if op in COMPARISONS + LOGICAL else result.to(getattr(torch, common))


def assert_result(op, got, expected, note="", signed_zeros=True):
    if op in ROUNDED and dtype_name(expected) in FLOATS:
        assert_rounded(got, expected, note)
    else:
        assert_same(got, expected, note, signed_zeros)


def second_operand_for(op, y, common, rng):
    """`y` with no zero as an integer divisor, and with mostly small exponents and shift counts."""
    if common in FLOATS or op not in ON_INTEGERS:
        return y
    values = y.numpy()
    if op in DIVISIONS:
        return torch.from_numpy(np.where(values == 0, np.ones_like(values), values))
    small = rng.integers(-2, 8 * np.dtype(common).itemsize + 2, values.shape).astype(values.dtype)
    return torch.from_numpy(np.where(rng.random(values.shape) < 0.8, small, values))


def broadcastable_shapes(rng, count=2, most=20_000):
    sizes = [1, 2, 3, 5, 7, 16, 31, 33, 47, 48, 64, 65, 130, 700]
    shape = [int(rng.choice(sizes)) for _ in range(rng.integers(0, 5))]
    while math.prod(shape) > most:
        shape[int(np.argmax(shape))] = 3

    def operand():
        if rng.random() < 0.5:
            return shape
        return [1 if rng.random() < 0.4 else size for size in shape[rng.integers(len(shape) + 1) :]]

    return [operand() for _ in range(count)]
