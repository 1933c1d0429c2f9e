"""ONNX's own node tests, for the ops that whole models need."""

import importlib
import pkgutil
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_tests
from test_dialect_onnx import OPS as OTHER_OPS
from test_dialect_onnx import attributes_of, shareable

import tenon
from support import ALL, to_numpy

MODULES = {"batchnorm": "BatchNormalization", "instancenorm": "InstanceNormalization"}


def is_mapped_here(op):
    return op not in OTHER_OPS and tenon._tenon.describe_mapping("onnx", op) is not None


def has_tenons_dtypes(case):
    types = [
        value.type.tensor_type.elem_type
        for value in (*case.model.graph.input, *case.model.graph.output)
    ]
    return all(each and onnx.helper.tensor_dtype_to_np_dtype(each).name in ALL for each in types)


def collect_node_tests():
    """Importing an op's module makes its cases."""
    mapped = {
        schema.name.lower() for schema in onnx.defs.get_all_schemas() if is_mapped_here(schema.name)
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in pkgutil.iter_modules(node_tests.__path__):
            if module.name in MODULES or module.name.replace("_", "") in mapped:
                importlib.import_module(f"{node_tests.__name__}.{module.name}")
    single = [case for case in node_tests._NodeTestCases if "_expanded" not in case.name]
    return [
        case
        for case in single
        if is_mapped_here(case.model.graph.node[0].op_type) and has_tenons_dtypes(case)
    ]


CASES = collect_node_tests()
# What the manual says is refused.
REFUSED = re.compile(
    r"training_dropout(?!_zero_ratio)|antialias|not_larger|not_smaller|tf_crop_and_resize"
)


def as_array(value):
    return (
        onnx.numpy_helper.to_array(value)
        if isinstance(value, onnx.TensorProto)
        else np.asarray(value)
    )


def run(case):
    (node,) = case.model.graph.node
    present = map(as_array, case.data_sets[0][0])
    inputs = [shareable(next(present)) if name else None for name in node.input]
    schema = onnx.defs.get_schema(node.op_type, case.model.opset_import[0].version)
    versioned = f"{node.op_type}.{schema.since_version}"
    name = versioned if tenon._tenon.describe_mapping("onnx", versioned) else node.op_type
    outputs = tenon.call_as("onnx", name, inputs, attributes_of(node), len(node.output))
    return [output for output, name in zip(outputs, node.output, strict=True) if name]


def test_there_are_hundreds():
    assert len(CASES) > 600


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case):
    if REFUSED.search(case.name):
        with pytest.raises(
            ValueError, match=r"training|antialias|keep_aspect_ratio_policy|tf_crop_and_resize"
        ):
            run(case)
        return
    for got, wanted in zip(run(case), map(as_array, case.data_sets[0][1]), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype.name, wanted.shape)
        # ONNX's own runner allows bfloat16 two of its units.
        rtol = max(case.rtol, 2**-6) if got.dtype == "bfloat16" else case.rtol
        np.testing.assert_allclose(
            to_numpy(got), to_numpy(shareable(wanted)), rtol=rtol, atol=case.atol
        )
