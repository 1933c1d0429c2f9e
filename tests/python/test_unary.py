"""The elementwise ops of one input, beside PyTorch in float64."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tenon
from support import ALL, FLOATS, INTEGERS, assert_same, random_tensor, scrambled, to_numpy

# Each op's true values, and how many units in the last place it may be from them.
FLOATING = {
    "reciprocal": (torch.reciprocal, 0.5),
    "sqrt": (torch.sqrt, 0.5),
    "rsqrt": (torch.rsqrt, 2),
    "exp": (torch.exp, 2),
    "expm1": (torch.expm1, 2),
    "log": (torch.log, 2),
    "log1p": (torch.log1p, 2),
    "sin": (torch.sin, 2),
    "cos": (torch.cos, 2),
    "tanh": (torch.tanh, 2),
    "erf": (torch.erf, 2),
    "sigmoid": (torch.sigmoid, 4),
    "silu": (lambda x: torch.where(x == -torch.inf, -0.0, F.silu(x)), 4),
    "leaky_relu": (F.leaky_relu, 1.5),
}
EXACT = {
    "negative": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.round,
    "trunc": np.trunc,
    "relu": lambda x: np.maximum(x, 0),
}


def spread(rng, dtype):
    """Ordinary values, special ones, and some of every magnitude."""
    info = torch.finfo(getattr(torch, dtype))
    sizes = np.exp(rng.uniform(np.log(info.tiny) - 5, np.log(info.max), 1000))
    wide = torch.from_numpy(sizes * rng.choice([-1, 1], 1000)).to(getattr(torch, dtype))
    return torch.cat([random_tensor(rng, [1003], dtype), wide])


def assert_within(got, true, ulps, slack=0.0):
    dtype = getattr(torch, got.dtype)
    got, rounded = torch.from_dlpack(got).double(), true.to(dtype).double()
    info = torch.finfo(dtype)
    unit = torch.ldexp(torch.full_like(true, info.eps / 2), torch.frexp(true)[1])
    error = (got - true).abs() - slack
    is_same = (got == rounded) | (got.isnan() & true.isnan())
    wrong = ~(is_same | (error <= ulps * unit.clamp(min=info.tiny * info.eps)))
    assert not wrong.any(), (got[wrong], true[wrong])
    zeros = (true == 0) & (got == 0)
    assert torch.equal(got[zeros].signbit(), true[zeros].signbit())


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", FLOATING)
def test_floating_functions(op, dtype, rng, kernels):
    x = spread(rng, dtype)
    true, ulps = FLOATING[op]
    if dtype == "float64":
        # PyTorch's own error counts too. Its sigmoids overflow on the way to a denormal.
        ulps, x = ulps + 2, x[~(x < -700)] if op in ("sigmoid", "silu") else x
    elif dtype != "float32":
        ulps = 0.501
    assert_within(getattr(kernels, op)(x), true(x.double()), ulps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu(approximate, dtype, rng, kernels):
    x = random_tensor(rng, [2000], dtype, special=0)
    true = F.gelu(x.double(), approximate=approximate)
    slack = (1e-7 if dtype == "float32" else 1e-15) * x.double().abs()
    got = kernels.gelu(x, approximate=approximate)
    assert_within(got, torch.where(true == 0, -0.0, true), 4, slack)
    ends = kernels.gelu(np.array([-np.inf, -1e30, 1e30, np.inf], dtype), approximate=approximate)
    assert_same(ends, np.array([-0.0, -0.0, 1e30, np.inf], dtype))


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32", "float64"])
@pytest.mark.parametrize("op", EXACT)
def test_functions_that_keep_the_dtype(op, dtype, rng, kernels):
    halves = (torch.arange(-9, 9) / 2).to(getattr(torch, dtype if dtype in FLOATS else "int8"))
    x = np.concatenate([to_numpy(random_tensor(rng, [300], dtype)), halves.numpy().astype(dtype)])
    got = getattr(kernels, op)(scrambled(rng, torch.from_numpy(x)))
    assert_same(got, EXACT[op](x), signed_zeros=op != "relu")


@pytest.mark.parametrize("dtype", ALL)
def test_functions_that_give_bools(dtype, rng, kernels):
    x = random_tensor(rng, [333], dtype, special=0.3)
    assert_same(kernels.logical_not(x), to_numpy(x) == 0)
    assert_same(kernels.isnan(x), np.isnan(to_numpy(x)))
    assert_same(kernels.isinf(x), np.isinf(to_numpy(x)))


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_integers_and_bools(dtype, rng, kernels):
    x = to_numpy(random_tensor(rng, [333], dtype))
    assert_same(kernels.bitwise_not(x), ~x)
    assert_same(kernels.tanh(x), kernels.tanh(x.astype(np.float32)))


def test_a_slope_and_a_scalar(backend):
    x = np.float32([-2, 3])
    assert_same(backend.leaky_relu(x, negative_slope=0.25), np.float32([-0.5, 3]))
    assert_same(backend.sqrt(9), np.float32(3))


@pytest.mark.parametrize(
    ("op", "x", "attributes", "message"),
    [
        ("negative", np.array([True]), {}, "x is bool, but must be a number"),
        ("bitwise_not", np.float32([1]), {}, "x is float32, but must be an integer or bool"),
        ("gelu", np.float32([1]), {"approximate": "erf"}, "must be none or tanh"),
    ],
)
def test_what_is_refused(op, x, attributes, message):
    with pytest.raises(ValueError, match=message):
        getattr(tenon, op)(x, **attributes)
