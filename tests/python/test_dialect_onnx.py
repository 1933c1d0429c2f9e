"""The onnx dialect: ONNX's own node tests, and what they leave out."""

import importlib
import warnings

import numpy as np
import onnx
import pytest
import torch
from onnx.backend.test.case import node as node_tests

import tenon
from support import assert_same, channels_last, to_numpy

OPS = [
    *("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"),
    *("Add", "Sub", "Mul", "Div", "Pow", "Mod", "Max", "Min"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "And", "Or", "Xor"),
    *("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitShift", "Where", "Clip"),
]
MODULES = {
    "And": "and_",
    "Or": "or_",
    "GreaterOrEqual": "greater_or_equal",
    "LessOrEqual": "less_or_equal",
}


def collect_node_tests():
    """Importing an op's module makes its cases. `collect_testcases` would make every op's."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for op in OPS:
            importlib.import_module(f"{node_tests.__name__}.{MODULES.get(op, op.lower())}")
    single = [case for case in node_tests._NodeTestCases if "_expanded" not in case.name]
    return [case for case in single if case.model.graph.node[0].op_type in OPS]


def has_strings(case):
    types = [value.type.tensor_type.elem_type for value in case.model.graph.input]
    return onnx.TensorProto.STRING in types


ALL_CASES = collect_node_tests()
CASES = [case for case in ALL_CASES if not has_strings(case)]


def shareable(array):
    """NumPy does not export bfloat16."""
    if array.dtype.name != "bfloat16":
        return array
    return torch.from_numpy(np.array(array).view(np.int16)).view(torch.bfloat16)


def run(op, *inputs, num_outputs=None, **attributes):
    """Through a real node, so that attributes arrive as ONNX holds them."""
    node = onnx.helper.make_node(op, [], [], **attributes)
    outputs = tenon.call_as("onnx", op, list(inputs), attributes_of(node), num_outputs)
    return np.asarray(outputs[0]) if num_outputs is None else [*map(np.asarray, outputs)]


def attributes_of(node):
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def test_only_the_node_tests_of_strings_are_left_out():
    assert {case.model.graph.node[0].op_type for case in CASES} == set(OPS)
    left_out = sorted(case.name for case in ALL_CASES if has_strings(case))
    assert left_out == ["test_equal_string", "test_equal_string_broadcast"]
    assert len(CASES) == {"1.23.2": 256, "1.24.0": 261}[onnx.__version__]


def as_parameter(case):
    """In 1.24.0 alone, one case counts what `ceil_mode` hangs over. See docs/dialects.md."""
    changed = onnx.__version__ == "1.24.0" and case.name == (
        "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    )
    mark = pytest.mark.xfail(changed, reason="contradicts 1.23", raises=AssertionError, strict=True)
    return pytest.param(case, id=case.name, marks=mark)


@pytest.mark.parametrize("case", [as_parameter(case) for case in CASES])
def test_node(case):
    (node,) = case.model.graph.node
    ((given, expected),) = case.data_sets
    present = iter(given)
    inputs = [shareable(next(present)) if name else None for name in node.input]
    outputs = tenon.call_as("onnx", node.op_type, inputs, attributes_of(node), len(node.output))
    for got, wanted in zip(outputs, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype.name, wanted.shape)
        if node.op_type in ("AveragePool", "GlobalAveragePool", "Pow") and "float" in got.dtype:
            np.testing.assert_allclose(to_numpy(got), wanted, rtol=case.rtol, atol=case.atol)
        else:
            np.testing.assert_array_equal(to_numpy(got), to_numpy(shareable(wanted)))


def test_an_average_does_not_count_what_ceil_mode_hangs_over():
    """These are ONNX Runtime's results."""
    x, flags = np.ones((1, 1, 8), "f4"), {"ceil_mode": 1, "count_include_pad": 1}
    padded = run("AveragePool", x, kernel_shape=[3], strides=[2], pads=[1, 1], **flags)
    assert_same(padded.ravel(), np.float32([2 / 3, 1, 1, 1, 0.5]))
    dilated = run("AveragePool", x, kernel_shape=[2], strides=[3], dilations=[2], **flags)
    assert_same(dilated.ravel(), np.float32([1, 1, 1]))


