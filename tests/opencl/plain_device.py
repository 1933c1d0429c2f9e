"""A device with no optional feature and small work-groups, as the shim makes PoCL's seem."""

import numpy as np
import pytest
from transfers import fetch, on

import tenon

DEVICE = "opencl:0"


@pytest.mark.parametrize(
    ("op", "dtypes", "attributes", "lacked"),
    [
        ("add", ["float64", "float64"], {}, "float64"),
        ("add", ["float32", "float32"], {}, "float32 denormals"),
        ("divide", ["float16", "float16"], {}, "correctly rounded float32 division"),
        ("max_pool1d", ["float64"], {"kernel_size": 2}, "float64"),
        ("histogram", ["float16"], {"min": 0, "max": 4}, "float64"),
        ("histogram", ["int32"], {"density": True}, "float64"),
        ("bincount", ["int32", "int32"], {}, "float64"),
    ],
)
def test_what_it_cannot_do_exactly_is_declined_with_the_reason(op, dtypes, attributes, lacked):
    inputs = [on(DEVICE, [[1, 2, 3]], dtype) for dtype in dtypes]
    with pytest.raises(NotImplementedError, match=f"declined: {DEVICE} lacks {lacked}"):
        getattr(tenon, op)(*inputs, **attributes, backend="opencl")


@pytest.mark.parametrize(
    ("op", "dtype", "attributes"),
    [
        ("multiply", "float16", {"y": 3}),
        ("max_pool1d", "float16", {"kernel_size": 3}),
        ("histogram", "int32", {"bins": 7}),
        ("bincount", "int32", {}),
    ],
)
def test_the_rest_still_runs(op, dtype, attributes):
    x = np.random.default_rng(0).integers(0, 500, (3, 3001)).astype(dtype)
    function = getattr(tenon, op)
    got = fetch(function(on(DEVICE, x), **attributes, backend="opencl"))
    np.testing.assert_array_equal(got, function(x, **attributes, backend="reference"), strict=True)


def test_float64_still_moves_bit_for_bit():
    x = np.random.default_rng(0).integers(0, 1 << 64, (2, 3, 5), np.uint64)
    out = on(DEVICE, np.zeros((2, 5, 3)).transpose(0, 2, 1))
    tenon.copy(on(DEVICE, x.view(np.float64)), out=out)
    assert out.layout != "contiguous"
    np.testing.assert_array_equal(fetch(out).view(np.uint64), x)
