"""The paddle dialect, against the ops of the paddlepaddle package."""

import importlib
import itertools

import numpy as np
import pytest

import tenon
from support import assert_same

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:No ccache found")]


@pytest.fixture(scope="module")
def paddle():
    """Imported late, since only the slow suite installs it."""
    return importlib.import_module("paddle")


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def theirs(paddle, op, inputs, attributes, legacy=False):
    """Present ops take their attributes in order, and legacy ones as names and values in turn."""
    tensors = [None if each is None else paddle.to_tensor(each) for each in inputs]
    if legacy:
        outputs = getattr(paddle._legacy_C_ops, op)(*tensors, *itertools.chain(*attributes.items()))
    else:
        outputs = getattr(paddle._C_ops, op)(*tensors, *attributes.values())
    return [each.numpy() for each in (outputs if isinstance(outputs, list | tuple) else [outputs])]


def ours(op, inputs, attributes):
    return [np.asarray(each) for each in tenon.call_as("paddle", op, inputs, attributes)]


def compare(paddle, op, inputs, attributes, legacy=False, rounds=False):
    expected = theirs(paddle, op, inputs, attributes, legacy)
    note = str((op, [each if each is None else each.dtype for each in inputs], attributes))
    for got, wanted in zip(ours(op, inputs, attributes), expected, strict=True):
        if rounds and wanted.dtype.kind == "f":
            bound = {2: 1e-3, 4: 1e-5, 8: 1e-13}[wanted.itemsize]
            np.testing.assert_allclose(got, wanted, rtol=bound, err_msg=note, strict=True)
        else:
            assert_same(got, wanted, note, signed_zeros=False)


def random_pool(rng, rank, two_sided):
    """An input's spatial sizes, and a window that fits it."""
    kernel = rng.integers(1, 5, rank)
    limits = np.repeat(kernel, 2) if two_sided else kernel
    window = {
        "kernel_size": kernel.tolist(),
        "strides": rng.integers(1, 5, rank).tolist(),
        "paddings": rng.integers(0, limits).tolist(),
    }
    return rng.integers(4, 9, rank), window


def positive(rng, shape):
    """Sums of these do not cancel, so their error is relative."""
    return (rng.random(shape) + 0.5).astype(rng.choice(["f4", "f8"]))


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("pooling_type", ["max", "avg"])
@pytest.mark.parametrize("legacy", [False, True])
def test_pool(paddle, rng, rank, pooling_type, legacy):
    for _ in range(150):
        sizes, attributes = random_pool(rng, rank, two_sided=rng.random() < 0.4)
        last, mode = rng.random() < 0.5, rng.random()
        spatial = "DHW"[-rank:]
        attributes |= {
            "ceil_mode": rng.random() < 0.5,
            "exclusive": rng.random() < 0.5,
            "data_format": f"N{spatial}C" if last else f"NC{spatial}",
            "pooling_type": pooling_type,
            "global_pooling": mode < 0.1,
            "adaptive": mode > 0.85 and pooling_type == "avg",
            "padding_algorithm": str(rng.choice(["EXPLICIT", "EXPLICIT", "SAME", "VALID"])),
        }
        if legacy:
            attributes |= {"ksize": attributes.pop("kernel_size"), "use_cudnn": False}
        x = positive(rng, (2, *sizes, 3) if last else (2, 3, *sizes))
        compare(paddle, f"pool{rank}d", [x], attributes, legacy, rounds=pooling_type == "avg")


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize(("pooling_type", "exclusive"), [("max", 1), ("avg", 1), ("avg", 0)])
def test_every_small_window(paddle, ceil_mode, pooling_type, exclusive):
    rest = {
        **{"ceil_mode": ceil_mode, "exclusive": bool(exclusive), "data_format": "NCHW"},
        **{"pooling_type": pooling_type, "global_pooling": False, "adaptive": False},
        "padding_algorithm": "EXPLICIT",
    }
    for size, kernel, stride, after in itertools.product(*[range(1, 6)] * 3, range(7)):
        x = np.arange(1.0, size + 1).reshape(1, 1, 1, size)
        for before in range(kernel):
            if size + before + after + stride > kernel:
                window = {"kernel_size": [1, kernel], "strides": [1, stride]}
                window["paddings"] = [0, 0, before, after]
                compare(paddle, "pool2d", [x], window | rest, rounds=True)