@pytest.mark.parametrize(
    ("kernel", "window", "largest", "average"),
    [
        (
            2,
            {"strides": [2], "auto_pad": "VALID", "ceil_mode": 1},
            [2, 4, 6, 7],
            [1.5, 3.5, 5.5, 7],
        ),
        (6, {"auto_pad": "VALID", "pads": [1, 1]}, [6, 7], [3.5, 4.5]),
        (4, {"auto_pad": "", "strides": [4], "pads": [1, 0]}, [3, 7], [1.5, 5.5]),
        (6, {"pads": [], "strides": [], "dilations": []}, [6, 7], [3.5, 4.5]),
        (4, {"auto_pad": "SAME_UPPER", "strides": [4], "pads": [3, 3]}, [4, 7], [2.5, 4.5]),
        (4, {"auto_pad": "SAME_LOWER", "strides": [4], "ceil_mode": 1}, [3, 7], [1.5, 5.5]),
        (8, {"auto_pad": "VALID", "strides": [2]}, [7], [4]),
        (3, {"strides": [3], "dilations": [4]}, [5], [3]),
    ],
)
def test_windows_are_read_as_onnx_runtime_reads_them(kernel, window, largest, average):
    x, window = np.arange(1, 8, dtype="f4")[None, None], {"kernel_shape": [kernel], **window}
    values, indices = tenon.call_as("onnx", "MaxPool", [x], window, 2)
    assert_same(values, np.float32([[largest]]))
    assert_same(indices, np.int64([[largest]]) - 1)
    (means,) = tenon.call_as("onnx", "AveragePool", [x], {**window, "count_include_pad": 1})
    assert_same(means, np.float32([[average]]))


@pytest.mark.parametrize("op", OPS)
def test_every_attribute_of_every_opset_is_known(op):
    schemas = [each for each in onnx.defs.get_all_schemas_with_history() if each.name == op]
    names = dict.fromkeys(name for schema in schemas for name in schema.attributes)
    with pytest.raises(ValueError, match=rf"^{op}: (input \w+|attribute \w+ \(.*\)) is missing"):
        tenon.call_as("onnx", op, [], names)


@pytest.mark.parametrize("plane", [(7,), (5, 6), (4, 5, 6)])
@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("layout", [lambda x: x, channels_last])
def test_indices_count_from_the_start_of_the_whole_input(plane, storage_order, layout):
    x = np.random.default_rng(0).permutation(6 * np.prod(plane)).reshape(2, 3, *plane).astype("f4")
    rank = len(plane)
    window = {"kernel_shape": [2] * rank, "strides": [2] * rank, "pads": [1] * rank + [0] * rank}
    given = layout(torch.from_numpy(x))
    values, indices = run("MaxPool", given, num_outputs=2, storage_order=storage_order, **window)
    stored = x.transpose(0, 1, *range(rank + 1, 1, -1)) if storage_order else x
    assert indices.dtype == np.int64
    assert_same(stored.ravel()[indices], values)
    assert_same(run("MaxPool", given, **window), values)


def test_indices_are_found_only_where_they_are_asked_for():
    with tenon.trace() as calls:
        outputs = tenon.call_as("onnx", "MaxPool", [np.ones((1, 1, 4))], {"kernel_shape": [2]})
    assert [output.shape for output in outputs] == [(1, 1, 3)]
    assert [call.op for call in calls] == ["max_pool1d"]


