"""Answers that other libraries have been reported to get wrong, on every host backend."""

from functools import partial
from math import inf, nan

import pytest
import torch

import tenon
from support import HOST_BACKENDS, assert_same, channels_last

bools, u8, i8, i16, i32, i64, f16, bf16, f32, f64 = (
    partial(torch.tensor, dtype=getattr(torch, name))
    for name in (
        "bool",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    )
)


def pitfall(name, op, inputs, expected, **attributes):
    """`expected` is a list of outputs, or words from the refusal."""
    return pytest.param(op, inputs, attributes, expected, id=name.replace(" ", "-"))


def counts(name, inputs, expected, **attributes):
    return pitfall(name, "histogram", inputs, [expected], **attributes)


HISTOGRAMS = [
    counts("decimal edge", [f32([0.9])], i64([0] * 9 + [1]), bins=10, min=0, max=1),
    counts("decimal upper bound", [f32([0.3])], i64([0, 0, 1]), bins=3, min=0, max=0.3),
    counts("more values than half counts", [f16([1] * 2051)], i64([0, 2051]), bins=2, min=0, max=1),
    counts(
        "light weights after a heavy one", [f32([0, 0]), f32([2**25, 1])], f64([2**25 + 1]), bins=1
    ),
    counts("integers past float64", [i64([0, 1, 2, 3, 4]) + 2**60], i64([2, 3]), bins=2),
    counts("values not finite", [f32([inf, 1, nan, -inf, 3])], i64([1, 1]), bins=2, min=0, max=4),
    counts("equal bounds that are not zero", [f32([0, 7, 8])], i64([1, 2]), bins=2, min=5, max=5),
    counts("constant data that absorbs 1", [f32([3e9, 3e9])], i64([0, 0, 2, 0, 0]), bins=5),
    counts("span past float64", [f64([-1e308, 1, 1.7e308])], i64([1, 1, 1]), bins=3),
    counts("no data", [f32([])], i64([0, 0]), bins=2),
    counts(
        "a range for each row",
        [f32([[1, 1, 2], [0, 8, 9]])],
        i64([[2, 1], [1, 2]]),
        bins=2,
        batch_dims=1,
    ),
]


def planes(make, *rows):
    """A batch of one, with a channel for each row."""
    return make([rows])


def pooled(name, op, rows, expected, **window):
    if not isinstance(expected, str):
        expected = [planes(make, *r) for make, r in zip((f32, i64), expected, strict=False)]
    return pitfall(name, op, [planes(f32, *rows)], expected, **window)


POOLING = [
    pooled(
        "NaN anywhere in a window",
        "max_pool1d",
        [[nan, 5, 1, 2], [1, 2, 5, nan]],
        [[[nan, 2], [2, nan]]],
        kernel_size=2,
    ),
    pooled("only minus infinity", "max_pool1d", [[-inf] * 2], [[[-inf]]], kernel_size=2),
    pooled(
        "index of minus infinity",
        "max_pool1d_with_indices",
        [[-inf] * 6],
        [[[-inf] * 2], [[0, 3]]],
        kernel_size=3,
    ),
    pooled(
        "ties in each plane",
        "max_pool1d_with_indices",
        [[1, 4, 4], [2, 2, 2]],
        [[[4], [2]], [[1], [0]]],
        kernel_size=3,
    ),
    pooled(
        "ceil mode past the input",
        "max_pool1d",
        [[5, 4, 3, 2, 1]],
        [[[5, 4, 2]]],
        kernel_size=2,
        padding=1,
        ceil_mode=True,
    ),
    pooled(
        "overhang in the divisor",
        "avg_pool1d",
        [[8] * 5],
        [[[8, 8]]],
        kernel_size=4,
        ceil_mode=True,
    ),
    pooled(
        "taps that skip the input",
        "max_pool1d",
        [[1, 2]],
        "only padding",
        kernel_size=2,
        dilation=3,
        padding=1,
    ),
    pooled(
        "same padding when dilated",
        "max_pool1d",
        [[4, 1, 2, 3]],
        [[[1, 4, 3, 2]]],
        kernel_size=2,
        stride=1,
        dilation=2,
        auto_pad="same_lower",
    ),
    pooled(
        "kernel past the input",
        "max_pool1d",
        [[1, 2, 3]],
        "no window fits",
        kernel_size=4,
        stride=3,
    ),
    pooled(
        "adaptive windows that overlap",
        "adaptive_avg_pool1d",
        [[2, 4, 8]],
        [[[3, 6]]],
        output_size=2,
    ),
    pooled(
        "adaptive windows of two sizes",
        "adaptive_avg_pool1d",
        [[2, 4]],
        [[[2, 3, 4]]],
        output_size=3,
    ),
    pitfall(
        "no images", "max_pool2d", [torch.ones(0, 2, 6, 6)], [torch.ones(0, 2, 2, 2)], kernel_size=3
    ),
    *(
        pitfall(
            f"small gradients after a large one, {len(indices)} indices",
            "max_pool1d_backward",
            [planes(bf16, [512, 2, 2]), planes(bf16, [1, 2, 3, 2, 1]), *indices],
            [planes(bf16, [0, 0, 516, 0, 0])],
            kernel_size=3,
            stride=1,
        )
        for indices in ([], [planes(i64, [2, 2, 2])])
    ),
]

