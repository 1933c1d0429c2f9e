"""PyTorch's pooling inside `tenon.torch.enabled()`."""

import functools

import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad

import tenon
from support import FLOATS, SPECIAL, channels_last
from torch_support import on_tenon, with_gradient

KINDS = ["max", "avg", "adaptive_max", "adaptive_avg"]


def random_input(rng, kind, rank, dtype):
    """With ties, NaN, dims of size 1 and strides of every kind. Its sums are exact in float32."""
    shape = [*rng.integers(1, 4, rng.choice([1, 2, 2, 2])), *rng.integers(1, 8, rank)]
    values = rng.integers(-8, 9, shape) / 4
    odd = rng.random(shape) < rng.choice([0, 0, 0.1, 0.9])
    values[odd] = rng.choice(SPECIAL, shape)[odd]
    x = torch.from_numpy(values).to(getattr(torch, dtype))
    layout = rng.integers(7)
    if (kind, rank) == ("max", 3) and layout < 5:
        # If this is channels-last, PyTorch's index for a window of -inf lies outside the window.
        x = x.clamp(min=-9)
    match layout:
        case 0 | 1 if x.dim() > 2:
            return channels_last(x)
        case 2 if x.dim() > 2:
            return channels_last(x.repeat_interleave(2, -1))[..., ::2]
        case 3:
            order = torch.from_numpy(rng.permutation(x.dim()))
            return x.permute(*order).contiguous().permute(*order.argsort())
        case 4:
            return x.narrow(int(rng.integers(x.dim())), 0, 1).expand(x.shape)
    return x


def random_pool(rng, kind, rank):
    """Some of these are windows that PyTorch refuses."""

    def sizes(*choices):
        return (
            rng.choice(choices, rank).tolist() if rng.random() < 0.6 else int(rng.choice(choices))
        )

    if kind.startswith("adaptive"):
        options = {"output_size": sizes(1, 1, 2, 3, 9)}
    else:
        options = {"kernel_size": sizes(1, 2, 2, 3), "padding": sizes(0, 0, 0, 1)}
        options["ceil_mode"] = bool(rng.integers(2))
        if rng.integers(3):
            options["stride"] = sizes(1, 2, 3)
    if kind == "max":
        options["dilation"] = sizes(1, 1, 1, 2, 3)
    if kind.endswith("max"):
        options["return_indices"] = bool(rng.integers(2))
    if kind == "avg":
        options["count_include_pad"] = bool(rng.integers(2))
        if rank > 1 and rng.random() < 0.2:
            options["divisor_override"] = int(rng.choice([-2, 0, 5]))
    return functools.partial(getattr(F, f"{kind}_pool{rank}d"), **options)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_random_calls_give_pytorchs_results_strides_and_errors(rng, kind, rank):
    trials, taken = 60, 0
    for _ in range(trials):
        x, pool = random_input(rng, kind, rank, rng.choice(FLOATS)), random_pool(rng, kind, rank)
        note = (pool, x.dtype, x.shape, x.stride())
        exact = kind.endswith("max")
        is_taken = bool(on_tenon(functools.partial(pool, x), note, exact))
        taken += is_taken
        # A dilated window may hold only padding. PyTorch then gives an index outside the plane, and
        # its own backward pass writes out of bounds.
        if is_taken or kind != "max":
            on_tenon(functools.partial(with_gradient, pool, x), note, exact)
    assert taken > trials / 10


def test_a_channels_last_volume_of_minus_infinity_has_the_contiguous_ones_indices():
    x = torch.full([1, 3, 4, 2, 2], -torch.inf)
    _, expected = F.max_pool3d(x, 2, return_indices=True)
    with tenon.torch.enabled():
        assert F.max_pool3d(channels_last(x), 2, return_indices=True)[1].equal(expected)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_both_passes_run_on_tenon(kind, rank, dtype, layout):
    x = layout(torch.randint(16, (2, 3, *[4] * rank)).to(getattr(torch, dtype)))
    pool = getattr(F, f"{kind}_pool{rank}d")
    ops = on_tenon(lambda: with_gradient(lambda x: pool(x, 2), x))
    name = f"{kind}_pool{max(rank, 2)}d"
    if name == "avg_pool3d" and x.element_size() == 2:
        assert ops == []  # PyTorch refuses these.
    elif name == "adaptive_avg_pool3d" and x.element_size() == 2:
        assert ops == [name + "_backward"]  # PyTorch sums the forward pass in the half type.
    else:
        assert ops == [name + "_with_indices" * kind.endswith("max"), name + "_backward"]


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_double_backward(kind, rank, size):
    x = torch.randn(2, 3, *[5] * rank, dtype=torch.float64)
    pool = getattr(F, f"{kind}_pool{rank}d")
    assert len(on_tenon(lambda: with_gradient(lambda x: pool(x, size), x, order=2))) >= 2


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("mode", "requires_grad"),
    [(torch.no_grad, True), (torch.inference_mode, True), (torch.enable_grad, False)],
)
def test_inference_finds_no_indices(rank, mode, requires_grad):
    x = torch.randn(2, 3, *[6] * rank, requires_grad=requires_grad)
    layer = getattr(torch.nn, f"MaxPool{rank}d")(3, 2, 1)
    with mode():
        assert on_tenon(lambda: layer(x), exact=True) == [f"max_pool{rank}d"]


def test_a_half_gradient_of_overlapping_windows_is_pytorchs():
    x = torch.randn(2, 3, 9, 9).bfloat16()
    ops = on_tenon(lambda: with_gradient(lambda x: F.max_pool2d(x, 3, 1), x), exact=True)
    assert ops == ["max_pool2d_with_indices"]


