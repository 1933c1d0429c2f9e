"""`torch.ops.tenon.*`: results, fake kernels, derivatives and compilation."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_flatten, tree_map_only

import tenon
import tenon.torch
from layer_calls import FACTORIES, layer_calls
from support import assert_same, channels_last, is_unary
from torch_support import with_gradient

ops = torch.ops.tenon

OPS = [op for op in tenon.ops() if op not in FACTORIES]
POOLING = [op for op in OPS if "pool" in op]
# PyTorch's function of the same meaning, for each elementwise op that has a derivative.
ARITHMETIC = {
    **{
        op: getattr(torch, op)
        for op in (
            *("add", "subtract", "multiply", "divide", "remainder", "fmod", "pow", "atan2"),
            *("hypot", "copysign", "maximum", "minimum", "fmax", "fmin"),
        )
    },
    "floor_divide": lambda x, y: torch.div(x, y, rounding_mode="floor"),
    "trunc_divide": lambda x, y: torch.div(x, y, rounding_mode="trunc"),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def reals(*shape):
    return torch.rand(shape, dtype=torch.float64) + 0.5


def pooling_sample(op):
    rank = int(op.partition("pool")[2][0])
    x = channels_last(reals(2, 2, *[5, 4, 3][:rank]))
    window = {"kernel_size": [3], "stride": [2], "padding": [1], "ceil_mode": True}
    attributes = {"output_size": [2]} if "adaptive" in op else window
    if not op.endswith("_backward"):
        return (x,), attributes
    pooled = getattr(tenon, op.removesuffix("_backward"))(x, **attributes)
    return (reals(*pooled.shape), x), {} if "adaptive" in op else attributes


def sample(op):
    """The inputs and attributes of a call."""
    if op in POOLING:
        return pooling_sample(op)
    if op in (layers := layer_calls(reals)):
        return tuple(layers[op][0]), layers[op][1]
    x, y = channels_last(reals(2, 3, 4)), reals(3, 1)
    if op.startswith("bitwise") or op.endswith("shift"):
        return ((x * 9).long(), (y * 3).int())[: 1 if is_unary(op) else 2], {}
    return {
        "histogram": ((x.float(),), {"bins": 5, "batch_dims": 1}),
        "histogram_edges": ((x.float(),), {"bins": 5, "min": 0.5, "max": 2}),
        "histogram_by_edges": ((x.float(), torch.tensor([0, 1, 1.5])), {"density": True}),
        "bincount": (((x * 9).long(),), {"minlength": 3}),
        "add": ((x, y), {"alpha": 0.5}),
        "subtract": ((x, y), {"alpha": 2}),
        "clamp": ((x, y, 1.25), {}),
        "where": ((x > 1, y, x), {}),
        "cast": ((x,), {"dtype": torch.float32}),
        "concat": (([x, channels_last(reals(2, 5, 4))],), {"axis": 1}),
        "take_along_axis": ((x, torch.randint(-4, 4, (2, 3, 5))), {"axis": 2}),
    }.get(op, ((x,) if is_unary(op) else (x, y), {}))


def differentiable(inputs):
    return tree_map_only(torch.Tensor, lambda x: x.requires_grad_(x.dtype == torch.float64), inputs)


def has_rule(op):
    return tenon._tenon.declaration(op)[-1]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("op", OPS)
def test_each_op_gives_tenons_result_in_a_resizable_tensor(op):
    inputs, attributes = sample(op)
    got = as_tuple(getattr(ops, op)(*inputs, **attributes))
    for ours, expected in zip(
        got, as_tuple(getattr(tenon, op)(*inputs, **attributes)), strict=True
    ):
        assert_same(ours, expected)
        assert ours.stride() == expected.strides
        assert ours.untyped_storage().resizable()


QUICKLY_CHECKED = ["max_pool2d_with_indices", "adaptive_avg_pool1d", "clamp", "bincount"]


@pytest.mark.parametrize(
    "op",
    [pytest.param(op, marks=[] if op in QUICKLY_CHECKED else pytest.mark.slow) for op in OPS],
)
def test_opcheck(op):
    inputs, attributes = sample(op)
    overload = ops.clamp.Tensor_Tensor_Scalar if op == "clamp" else getattr(ops, op).default
    # Convolution has no derivative, which a test below checks.
    inputs = inputs if op.startswith("conv") else differentiable(inputs)
    report = torch.library.opcheck(overload, inputs, attributes)
    assert set(report.values()) == {"SUCCESS"}


def check_fake(op, inputs, attributes):
    """The fake kernel's symbolic sizes and strides come to the real ones."""
    real = as_tuple(getattr(ops, op)(*inputs, **attributes))
    with FakeTensorMode(shape_env=ShapeEnv(duck_shape=False)) as mode:
        fakes = tree_map_only(torch.Tensor, mode.from_tensor, inputs)
        outputs = as_tuple(getattr(ops, op)(*fakes, **attributes))
    assert not any(isinstance(size, int) for size in tree_flatten(fakes)[0][0].shape)
    for fake, expected in zip(outputs, real, strict=True):
        shape, strides = ([*map(int, sizes)] for sizes in (fake.shape, fake.stride()))
        assert (fake.dtype, shape) == (expected.dtype, [*expected.shape]), attributes
        assert strides == [*expected.stride()], attributes


