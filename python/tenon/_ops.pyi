# The ops that tenon.__getattr__ finds, for type checkers and editors.
# Generated: ./tenon python tools/packaging/write_stubs.py
from collections.abc import Sequence as _Sequence
from typing import SupportsFloat as _Number
from typing import SupportsIndex as _Integer

from tenon._tenon import Queue as _Queue
from tenon._tenon import Tensor as _Tensor
from tenon._tenon import _Array, _HasArray, _Operand

def abs(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """|x|."""

def adaptive_avg_pool1d(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean of each of output_size windows that cover x."""

def adaptive_avg_pool1d_backward(
    grad: _Array,
    x: _Array,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x, whose values are not read."""

def adaptive_avg_pool2d(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean of each of output_size windows that cover x."""

def adaptive_avg_pool2d_backward(
    grad: _Array,
    x: _Array,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x, whose values are not read."""

def adaptive_avg_pool3d(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean of each of output_size windows that cover x."""

def adaptive_avg_pool3d_backward(
    grad: _Array,
    x: _Array,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x, whose values are not read."""

def adaptive_max_pool1d(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest value of each of output_size windows that cover x."""

def adaptive_max_pool1d_backward(
    grad: _Array,
    x: _Array,
    indices: _Array | None = None,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x. Without indices, they are found again from x."""

def adaptive_max_pool1d_with_indices(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Sequence[_Array | None] | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> tuple[_Tensor, _Tensor]:
    """Each window's largest value, and its offset within the channel's plane."""

def adaptive_max_pool2d(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest value of each of output_size windows that cover x."""

def adaptive_max_pool2d_backward(
    grad: _Array,
    x: _Array,
    indices: _Array | None = None,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x. Without indices, they are found again from x."""

def adaptive_max_pool2d_with_indices(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Sequence[_Array | None] | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> tuple[_Tensor, _Tensor]:
    """Each window's largest value, and its offset within the channel's plane."""

def adaptive_max_pool3d(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest value of each of output_size windows that cover x."""

def adaptive_max_pool3d_backward(
    grad: _Array,
    x: _Array,
    indices: _Array | None = None,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x. Without indices, they are found again from x."""

def adaptive_max_pool3d_with_indices(
    x: _Array,
    *,
    output_size: _Integer | _Sequence[_Integer | None] | _HasArray,
    out: _Sequence[_Array | None] | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> tuple[_Tensor, _Tensor]:
    """Each window's largest value, and its offset within the channel's plane."""

def add(
    x: _Operand,
    y: _Operand,
    *,
    alpha: _Number | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x + alpha * y. On two bools, or."""

def all(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Whether no element over axes is zero."""

def amax(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest element over axes, or over all if there are none. NaN wins."""

def amin(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The least element over axes, or over all if there are none. NaN wins."""

def any(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Whether any element over axes is not zero."""

def arange(
    *,
    start: _Number | None = 0,
    stop: _Number,
    step: _Number | None = 1,
    dtype: object | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """start + i * step while that is before stop, on the device of out or of the queue."""

def argmax(
    x: _Array,
    *,
    axis: _Integer | None = -1,
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Where the first largest element along axis is. NaN wins."""

def argmin(
    x: _Array,
    *,
    axis: _Integer | None = -1,
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Where the first least element along axis is. NaN wins."""

def atan2(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The angle whose tangent is x / y, in the right quadrant."""

def attention(
    query: _Array,
    key: _Array,
    value: _Array,
    mask: _Array | None = None,
    *,
    causal: bool | None = False,
    scale: _Number | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """softmax(query @ key.T * scale + mask) @ value. A bool mask is true where a key is seen."""

def avg_pool1d(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    count_include_pad: bool | None = True,
    divisor_override: _Integer | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean of each window."""

def avg_pool1d_backward(
    grad: _Array,
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    count_include_pad: bool | None = True,
    divisor_override: _Integer | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x, whose values are not read."""

def avg_pool2d(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    count_include_pad: bool | None = True,
    divisor_override: _Integer | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean of each window."""

def avg_pool2d_backward(
    grad: _Array,
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    count_include_pad: bool | None = True,
    divisor_override: _Integer | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x, whose values are not read."""

def avg_pool3d(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    count_include_pad: bool | None = True,
    divisor_override: _Integer | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean of each window."""

def avg_pool3d_backward(
    grad: _Array,
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    count_include_pad: bool | None = True,
    divisor_override: _Integer | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x, whose values are not read."""

def batch_norm(
    x: _Array,
    mean: _Array,
    variance: _Array,
    weight: _Array | None = None,
    bias: _Array | None = None,
    *,
    epsilon: _Number | None = 1e-05,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """(x - mean) * (weight / sqrt(variance + epsilon)) + bias, for each channel."""

def bincount(
    x: _Array,
    weight: _Array | None = None,
    *,
    minlength: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """How often each integer from 0 to x's largest occurs."""

def bitwise_and(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x & y."""

def bitwise_not(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """~x."""

def bitwise_or(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x | y."""

def bitwise_xor(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x ^ y."""

def cast(
    x: _Array,
    *,
    dtype: object,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x as another dtype. A float becomes an integer by truncating and saturating."""

def ceil(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x, rounded up."""

def clamp(
    x: _Operand,
    min: _Operand | None = None,
    max: _Operand | None = None,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """minimum(maximum(x, min), max)."""

def concat(
    tensors: _Sequence[_Array],
    *,
    axis: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The tensors, joined along axis, in their common type."""

def conv1d(
    x: _Array,
    weight: _Array,
    bias: _Array | None = None,
    *,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    auto_pad: str | None = "explicit",
    groups: _Integer | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The cross-correlation of x with weight, which is (out channels, C / groups, kernel...),
    plus bias."""

def conv2d(
    x: _Array,
    weight: _Array,
    bias: _Array | None = None,
    *,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    auto_pad: str | None = "explicit",
    groups: _Integer | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The cross-correlation of x with weight, which is (out channels, C / groups, kernel...),
    plus bias."""

def conv3d(
    x: _Array,
    weight: _Array,
    bias: _Array | None = None,
    *,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    auto_pad: str | None = "explicit",
    groups: _Integer | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The cross-correlation of x with weight, which is (out channels, C / groups, kernel...),
    plus bias."""

def copy(
    x: _Array,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x again. out may have any strides, and may be on another device."""

def copysign(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x with y's sign."""

def cos(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The cosine."""

def cumsum(
    x: _Array,
    *,
    axis: _Integer | None = -1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The running sums along axis. Integers and bools give int64."""

def dequantize(
    x: _Array,
    scale: _Operand,
    zero_point: _Operand | None = None,
    *,
    dtype: object | None = None,
    axis: _Integer | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """(x - zero_point) * scale. A list of either lies along axis."""

def divide(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x / y. Integers give float32."""

def equal(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x == y."""

def erf(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The error function."""

def exp(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """e to the power x."""

def expm1(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """exp(x) - 1, accurate near 0."""

def floor(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x, rounded down."""

def floor_divide(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x / y, rounded down."""

def fmax(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The larger of x and y. NaN is skipped."""

def fmin(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The smaller of x and y. NaN is skipped."""

def fmod(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """What trunc_divide leaves; it has x's sign."""

def full(
    *,
    shape: _Integer | _Sequence[_Integer] | _HasArray,
    value: _Number,
    dtype: object | None = None,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """A tensor with one value everywhere, on the device of out or of the queue."""

def gelu(
    x: _Operand,
    *,
    approximate: str | None = "none",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x times the normal distribution's function at x, or its approximation by tanh."""

def greater(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x > y."""

def greater_equal(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x >= y."""

def histogram(
    x: _Array,
    weight: _Array | None = None,
    *,
    bins: _Integer | None = 100,
    min: _Number | None = 0,
    max: _Number | None = 0,
    density: bool | None = False,
    batch_dims: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Counts x in equal bins from min to max; equal bounds mean the data's range."""

def histogram_by_edges(
    x: _Array,
    edges: _Array,
    weight: _Array | None = None,
    *,
    density: bool | None = False,
    batch_dims: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Counts x in the bins that edges bound: one list, or one for each slice. They must not
    decrease."""

def histogram_edges(
    x: _Array,
    *,
    bins: _Integer | None = 100,
    min: _Number | None = 0,
    max: _Number | None = 0,
    batch_dims: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The bins + 1 edges that histogram uses for x, or for each slice."""

def hypot(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """sqrt(x * x + y * y), without overflow on the way."""

def isinf(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Whether x is infinite."""

def isnan(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """Whether x is NaN."""

def layer_norm(
    x: _Array,
    weight: _Array | None = None,
    bias: _Array | None = None,
    *,
    axis: _Integer | None = -1,
    epsilon: _Number | None = 1e-05,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, over the dims from axis on."""

def leaky_relu(
    x: _Operand,
    *,
    negative_slope: _Number | None = 0.01,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x where it is positive, and negative_slope * x elsewhere."""

def left_shift(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x << y. A count out of range gives 0."""

def less(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x < y."""

def less_equal(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x <= y."""

def log(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The natural logarithm."""

def log1p(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """log(1 + x), accurate near 0."""

def log_softmax(
    x: _Array,
    *,
    axis: _Integer | None = -1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The logarithm of softmax(x)."""

def logical_and(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x != 0 and y != 0."""

def logical_not(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x == 0."""

def logical_or(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x != 0 or y != 0."""

def logical_xor(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x != 0 xor y != 0."""

def matmul(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The matrix product, by NumPy's rules, in the common type."""

def max_pool1d(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest value of each window. NaN wins, and padding never does."""

def max_pool1d_backward(
    grad: _Array,
    x: _Array,
    indices: _Array | None = None,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x. Without indices, they are found again from x."""

def max_pool1d_with_indices(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Sequence[_Array | None] | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> tuple[_Tensor, _Tensor]:
    """Each window's largest value, and its offset within the channel's plane."""

def max_pool2d(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest value of each window. NaN wins, and padding never does."""

def max_pool2d_backward(
    grad: _Array,
    x: _Array,
    indices: _Array | None = None,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x. Without indices, they are found again from x."""

def max_pool2d_with_indices(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Sequence[_Array | None] | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> tuple[_Tensor, _Tensor]:
    """Each window's largest value, and its offset within the channel's plane."""

def max_pool3d(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The largest value of each window. NaN wins, and padding never does."""

def max_pool3d_backward(
    grad: _Array,
    x: _Array,
    indices: _Array | None = None,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The gradient of x. Without indices, they are found again from x."""

def max_pool3d_with_indices(
    x: _Array,
    *,
    kernel_size: _Integer | _Sequence[_Integer] | _HasArray,
    stride: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    padding: _Integer | _Sequence[_Integer] | _HasArray | None = [0],
    dilation: _Integer | _Sequence[_Integer] | _HasArray | None = [1],
    ceil_mode: bool | None = False,
    auto_pad: str | None = "explicit",
    out: _Sequence[_Array | None] | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> tuple[_Tensor, _Tensor]:
    """Each window's largest value, and its offset within the channel's plane."""

def maximum(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The larger of x and y. NaN wins."""

def mean(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The mean over axes, or over all if there are none."""

def minimum(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The smaller of x and y. NaN wins."""

def multiply(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x * y. On two bools, and."""

def negative(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """-x."""

def not_equal(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x != y."""

def pad(
    x: _Array,
    *,
    padding: _Integer | _Sequence[_Integer] | _HasArray,
    mode: str | None = "constant",
    value: _Number | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x with a border on its last dims. padding lists their beginnings and then their ends."""

def pow(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x to the power y."""

def quantize(
    x: _Array,
    scale: _Operand,
    zero_point: _Operand | None = None,
    *,
    dtype: object | None = None,
    axis: _Integer | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """round(x / scale) + zero_point, saturated. A list of either lies along axis."""

def reciprocal(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """1 / x."""

def relu(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """maximum(x, 0)."""

def remainder(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """What floor_divide leaves; it has y's sign."""

def right_shift(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x >> y. A count out of range gives 0, or -1 if x is negative."""

def rms_norm(
    x: _Array,
    weight: _Array | None = None,
    *,
    axis: _Integer | None = -1,
    epsilon: _Number | None = 1e-05,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x / sqrt(mean(x * x) + epsilon) * weight, over the dims from axis on."""

def round(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The nearest whole number. Halves go to the even one."""

def rsqrt(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """1 / sqrt(x)."""

def sigmoid(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """1 / (1 + exp(-x))."""

def sign(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """-1, 0 or 1. NaN stays."""

def silu(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x * sigmoid(x)."""

def sin(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The sine."""

def softmax(
    x: _Array,
    *,
    axis: _Integer | None = -1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """exp(x), divided by its sum along axis."""

def sqrt(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The square root."""

def subtract(
    x: _Operand,
    y: _Operand,
    *,
    alpha: _Number | None = 1,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x - alpha * y."""

def sum(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The sum over axes, or over all if there are none. Integers and bools give int64."""

def take(
    x: _Array,
    indices: _Array,
    *,
    axis: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The slices of x along axis that indices name. Their dims take that axis's place."""

def take_along_axis(
    x: _Array,
    indices: _Array,
    *,
    axis: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The elements of x that indices name along axis. The other axes broadcast."""

def tanh(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The hyperbolic tangent."""

def tril(
    x: _Array,
    *,
    diagonal: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x with zeros above a diagonal of its last two dims."""

def triu(
    x: _Array,
    *,
    diagonal: _Integer | None = 0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x with zeros below a diagonal of its last two dims."""

def trunc(
    x: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x, rounded towards zero."""

def trunc_divide(
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x / y, rounded towards zero."""

def var(
    x: _Array,
    *,
    axes: _Integer | _Sequence[_Integer] | _HasArray | None = [],
    keepdims: bool | None = False,
    correction: _Number | None = 1.0,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """The squared distances from the mean over axes, summed and divided by their count less
    correction."""

def where(
    condition: _Operand,
    x: _Operand,
    y: _Operand,
    *,
    out: _Array | None = None,
    backend: str | None = None,
    queue: _Queue | None = None,
    exact: bool | None = False,
    keep_stride_order: bool = False,
) -> _Tensor:
    """x where condition holds, and y elsewhere."""