@pytest.mark.parametrize("channels", [64, 192, 512])
@pytest.mark.parametrize("plane", [(1, 17), (4, 8), (5, 5), (7, 7), (8, 16)])
def test_a_channels_last_global_average_has_pytorchs_last_bit(rng, channels, plane):
    x = channels_last(torch.from_numpy(rng.random((2, channels, *plane))).float())
    assert on_tenon(lambda: F.adaptive_avg_pool2d(x, 1), exact=True) == ["adaptive_avg_pool2d"]


def test_a_global_average_past_the_cache_has_pytorchs_last_bit(rng):
    x = channels_last(torch.from_numpy(rng.random((96, 512, 7, 7))).float())
    assert on_tenon(lambda: F.adaptive_avg_pool2d(x, 1), exact=True) == ["adaptive_avg_pool2d"]


def test_the_input_of_a_global_average_may_change_before_backward():
    def pool_then_overwrite(x):
        hidden = x * 2
        pooled = F.adaptive_avg_pool2d(hidden, 1)
        hidden.zero_()
        return pooled

    x = torch.randn(2, 3, 4, 4)
    assert on_tenon(lambda: with_gradient(pool_then_overwrite, x))


def test_results_are_ordinary_tensors():
    with tenon.torch.enabled():
        pooled = F.max_pool2d(torch.randn(1, 2, 4, 4), 2)
        averaged = F.adaptive_avg_pool2d(torch.randn(1, 2, 4, 4, requires_grad=True), 1)
    assert pooled.resize_(1000).numel() == 1000
    averaged.relu_().sum().backward()  # Outside the block, and through an op in place.
    assert averaged._base is None


class Tagged(torch.Tensor):
    pass


POOLS = {
    "max1d": lambda x: F.max_pool1d(x[0], 2),
    "max": lambda x: F.max_pool2d(x, 2),
    "avg": lambda x: F.avg_pool2d(x, 2),
    "global": lambda x: F.adaptive_avg_pool2d(x, 1),
}
each_pool = pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)


@each_pool
@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.to(torch.complex64),
        lambda x: (x * 9).long(),
        lambda x: x > 0,
        lambda x: x[:, :0],
        lambda x: x[0, 0],
        lambda x: x.to_sparse(),
        lambda x: x.as_subclass(Tagged),
    ],
    ids=["complex", "int64", "bool", "empty", "low rank", "sparse", "subclass"],
)
def test_other_tensors_are_left_to_pytorch(pool, convert):
    x = convert(torch.randn(2, 3, 4, 4))
    assert on_tenon(lambda: pool(x), exact=True) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.max_pool2d(x, 2, padding=2),
        lambda x: F.max_pool2d(x, 3, padding=(1, 0, 1, 0)),
        lambda x: F.max_pool2d(x, (2, 2, 2)),
        lambda x: F.max_pool2d(x, ()),
        lambda x: F.max_pool2d(x, 2, stride=0),
        lambda x: F.max_pool2d(x, 2, stride=2**40),
        lambda x: F.max_pool2d(x, 2, padding=-1),
        lambda x: F.avg_pool3d(x, 5, padding=2),
        lambda x: torch.ops.aten.adaptive_max_pool2d(x, [2]),
        lambda x: F.adaptive_avg_pool2d(x, -1),
        lambda x: torch.ops.aten.avg_pool2d_backward(x, x, [2], [2], [0], False, True, None),
        lambda x: torch.ops.aten._adaptive_avg_pool2d_backward(x.double(), x),
    ],
)
def test_errors_are_pytorchs(call):
    x = torch.randn(2, 3, 4, 4)
    with pytest.raises(RuntimeError):
        call(x)
    assert on_tenon(lambda: call(x)) == []


@each_pool
def test_a_negated_view(pool):
    x = torch.randn(2, 3, 4, 4, dtype=torch.complex64).conj().imag
    assert x.is_neg()
    on_tenon(lambda: pool(x))


@each_pool
def test_meta_tensors(pool):
    x = torch.randn(2, 3, 4, 4)
    with tenon.torch.enabled(), tenon.trace() as calls:
        pooled = pool(x.to("meta"))
    assert (pooled.is_meta, pooled.shape, calls) == (True, pool(x).shape, [])


@each_pool
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_mode(pool):
    x, tangent = torch.randn(2, 2, 3, 4, 4)

    def push():
        with forward_ad.dual_level():
            return tuple(forward_ad.unpack_dual(pool(forward_ad.make_dual(x, tangent))))

    on_tenon(push)


@each_pool
def test_function_transforms(pool):
    x = torch.randn(5, 2, 3, 4, 4)
    on_tenon(lambda: torch.vmap(pool)(x))
    on_tenon(lambda: torch.vmap(torch.func.grad(lambda x: pool(x).square().sum()))(x))
    on_tenon(lambda: torch.func.functionalize(pool)(x[0]))
    on_tenon(lambda: torch.autograd.functional.jacobian(pool, x[0], vectorize=True))


@each_pool
def test_autocast_and_a_default_device(pool):
    x = torch.randn(2, 3, 4, 4).bfloat16()
    with torch.autocast("cpu"):
        assert on_tenon(lambda: pool(x))
    with tenon.torch.enabled(), torch.device("meta"):
        assert pool(x).is_cpu


@each_pool
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_a_dispatch_mode_sees_the_same_ops(pool, mode):
    class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen[-1].append(function)
            return function(*args, **(kwargs or {}))

    def record():
        seen.append([])
        with mode(), Recorder():
            return pool(x)

    seen, x = [], torch.randn(2, 3, 4, 4)
    on_tenon(record)
    assert seen[0] == seen[1] != []
