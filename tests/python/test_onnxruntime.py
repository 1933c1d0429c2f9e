"""The plug-in execution provider, inside ONNX Runtime."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import torch

import tenon
import tenon.onnxruntime
from networks import NETWORKS, Convolutional, Transformer, exported, made
from support import assert_same, run


def parsed(graph, opset=18):
    return onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": {opset}]> {graph}'
    ).SerializeToString()


def first_output(session, x):
    return session.run(None, {"x": np.asarray(x)})[0]


@pytest.mark.parametrize(
    ("network", "opset"),
    [*((each, 17) for each in NETWORKS), (Convolutional, 11), (Transformer, 14), (Transformer, 20)],
)
@torch.no_grad()
def test_a_network_runs_wholly_on_tenon_at_changing_sizes(network, opset):
    model = made(network)
    session = tenon.onnxruntime.session(exported(model, opset), exact=True, strict=True)
    for batch in (1, 3):
        (x,) = model.inputs(batch, 10 + batch * (network is Transformer))
        with tenon.trace() as calls:
            got = first_output(session, x)
        np.testing.assert_allclose(got, model(x), rtol=1e-4, atol=1e-5)
        assert any("+" in call.op for call in calls)
    assert_same(first_output(session, x[:1]), got[:1])


def test_external_weights_and_several_threads(tmp_path):
    model = made(Convolutional)
    onnx.save(
        onnx.load_from_string(exported(model)),
        tmp_path / "model.onnx",
        save_as_external_data=True,
        size_threshold=64,
    )
    session = tenon.onnxruntime.session(tmp_path / "model.onnx", strict=True)
    batches = [model.inputs(1 + i % 3)[0] for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for x, got in zip(
            batches, pool.map(lambda x: first_output(session, x), batches), strict=True
        ):
            np.testing.assert_allclose(got, model(x).detach(), rtol=1e-4, atol=1e-5)


LACKING = parsed("""g (float[n, 4] x) => (float[n, 4] y) {
    a = Relu(x)
    b = Hardmax(a)
    c = Add(a, b)
    d = Atan(c)
    y = Mul(d, a)
}""")


def test_what_tenon_lacks_stays_with_the_host_and_is_logged_once(capfd):
    x = np.random.default_rng(0).standard_normal((3, 4), np.float32)
    session = tenon.onnxruntime.session(LACKING)
    with tenon.trace() as calls:
        assert_same(first_output(session, x), first_output(ort.InferenceSession(LACKING), x))
    assert [call.op for call in calls] == ["relu", "add", "multiply"]
    assert capfd.readouterr().err.count("Hardmax") == 1


def test_strict_lists_what_tenon_lacks():
    with pytest.raises(Exception, match=r"tenon lacks Atan .*Hardmax"):
        tenon.onnxruntime.session(LACKING, strict=True)


def test_it_runs_bfloat16_which_the_cpu_provider_refuses():
    model = parsed("""g (float[2, 2] x) => (float[2, 2] y) {
        a = Cast<to = 16>(x)
        b = MatMul(a, a)
        c = Add(a, b)
        y = Cast<to = 1>(c)
    }""")
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        ort.InferenceSession(model)
    assert first_output(
        tenon.onnxruntime.session(model), np.float32([[1, 2], [3, 4]])
    ).tolist() == [[8, 12], [18, 26]]


def test_a_shape_may_depend_on_an_inputs_values():
    session = tenon.onnxruntime.session(
        parsed("""g (int64 x) => (int64[n] y) <int64 zero = {0}, int64 one = {1}> {
        a = Range(zero, x, one)
        y = Mul(a, a)
    }"""),
        strict=True,
    )
    assert [first_output(session, n).tolist() for n in (3, 0, 2)] == [[0, 1, 4], [], [0, 1]]


def test_an_old_opset_has_its_own_meaning():
    model = parsed("g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax(x) }", opset=11)
    assert_same(
        first_output(tenon.onnxruntime.session(model, strict=True), np.ones((2, 3, 4), "f4")),
        np.full((2, 3, 4), 1 / 12, "f4"),
    )


def test_bad_data_names_the_node_and_leaves_the_session_usable():
    model = onnx.load_from_string(
        parsed("g (int64[1] x) => (float[1] y) <float[2] table = {5, 6}> { y = Gather(table, x) }")
    )
    model.graph.node[0].name = "lookup"
    session = tenon.onnxruntime.session(model.SerializeToString())
    with pytest.raises(Exception, match=r"node 'lookup'.*9"):
        first_output(session, [9])
    assert first_output(session, [1]).tolist() == [6]


def test_a_device_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="moon"):
        tenon.onnxruntime.session(LACKING, device="moon")


def test_from_cpp(tmp_path):
    model = made(Convolutional)
    (tmp_path / "model.onnx").write_bytes(exported(model))
    host = Path(os.environ["TENON_COMMAND"]).parents[2] / "examples/onnxruntime_host"
    printed = run(host, tenon.onnxruntime.library_path(), tmp_path / "model.onnx")
    np.testing.assert_allclose(
        [*map(float, printed.split())], model(torch.ones(1, 3, 10, 10)).detach()[0], rtol=1e-4
    )