@pytest.mark.parametrize("rank", [2, 3])
def test_max_pool_with_index(paddle, rng, rank):
    for _ in range(150):
        sizes, attributes = random_pool(rng, rank, two_sided=False)
        mode = rng.random()
        attributes |= {"global_pooling": mode < 0.1, "adaptive": mode > 0.85}
        attributes["ceil_mode"] = rng.random() < 0.5
        x = rng.integers(-5, 5, (2, 3, *sizes)).astype(rng.choice(["f4", "f8"]))
        compare(paddle, f"max_pool{rank}d_with_index", [x], attributes)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("bounds", [(0.0, 0.0), (-20.0, 31.0), (-7.3, 12.9), (3.0, 3.0)])
def test_histogram(paddle, rng, dtype, bounds):
    x = (rng.standard_normal((20, 10)) * 20).astype(dtype)
    weights = [None, rng.integers(1, 9, x.shape).astype(dtype)]
    for weight, density, bins in itertools.product(weights, [False, True], [1, 7, 100]):
        attributes = {"bins": bins, "min": bounds[0], "max": bounds[1], "density": density}
        compare(paddle, "histogram", [x, weight], attributes, rounds=density)


@pytest.mark.parametrize("dtype", [None, "f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("count", [0, 40])
def test_bincount(paddle, rng, dtype, count):
    weights = dtype and rng.integers(1, 9, count).astype(dtype)
    compare(paddle, "bincount", [rng.integers(0, 9, count), weights], {"minlength": 12})


PRESENT = [
    *("add", "subtract", "multiply", "divide", "floor_divide", "trunc_divide", "remainder"),
    *("elementwise_pow", "maximum", "minimum", "fmax", "fmin", "atan2", "copysign", "heaviside"),
    *("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"),
    *("logical_and", "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"),
]
LEGACY = ["add", "sub", "mul", "div", "floordiv", "mod", "pow", "max", "min", "heaviside"]
DTYPES = ["?", "u1", "i1", "i4", "i8", "f2", "f4", "f8"]


def operands(values):
    return [np.array(each).astype(dtype) for dtype in DTYPES for each in (values, values[0])]


@pytest.mark.parametrize("op", PRESENT)
def test_elementwise_ops_on_every_pair_of_dtypes_and_ranks(paddle, op):
    compared = 0
    for x, y in itertools.product(operands([5.25, 0, -7, 3]), operands([2.5, 2, 3, -3])):
        try:
            theirs(paddle, op, [x, y], {})
        except (RuntimeError, TypeError, ValueError):
            continue
        if op == "divide" and x.dtype == y.dtype == bool:
            continue
        if op == "atan2" and x.dtype.kind == "i":
            continue  # See test_atan2_of_integers_keeps_float64s_digits.
        compare(paddle, op, [x, y], {}, rounds=op in ("elementwise_pow", "atan2"))
        compared += 1
    assert compared >= 10


@pytest.mark.parametrize("op", [f"elementwise_{name}" for name in LEGACY])
@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
def test_legacy_ops_with_axis(paddle, rng, op, dtype):
    full = (2, 3, 3, 4)
    for part, axis in [(full, -1), ((3,), 1), ((3,), 2), ((2, 3), 0), ((3, 1), 1), ((3, 4), -1)]:
        if op == "elementwise_heaviside" and axis != -1:
            continue  # Paddle's has lost its axis.
        x, y = (rng.integers(1, 7, shape).astype(dtype) for shape in (full, part))
        x *= rng.choice(np.array([-1, 1], dtype), full)
        for inputs in ([x, y], [y, x]):
            compare(paddle, op, inputs, {"axis": axis}, legacy=True, rounds=op.endswith("pow"))


@pytest.mark.parametrize("op", ["bitwise_left_shift", "bitwise_right_shift"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "i4", "i8"])
@pytest.mark.parametrize("is_arithmetic", [False, True])
def test_shifts(paddle, op, dtype, is_arithmetic):
    x = np.array([[-128], [-9], [0], [77]]).astype(dtype)
    counts = np.array([-1, 0, 1, 7, 8, 31, 32, 64]).astype(dtype)
    compare(paddle, op, [x, counts], {"is_arithmetic": is_arithmetic})


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
def test_ops_with_numbers_and_where(paddle, dtype):
    x = np.array([-3, 1, 2, 9], dtype)
    compare(paddle, "clip", [x], {"min": -1.5, "max": 2.5})
    compare(paddle, "clip", [x], {"min": 2, "max": 5})
    for exponent in (2, 0.5, 2.5):
        compare(paddle, "pow", [abs(x)], {"y": exponent}, rounds=True)
    compare(paddle, "where", [x > 1, x, -x], {})


def test_an_adaptive_max_pool_has_the_windows_of_the_op_with_indices(paddle, rng):
    x = positive(rng, (2, 3, 7, 8))
    window = {"kernel_size": [2, 3], "strides": [1, 1], "paddings": [0, 0]}
    attributes = {
        **window,
        **{"ceil_mode": False, "exclusive": True, "data_format": "NCHW", "pooling_type": "max"},
        **{"global_pooling": False, "adaptive": True, "padding_algorithm": "EXPLICIT"},
    }
    (got,) = ours("pool2d", [x], attributes)
    assert_same(got, paddle.nn.functional.adaptive_max_pool2d(paddle.to_tensor(x), [2, 3]).numpy())
    assert not np.array_equal(got, theirs(paddle, "pool2d", [x], attributes)[0])


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_atan2_of_integers_keeps_float64s_digits(paddle, dtype):
    inputs = [np.array([5, -7, 3], dtype), np.array([2, 3, -3], dtype)]
    (got,) = ours("atan2", inputs, {})
    np.testing.assert_allclose(got, np.arctan2(*inputs), rtol=1e-14)
    np.testing.assert_allclose(got, theirs(paddle, "atan2", inputs, {})[0], rtol=2e-7, strict=True)


@pytest.mark.parametrize("op", [op for op in PRESENT if "bitwise" not in op])
def test_special_values(paddle, op):
    values = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -2.5, 7])
    compare(paddle, op, [each.ravel() for each in np.meshgrid(values, values)], {}, rounds=True)


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "f2", "f4", "f8"])
def test_scale(paddle, dtype):
    for scale, bias, after in itertools.product([-1.0, 2.7, 0.1], [0.0, 1.3], [False, True]):
        attributes = {"scale": scale, "bias": bias, "bias_after_scale": after}
        compare(paddle, "scale", [np.array([0, 1, 3, 77], dtype)], attributes)


