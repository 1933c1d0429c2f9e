"""Calls so large that the cpu backend writes past the cache, or fetches ahead."""

import pytest
import torch
import torch.nn.functional as F

import tenon
from support import assert_same, channels_last

WINDOW = {"kernel_size": 3, "stride": 1, "padding": 1}


def whole_numbers(shape, dtype):
    """Their sums are exact in any order."""
    return torch.randint(-9, 10, shape, generator=torch.Generator().manual_seed(0)).to(dtype)


@pytest.mark.parametrize(
    ("dtype", "channels"),
    [
        (torch.float32, 48),
        (torch.bfloat16, 96),
        (torch.float32, 43),
        (torch.float16, 88),
        (torch.float64, 19),
    ],
)
def test_channels_last_pooling(dtype, channels):
    x = channels_last(whole_numbers((2, channels, 231, 201), dtype))
    wide = x.to(torch.promote_types(dtype, torch.float32))
    values, indices = F.max_pool2d(x, **WINDOW, return_indices=True)
    assert_same(tenon.max_pool2d(x, **WINDOW), values)
    assert_same(tenon.max_pool2d_with_indices(x, **WINDOW)[1], indices)
    assert_same(tenon.avg_pool2d(x, **WINDOW), F.avg_pool2d(wide, **WINDOW).to(dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((24, 4099, 7, 7), {"kernel_size": 7}),
        ((2, 131, 133, 130), {"kernel_size": 4}),
        ((3, 256, 83, 79), {"kernel_size": (9, 6), "stride": (8, 5), "padding": 2}),
    ],
)
def test_large_channels_last_windows(dtype, shape, window):
    x = whole_numbers(shape, dtype)
    # Few planes then share a maximum, and some have a negative one.
    x += whole_numbers((*shape[:2], 1, 1), dtype) * 4
    x[0, -1, 0, 0] = x[-1, 0, 3, 3] = torch.nan
    x = channels_last(x)
    wide = x.to(torch.promote_types(dtype, torch.float32))
    assert_same(tenon.max_pool2d(x, **window), F.max_pool2d(x, **window))
    assert_same(tenon.avg_pool2d(x, **window), F.avg_pool2d(wide, **window).to(dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("layout", [torch.Tensor.contiguous, channels_last])
def test_a_max_pools_gradient(dtype, layout):
    x = layout(whole_numbers((3, 11, 301, 299), torch.float32)).requires_grad_()
    values, indices = F.max_pool2d(x, **WINDOW, return_indices=True)
    grad = layout(whole_numbers(values.shape, dtype))
    values.backward(grad.float())
    for given in (indices, None):
        got = tenon.max_pool2d_backward(grad, x.detach().to(dtype), given, **WINDOW)
        assert_same(got, x.grad.to(dtype))


def test_a_gradient_with_more_channels_than_a_block_holds():
    x = channels_last(whole_numbers((1, 1100, 5, 4), torch.float64)).requires_grad_()
    values, indices = F.max_pool2d(x, **WINDOW, return_indices=True)
    values.backward(values.detach())
    assert_same(tenon.max_pool2d_backward(values.detach(), x.detach(), indices, **WINDOW), x.grad)


@pytest.mark.parametrize("offset", [0, 1])
def test_integer_division(offset):
    x = torch.arange(-1_500_000, 1_500_003, dtype=torch.int32)
    y = x % 19 - 9 | 1
    out = torch.empty(len(x) + offset, dtype=torch.int32)[offset:]
    assert_same(tenon.floor_divide(x, y, out=out), x // y)


@pytest.mark.parametrize("layout", [torch.Tensor.contiguous, channels_last])
@pytest.mark.parametrize("channels", [1, 9])
@pytest.mark.parametrize("plane", [(64, 32), (64, 64), (64, 128), (512, 300)])
def test_a_long_average_does_not_drift(backend, layout, channels, plane):
    x = layout(torch.full((1, channels, *plane), 0.1))
    got = torch.from_dlpack(backend.adaptive_avg_pool2d(x, output_size=1))
    torch.testing.assert_close(got, x[..., :1, :1], rtol=1e-5, atol=0)