@pytest.mark.parametrize("op", [op for op in OPS if op != "bincount" and "3d" not in op])
def test_fake_kernels_on_symbolic_sizes(op):
    check_fake(op, *sample(op))


def test_an_op_without_a_rule_for_symbolic_sizes_has_them_fixed(monkeypatch):
    """As a plug-in's op has."""
    monkeypatch.setattr(tenon.torch._outputs, "pooling_parts", lambda _: None)
    tenon.torch.register_ops()
    check_fake("max_pool2d", *sample("max_pool2d"))


def test_symbolic_windows_are_counted_as_infermeta_counts_them(rng):
    for _ in range(25):
        kernel = rng.integers(1, 4, 2)
        window = {"kernel_size": kernel.tolist(), "stride": rng.integers(1, 5, 2).tolist()}
        window["ceil_mode"] = bool(rng.integers(3))
        if rng.integers(3):
            window["padding"] = rng.integers(0, [*kernel, *kernel]).tolist()
        else:
            window["auto_pad"] = str(rng.choice(["valid", "same_upper", "same_lower"]))
        window["dilation"] = [int(rng.integers(1, 3))]
        check_fake("max_pool2d", [torch.ones(2, *rng.integers(5, 12, 2))], window)


def test_meta_tensors_get_infermetas_answers_and_errors():
    x = torch.empty(2, 3, 8, 8, dtype=torch.int8, device="meta")
    assert ops.divide(x, 2).dtype == torch.float32
    assert ops.max_pool2d(x, kernel_size=3).shape == (2, 3, 2, 2)
    with pytest.raises(ValueError, match="no window fits"):
        ops.max_pool2d(x, kernel_size=9)
    with pytest.raises(ValueError, match="the inputs are on cpu and meta"):
        ops.add(x, torch.ones(8))


def test_any_operand_may_be_a_scalar():
    x = torch.tensor([1, 5], dtype=torch.int8)
    assert_same(ops.subtract(7, x), torch.tensor([6, 2], dtype=torch.int8))
    assert_same(ops.add(x, torch.tensor(1)), torch.tensor([2, 6]))
    assert_same(ops.clamp(x, max=3), torch.tensor([1, 3], dtype=torch.int8))
    assert_same(ops.where(x > 2, 0.5, x), torch.tensor([1, 0.5]))