@pytest.mark.filterwarnings("ignore:no variable in your model")
def test_a_saved_program_runs_op_by_op(paddle, tmp_path):
    pools = paddle.nn.functional

    class Net(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.pool = paddle.nn.MaxPool2D(2)

        def forward(self, x, labels):
            pooled = self.pool(x) * 2 + pools.avg_pool2d(x, 3, 2, "SAME") / 4
            clipped = paddle.where(pooled > 2, paddle.clip(3 - pooled, min=0.2), pooled**2)
            return [
                pools.adaptive_avg_pool2d(clipped, 2) + pools.adaptive_max_pool2d(x, 2),
                paddle.histogram(x, 4, 0, 2),
                paddle.bincount(paddle.clip(labels, max=2), minlength=5),
            ]

    given = {"x": np.random.default_rng(0).random((2, 3, 8, 8), "f4"), "labels": np.arange(4)}
    net, tensors = Net(), [paddle.to_tensor(each) for each in given.values()]
    expected = [each.numpy() for each in net(*tensors)]
    specs = [paddle.static.InputSpec(x.shape, x.dtype, name) for name, x in given.items()]
    paddle.jit.save(net, str(tmp_path / "net"), specs)
    program = paddle.jit.load(str(tmp_path / "net")).program()

    values, got = {}, []
    for op in program.global_block().ops:
        attributes = op.attrs()
        inputs = [values[each.id] if each.initialized() else None for each in op.operands_source()]
        if op.name() == "pd_op.data":
            outputs = [given[attributes["name"]]]
        elif op.name() in ("pd_op.full", "pd_op.full_int_array"):
            dtype = attributes["dtype"].name.lower()
            outputs = [np.full(op.result(0).shape, attributes["value"]).astype(dtype)]
        elif op.name() == "builtin.shadow_output":
            got += inputs
            continue
        else:
            outputs = ours(op.name(), inputs, attributes)
        values |= dict(zip([each.id for each in op.results()], outputs, strict=True))
    for each, wanted in zip(got, expected, strict=True):
        np.testing.assert_allclose(each, wanted, rtol=1e-5, strict=True)


def test_paddles_own_tensors_are_taken(paddle):
    (total,) = ours("add", [paddle.to_tensor([1, 2]), paddle.to_tensor(3)], {})
    assert total.tolist() == [4, 5]


def test_the_other_deliberate_differences(paddle):
    window = {"kernel_size": [1, 2], "strides": [1, 2], "paddings": [0, 0]}
    call = ("max_pool2d_with_index", [np.float32([[[[-np.inf, -np.inf, np.nan, 1]]]])])
    flags = {"global_pooling": False, "adaptive": False, "ceil_mode": False}
    assert theirs(paddle, *call, window | flags)[0].ravel().tolist() == [np.finfo("f4").min, 1]
    assert_same(ours(*call, window)[0].ravel(), np.float32([-np.inf, np.nan]))

    x = np.linspace(0, 1, 1001, dtype="f4")
    call = ("histogram", [x, None], {"bins": 100, "min": 0.0, "max": 1.0, "density": False})
    assert_same(ours(*call)[0], np.histogram(x, 100, (0, 1))[0])
    assert theirs(paddle, *call)[0].tolist() != ours(*call)[0].tolist()

    call = ("elementwise_pow", [np.int64([3]), np.int64([39])], {})
    assert theirs(paddle, *call)[0].item() != 3**39
    assert ours(*call)[0].item() == 3**39


WINDOW = {
    "strides": [2, 1],
    "paddings": [1, 0],
    "padding_algorithm": "EXPLICIT",
    "dilations": [1, 2],
    "groups": 1,
    "data_format": "NCHW",
}


@pytest.mark.parametrize(
    ("op", "others", "attributes"),
    [
        *(
            (op, [], {})
            for op in ("abs", "sign", "floor", "exp", "tanh", "erf", "sigmoid", "silu", "relu6")
        ),
        ("gelu", [], {"approximate": True}),
        ("leaky_relu", [], {"negative_slope": 0.25}),
        ("sum", [], {"axis": [1, 3], "dtype": None, "keepdim": True}),
        *((op, [], {"axis": [-1], "keepdim": False}) for op in ("mean", "max", "min")),
        ("cumsum", [], {"axis": 2, "flatten": False, "exclusive": True, "reverse": True}),
        *((op, [], {"axis": 1}) for op in ("softmax", "log_softmax")),
        ("layer_norm", [(30,), (30,)], {"epsilon": 1e-3, "begin_norm_axis": 2}),
        ("matmul", [(4, 6)], {"transpose_x": False, "transpose_y": True}),
        ("conv2d", [(4, 3, 3, 2)], WINDOW),
        ("reshape", [], {"shape": [0, -1, 3]}),
        ("transpose", [], {"perm": [3, 0, 2, 1]}),
        ("unsqueeze", [], {"axis": [0, -1]}),
        ("flatten", [], {"start_axis": 1, "stop_axis": 2}),
        ("pad", [], {"paddings": [0, 0, 1, 0, 0, 2, 1, 1], "pad_value": 2.0}),
        ("tril", [], {"diagonal": -1}),
    ],
)
def test_layers(paddle, rng, op, others, attributes):
    inputs = [rng.standard_normal(shape) for shape in [(2, 3, 5, 6), *others]]
    expected = theirs(paddle, op, inputs, attributes)[0]
    np.testing.assert_allclose(
        ours(op, inputs, attributes)[0], expected, rtol=1e-6, atol=1e-7, strict=True
    )
