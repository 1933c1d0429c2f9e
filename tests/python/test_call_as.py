"""What `tenon.call_as` does for every dialect."""

import types

import numpy as np
import pytest

import tenon

IMAGE = np.arange(16.0).reshape(1, 1, 4, 4)


def names_in(dialect):
    with pytest.raises(ValueError, match=f"^none: the {dialect} dialect has no such op") as error:
        tenon.call_as(dialect, "none", [], {})
    return str(error.value).partition("it has ")[2].split(", ")


@pytest.mark.parametrize("dialect", ["aten", "onnx", "paddle"])
def test_every_mapping_refuses_an_attribute_that_it_does_not_know(dialect):
    for name in names_in(dialect):
        with pytest.raises(ValueError, match=f"^{name}: there is no attribute 'novel' in"):
            tenon.call_as(dialect, name, [], {"novel": [0.5]})


@pytest.mark.parametrize("name", ["add", "add.Tensor", "aten::add.Scalar", "aten.add.Tensor"])
def test_a_name_may_have_a_prefix_and_an_overload(name):
    outputs = tenon.call_as("aten", name, [np.ones(1), 2], {})
    assert type(outputs) is list
    assert [np.asarray(output).tolist() for output in outputs] == [[3]]


@pytest.mark.parametrize("size", [2, [2], (2, 2), np.int32(2), np.array([2, 2]), [np.int8(2), 2]])
def test_attributes_come_in_many_forms(size):
    attributes = types.MappingProxyType({"kernel_size": size, "stride": None, "ceil_mode": 0})
    (pooled,) = tenon.call_as("aten", "max_pool2d", (IMAGE,), attributes)
    assert np.asarray(pooled).tolist() == [[[[5, 7], [13, 15]]]]


def test_fewer_outputs_than_the_host_has_may_be_asked_for():
    call = ("aten", "max_pool2d_with_indices", [IMAGE], {"kernel_size": 2})
    assert len(tenon.call_as(*call)) == 2
    assert len(tenon.call_as(*call, num_outputs=1)) == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("tf", "Add", [], {}), ValueError, "Add: there is no dialect 'tf'; .* aten, onnx, paddle"),
        (("aten", "add.out", [], {}), ValueError, "add.out: the overload 'out' is not mapped"),
        (("aten", "add_", [], {}), ValueError, "add_: the aten dialect has no such op"),
        (("onnx", "Add", [IMAGE], {}), ValueError, "Add: input B is missing"),
        (("onnx", "Add", [IMAGE] * 3, {}), ValueError, "Add: 3 inputs were given, but it takes 2"),
        (("onnx", "Add", [IMAGE, "one"], {}), TypeError, "Add: B is a str"),
        (("onnx", "Add", IMAGE, {}), TypeError, "Add: inputs is"),
        (("onnx", "Add", [IMAGE] * 2, None), TypeError, "Add: attributes is None"),
        (("onnx", "Add", [IMAGE] * 2, {1: 2}), TypeError, "Add: an attribute's name is 1"),
        (("onnx", "Add", [IMAGE] * 2, {"axis": [0.5]}), TypeError, "Add: attribute axis is"),
        (("onnx", "Add", [IMAGE] * 2, {"axis": 0.5}), ValueError, "Add: attribute axis is 0.5"),
        (("onnx", "Add", [IMAGE] * 2, {}, 2), ValueError, "Add: num_outputs is 2"),
        (("onnx", "Add", [IMAGE] * 2, {}, 0), ValueError, "Add: num_outputs is 0"),
        (("onnx", "Add", [IMAGE] * 2, {}, "1"), TypeError, "Add: num_outputs is '1'"),
        (("onnx", "GlobalMaxPool", [1], {}), ValueError, "GlobalMaxPool: X is the scalar 1"),
    ],
)
def test_refusals(arguments, error, message):
    with pytest.raises(error, match=f"^{message}"):
        tenon.call_as(*arguments)