ELEMENTWISE = [
    pitfall("scalar past half's range", "multiply", [2**17, f16([0.25])], [f16([2**15])]),
    pitfall("bound past half's range", "clamp", [f16([-3]), -1e6, 1e6], [f16([-3])]),
    pitfall("scalar past a byte's range", "less", [u8([0, 255]), 300], [bools([True, True])]),
    pitfall("negative quotients", "floor_divide", [i32([-9, 9]), i32([4, -4])], [i32([-3, -3])]),
    pitfall(
        "lowest over minus one", "trunc_divide", [i64([-(2**63)]), i64([-1])], [i64([-(2**63)])]
    ),
    pitfall("zero divisor", "floor_divide", [i16([1, 1]), i16([1, 0])], "must not be zero"),
    pitfall(
        "negative exponents",
        "pow",
        [i32([3, 1, -1, -1]), i32([-2, -4, -4, -7])],
        [i32([0, 1, 1, -1])],
    ),
    pitfall("zeros of both signs", "maximum", [f32([-0.0, 0]), f32([0, -0.0])], [f32([0, 0])]),
    pitfall("NaN on either side", "maximum", [f32([nan, 2]), f32([2, nan])], [f32([nan, nan])]),
    pitfall(
        "NaN is not greater",
        "greater_equal",
        [f32([nan, 2]), f32([2, nan])],
        [bools([False, False])],
    ),
    pitfall("wide tensor of rank 0", "add", [i8([127]), i32(1)], [i32([128])]),
    pitfall("empty broadcast", "add", [torch.ones(3, 0), torch.ones(3, 1)], [torch.ones(3, 0)]),
    pitfall(
        "counts out of range", "left_shift", [i16([1, 1, 1]), i16([16, 32, -1])], [i16([0, 0, 0])]
    ),
    pitfall("broadcast first operand", "subtract", [f32([10]), f32([1, 2, 3])], [f32([9, 8, 7])]),
    pitfall("byte overflow", "add", [u8([255, 128]), u8([2, 128])], [u8([1, 0])]),
]


def forms(op):
    """Changes to every tensor of a case that keep it true, and lead kernels down other paths."""
    yield lambda t: t
    if "pool" in op:
        yield lambda t: channels_last(torch.cat([t] * 19, 1))
    elif op != "histogram":
        yield lambda t: t.expand(67, *t.shape).contiguous() if t.dim() > 0 else t


@pytest.fixture(params=HOST_BACKENDS)
def preferred(request):
    """Each backend goes first. Only onednn may hand a call on, and the answer must still hold."""
    tenon.set_backend_preference([request.param])
    with tenon.trace() as calls:
        yield
    tenon.set_backend_preference([])
    assert request.param == "onednn" or {call.backend for call in calls} <= {request.param}


@pytest.mark.usefixtures("preferred")
@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "expected"), HISTOGRAMS + POOLING + ELEMENTWISE
)
def test_the_answer_is_right(op, inputs, attributes, expected):
    for form in forms(op):
        call = partial(getattr(tenon, op), *(form(t) if torch.is_tensor(t) else t for t in inputs))
        if isinstance(expected, str):
            with pytest.raises(ValueError, match=f"^{op}: .*{expected}"):
                call(**attributes)
            continue
        returned = call(**attributes)
        for got, wanted in zip(
            returned if len(expected) > 1 else [returned], expected, strict=True
        ):
            assert_same(got, form(wanted))