@pytest.mark.parametrize("op", [op for op in OPS if has_rule(op) and op != "cast"])
def test_first_and_second_derivatives_match_finite_differences(op):
    inputs, attributes = sample(op)
    inputs, structure = tree_flatten(differentiable(inputs))

    def call(*inputs):
        return as_tuple(getattr(ops, op)(*structure.unflatten(inputs), **attributes))[0]

    assert torch.autograd.gradcheck(call, inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(call, inputs, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize("op", ARITHMETIC)
def test_gradients_at_ties_and_zeros_are_pytorchs(op):
    grid = torch.tensor([*itertools.product([-2.0, -0.0, 0, 1, 3], [-2.0, -0.0, 0, 1, 3])])
    if op in ("maximum", "minimum"):
        grid = torch.cat([grid, torch.tensor([[torch.nan, 1], [1, torch.nan]])])
    ours, theirs = (
        with_gradient(lambda pairs, f=f: f(*pairs.T), grid)[1]
        for f in (getattr(ops, op), ARITHMETIC[op])
    )
    torch.testing.assert_close(ours, theirs, equal_nan=True)


@pytest.mark.parametrize("op", [ops.fmax, ops.fmin])
def test_a_skipped_nan_gets_no_gradient(op):
    pairs = torch.tensor([[torch.nan, 1], [1, torch.nan]], requires_grad=True)
    op(*pairs.T).sum().backward()
    assert pairs.grad.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (ops.clamp, lambda x, low, high: x.maximum(low).minimum(high)),
        (lambda x, low, _: ops.clamp(x, low), lambda x, low, _: x.maximum(low)),
        (lambda x, _, high: ops.clamp(x, max=high), lambda x, _, high: x.minimum(high)),
    ],
)
def test_clamps_gradient_is_a_maximums_and_a_minimums(ours, theirs):
    grid = torch.tensor([*itertools.product([0.0, 1, 2], repeat=3)])
    got, expected = (with_gradient(lambda rows, f=f: f(*rows.T), grid) for f in (ours, theirs))
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


@pytest.mark.parametrize("bounds", [(0, 1), (0, None), (None, 1), (1, 1), (1, 0)])
def test_clamps_gradient_between_numbers_is_pytorchs(bounds):
    x = torch.tensor([-1, 0, 0.5, 1, 2, torch.nan])
    got, expected = (
        with_gradient(lambda x, f=f: f(x, *bounds), x)[1] for f in (ops.clamp, torch.clamp)
    )
    assert_same(got, expected)


def tangent_of(function):
    return lambda x: torch.func.jvp(function, (x,), (x.detach().cos(),))[1]


def gradient_of(function):
    return torch.func.grad(lambda x: function(x).square().sum())


@pytest.mark.parametrize("outer", [lambda function: function, tangent_of, gradient_of])
@pytest.mark.parametrize("inner", [tangent_of, gradient_of])
def test_transforms_nest(outer, inner):
    def ours(x):
        return ops.max_pool2d(ops.pow(ops.multiply(x, x), 3), kernel_size=2)

    def theirs(x):
        return F.max_pool2d((x * x) ** 3, 2)

    x = reals(1, 4, 4)
    torch.testing.assert_close(outer(inner(ours))(x), outer(inner(theirs))(x))


def test_a_tangent_takes_the_results_shape_and_dtype_and_its_own_memory():
    with forward_ad.dual_level():
        tangent = torch.ones(3)
        x = forward_ad.make_dual(torch.zeros(3), tangent)
        wide = forward_ad.unpack_dual(ops.add(x, reals(2, 3))).tangent
        assert_same(wide, torch.ones(2, 3).double())
        ops.add(x, 1).mul_(2)
        assert tangent.tolist() == [1, 1, 1]
        for constant in (ops.less(x, 1), ops.cast(x, dtype=torch.int8), ops.histogram(x)):
            assert forward_ad.unpack_dual(constant).tangent is None
        with pytest.raises(NotImplementedError, match="tenon::histogram has no derivative"):
            ops.histogram(torch.rand(3), x)


def test_gradients_take_each_inputs_shape_and_dtype():
    x, y = torch.ones(2, 3).half().requires_grad_(), torch.full([3], 2.0).requires_grad_()
    ops.cast(ops.pow(ops.multiply(x, y), 2), dtype=torch.float64).sum().backward()
    assert_same(x.grad, torch.full([2, 3], 8.0).half())
    assert_same(y.grad, torch.full([3], 8.0))