@pytest.mark.parametrize("rank", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("layout", [lambda x: x, channels_last, lambda x: x.transpose(1, -1)])
def test_global_pools_take_any_rank(rank, layout):
    x = layout(torch.from_numpy(np.random.default_rng(0).random((2, 4, *[3] * rank))))
    over = {"axis": tuple(range(2, rank + 2)), "keepdims": True}
    assert_same(run("GlobalMaxPool", x), x.numpy().max(**over))
    average = run("GlobalAveragePool", x)
    np.testing.assert_allclose(average, x.numpy().mean(**over), rtol=1e-13, strict=True)


def test_the_broadcast_of_old_opsets():
    a, b = np.arange(24.0).reshape(2, 3, 4), np.array([1.0, 2, 3])
    assert_same(run("Sub", a, b, broadcast=1, axis=1, consumed_inputs=[0, 0]), a - b[:, None])
    assert_same(run("Less", a, a[1], broadcast=1), a < a[1])
    assert_same(run("Mul", a, a, broadcast=0), a * a)


def test_clip_takes_bounds_in_every_form():
    x = np.array([-3, 0.5, 9], "f2")
    low, high = np.float16(-1), np.float16(2)
    assert_same(run("Clip", x, min=-1.0, max=2.0), x.clip(low, high))
    assert_same(run("Clip", x, max=2.0), x.clip(None, high))
    assert_same(run("Clip", x, None, np.array(high)), x.clip(None, high))
    assert_same(run("Clip", np.array(x[0]), np.array([low])), low)


def test_max_and_min_broadcast_any_number_of_inputs():
    parts = [np.array([[1], [7]]), np.array([2, 5, 9]), np.array(4), np.array([[[3]]])]
    assert_same(run("Max", *parts), np.array([[[4, 5, 9], [7, 7, 9]]]))
    assert_same(run("Min", *parts), np.array([[[1, 1, 1], [2, 3, 3]]]))
    assert_same(run("Max", 1, 2, np.int8([0, 3])), np.int8([2, 3]))
    assert not np.shares_memory(run("Max", parts[1]), parts[1])


@pytest.mark.parametrize(
    ("base", "exponent", "expected"),
    [
        (np.int64([3, 7, 10, 2]), np.float32([39, 2, 0.5, -1]), [3**39, 49, 3, 0]),
        (np.int32([3, -2]), np.uint64([2, 3]), [9, -8]),
        (np.int32([3, 9]), 2.0, [9, 81]),
        (np.int32([10, 17]), 0.5, [3, 4]),
        (np.float32([-1, 2]), np.int64([2**24 + 1, -1]), [-1, 0.5]),
        (np.float16([4, 2]), np.float64([0.5, 3]), [2, 8]),
        (np.int32(5), np.float64(2), 25),
    ],
)
def test_pow_has_the_dtype_of_its_base(base, exponent, expected):
    assert_same(run("Pow", base, exponent), np.array(expected, base.dtype))


def test_a_numpy_scalar_is_a_tensor_of_rank_zero():
    assert_same(run("Div", np.int8(-11), np.int8(3)), np.int8(-3))


IMAGE = np.ones((1, 1, 4, 4), "f4")
ROW = np.ones(3, "f4")
SQUARE = {"kernel_shape": [2, 2]}


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("MaxPool", [IMAGE], {}, r"attribute kernel_shape \(int list\) is missing"),
        ("MaxPool", [IMAGE], {"kernel_shape": [5, 5]}, r"no window fits: kernel_shape is \[5, 5\]"),
        ("MaxPool", [IMAGE], {"kernel_shape": [2]}, r"kernel_shape is \[2\], but its length"),
        ("MaxPool", [IMAGE], {**SQUARE, "pads": [1, 1]}, r"pads is \[1, 1\], but its length"),
        ("MaxPool", [IMAGE], {**SQUARE, "strides": [0, 1]}, r"strides is \[0, 1\]"),
        ("MaxPool", [IMAGE], {**SQUARE, "auto_pad": "SAME"}, "auto_pad is 'SAME', but must be"),
        ("MaxPool", [IMAGE], {**SQUARE, "auto_pad": "VALID", "pads": [1]}, "pads is"),
        ("MaxPool", [IMAGE], {**SQUARE, "storage_order": 2}, "attribute storage_order is 2"),
        ("MaxPool", [IMAGE], {**SQUARE, "count_include_pad": 1}, "there is no attribute"),
        ("MaxPool", [IMAGE[None, None]], {"kernel_shape": [1] * 4}, "X has shape"),
        ("AveragePool", [IMAGE.astype("i4")], SQUARE, "X is int32"),
        ("GlobalMaxPool", [IMAGE[0, 0]], {}, "X has shape"),
        ("Add", [ROW, ROW.astype("f8")], {}, r"B is float64\[3\], but must be float32, as A is"),
        ("Add", [ROW.astype("i4"), 0.5], {}, "B is 0.5, but must be int32"),
        ("Add", [ROW, ROW[:2]], {}, r"the shapes do not broadcast: A is \[3\] and B is \[2\]"),
        ("Add", [ROW, ROW[:1]], {"broadcast": 0}, "A has shape .* must be equal"),
        ("Add", [IMAGE, ROW], {"broadcast": 1, "axis": 1}, "A has shape .* from axis 1"),
        ("Add", [ROW], {"B": 1}, "there is no attribute 'B'"),
        ("Div", [np.int32([1]), np.int32([0])], {}, r".*\bB\b.*zero"),
        ("And", [ROW, ROW], {}, r"A is float32\[3\], but must be bool"),
        ("Mod", [ROW, ROW], {"fmod": 2}, "attribute fmod is 2"),
        ("BitShift", [np.uint8([1])] * 2, {"direction": "UP"}, "direction is 'UP'"),
        ("Max", [], {}, "input data_0 is missing"),
        ("Max", [ROW, ROW, ROW[:2]], {}, r"the shapes do not .* and data_2 is \[2\]"),
        ("Where", [ROW, ROW, ROW], {}, "condition is float32"),
        ("Clip", [ROW, ROW], {}, r"min has shape \[3\], but must hold one value"),
        ("Clip", [ROW, ROW[0]], {"min": 0.0}, "min is given both as an input and as an attribute"),
    ],
)
def test_refusals_use_onnxs_names(op, inputs, attributes, message):
    with pytest.raises(ValueError, match=f"^{op}: {message}"):
        run(op, *inputs, **attributes)