def test_a_weighted_histogram_has_no_derivative():
    counts = ops.histogram(torch.rand(5), torch.rand(5, requires_grad=True))
    with pytest.raises(NotImplementedError, match="tenon::histogram has no derivative"):
        counts.sum().backward()


@pytest.mark.parametrize("op", ["conv1d", "conv2d", "conv3d"])
def test_a_convolution_has_no_derivative(op):
    inputs, attributes = sample(op)
    result = getattr(ops, op)(*differentiable(inputs), **attributes)
    with pytest.raises(NotImplementedError, match=f"tenon::{op} has no derivative"):
        result.sum().backward()


def custom_network(x):
    pooled = ops.max_pool2d(ops.multiply(x, x), kernel_size=3, stride=2, ceil_mode=True)
    return ops.add(ops.avg_pool2d(pooled, kernel_size=2, auto_pad="same_upper"), x.shape[0])


def aten_network(x):
    return F.adaptive_avg_pool2d(F.max_pool2d(x * x, 2), 1)


def check_compiled(compiled, network, x):
    torch.testing.assert_close(with_gradient(compiled, x), with_gradient(network, x))


def test_one_compiled_graph_serves_every_size():
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(custom_network, backend=counter, fullgraph=True, dynamic=True)
    for shape in [(2, 3, 13, 16), (4, 5, 18, 11)]:
        check_compiled(compiled, custom_network, torch.randn(shape))
    assert counter.frame_count == 1


def test_bincount_compiles_with_a_length_that_the_data_decides():
    compiled = torch.compile(lambda x: ops.bincount(x) * 2, backend="aot_eager", fullgraph=True)
    assert compiled(torch.tensor([1, 1, 0])).tolist() == [2, 4]
    assert compiled(torch.tensor([3, 1, 0])).tolist() == [2, 2, 0, 2]


def test_a_model_compiles_inside_a_block_and_after_it():
    x = torch.randn(2, 3, 8, 8)
    expected = with_gradient(aten_network, x)
    compiled = torch.compile(aten_network, backend="aot_eager", fullgraph=True)
    with tenon.torch.enabled(binary_ops=True), tenon.trace() as calls:
        torch.testing.assert_close(with_gradient(compiled, x), expected)
    assert [call.op for call in calls] == ["max_pool2d_with_indices", "max_pool2d_backward"]
    torch.compiler.reset()
    torch.testing.assert_close(with_gradient(compiled, x), expected)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_an_exported_graph_is_the_same_inside_a_block(mode):
    def exported():
        with mode():
            program = torch.export.export(model, (torch.randn(2, 3, 8, 8),))
        return str(program.graph), str(program.run_decompositions({}).graph)

    model = torch.nn.Sequential(torch.nn.MaxPool2d(2), torch.nn.AdaptiveAvgPool2d(1))
    with tenon.torch.enabled():
        inside = exported()
    assert inside == exported()


def test_the_compiler_does_not_trace_a_kernel_that_runs_eagerly():
    @torch.compiler.disable(recursive=False)
    def eager(x):
        return ops.copy.default._op(torch.max_pool2d(x, 2))

    counter = CompileCounterWithBackend("eager")
    with tenon.torch.enabled(), tenon.trace() as calls:
        torch.compile(lambda x: eager(x + 1), backend=counter)(torch.ones(1, 4, 4))
    assert ([call.op for call in calls], counter.op_count) == (["max_pool2d", "copy"], 1)


@pytest.mark.slow
def test_inductor():
    def network(x):
        return aten_network(custom_network(x.sin()))

    compiled = torch.compile(network, fullgraph=True)
    with tenon.torch.enabled():
        for x in (torch.randn(2, 3, 16, 16), channels_last(torch.randn(3, 4, 21, 19))):
            check_compiled(compiled, network, x)
