"""tenon.compile: the bits of the separate calls, and what it says and refuses."""

import random
import threading

import ml_dtypes
import numpy as np
import pytest

import tenon
from random_graphs import RandomGraph, bits_of
from support import random_tensor


def explained(function, *inputs, **options):
    return tenon.compile(function, **options).explain(*inputs)


def steps_in(text):
    return [
        line.split()[1] for line in text.splitlines() if line[:3].strip().isdigit() and "->" in line
    ]


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def assert_same_bits(function, *inputs, **options):
    separate, together = function(*inputs), tenon.compile(function, **options)(*inputs)
    assert bits_of(together) == bits_of(separate)


@pytest.mark.parametrize("seed", range(300))
def test_a_random_graph_gives_the_bits_of_its_calls(seed):
    RandomGraph(seed).check("cpu")


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 3])
def test_many_more_random_graphs(threads):
    tenon.set_num_threads(threads)
    try:
        for seed in range(300, 3000):
            RandomGraph(seed).check("cpu")
    finally:
        tenon.set_num_threads(0)


def test_a_chain_is_one_step_with_no_memory():
    def adam(p, m, v):
        return p - m * 0.001 / (tenon.sqrt(v) + 1e-8)

    inputs = [tenon.from_dlpack(np.abs(floats(300, 70, seed=seed))) for seed in range(3)]
    text = explained(adam, *inputs)
    assert steps_in(text) == ["multiply+sqrt+add+divide+subtract"]
    assert "0 bytes of memory" in text
    assert_same_bits(adam, *inputs)


def test_a_chain_of_any_length_reuses_its_memory():
    def long(x):
        for i in range(5000):
            x = tenon.add(tenon.multiply(x, 0.999), i % 7)
        return x

    x = floats(1000)
    assert_same_bits(long, x)
    assert "4096 bytes of memory" in explained(long, x).splitlines()[0]


def test_what_follows_a_convolution_runs_on_its_tiles():
    weight, (mean, scale, shift) = floats(24, 8, 3, 3), floats(3, 24)

    def block(x, shortcut):
        y = tenon.batch_norm(tenon.conv2d(x, weight, padding=1), mean, scale * scale, scale, shift)
        return tenon.max_pool2d(tenon.silu(tenon.relu(y + shortcut)), kernel_size=2)

    inputs = floats(2, 8, 12, 12), floats(1, 24, 1, 1)
    text = explained(block, *inputs)
    assert steps_in(text)[:2] == ["conv2d+subtract+multiply+add+add+relu+silu", "max_pool2d"]
    assert "prepacked" in text
    assert "channels_last" in text
    assert_same_bits(block, *inputs)
    assert np.from_dlpack(tenon.compile(block)(*inputs)).flags.c_contiguous


def test_spelled_out_attention_never_holds_its_scores():
    def attention(q, k, v, mask):
        scores = tenon.matmul(q, k.permute([0, 1, 3, 2])) * 0.25 + mask
        return tenon.matmul(tenon.softmax(scores), v)

    inputs = [tenon.from_dlpack(floats(2, 3, 700, 16, seed=seed)) for seed in range(3)]
    inputs.append(tenon.from_dlpack(floats(2, 1, 1, 700)))
    text = explained(attention, *inputs)
    assert steps_in(text) == ["matmul+multiply+add+softmax+matmul"]
    assert "KiB of memory" in text.splitlines()[0]
    assert_same_bits(attention, *inputs)


def test_a_spelled_out_layer_norm_is_one_step():
    weight, bias = floats(2, 384)

    def norm(x):
        centered = x - tenon.mean(x, axes=[-1], keepdims=True)
        variance = tenon.mean(tenon.pow(centered, 2), axes=[-1], keepdims=True)
        return centered / tenon.sqrt(variance + 1e-5) * weight + bias

    x = tenon.from_dlpack(floats(3, 211, 384))
    assert len(steps_in(explained(norm, x))) == 1
    assert_same_bits(norm, x)


@pytest.mark.parametrize("count", [1 << 18, 300_007, (1 << 20) + 1025])
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("sum", {}),
        ("mean", {}),
        ("amax", {}),
        ("any", {}),
        ("histogram", {"bins": 9, "min": -2, "max": 3}),
    ],
)
def test_a_chain_feeds_a_whole_reduction(op, attributes, dtype, count):
    def reduced(x, y):
        return getattr(tenon, op)(tenon.add(tenon.multiply(x, y), 0.5), **attributes)

    inputs = floats(2, count).astype(dtype)
    assert any(step.startswith("multiply+add+") for step in steps_in(explained(reduced, *inputs)))
    assert_same_bits(reduced, *inputs)


def test_constants_fold_and_unused_calls_go():
    table = floats(16)

    def function(x):
        tenon.exp(x)
        return tenon.add(x, tenon.cumsum(tenon.sin(table) * tenon.arange(stop=16)))

    assert steps_in(explained(function, floats(16))) == ["add"]
    assert_same_bits(function, floats(16))


def test_it_is_traced_once_for_each_kind_of_arguments():
    traces = []

    @tenon.compile
    def scaled(x, factor):
        traces.append(x.shape)
        return tenon.multiply(x, factor)

    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    for arguments in [(x, 1), (x + 1, 1), (x, 1.0), (x.T, 1), (x, 1), (x[:1], 1)]:
        assert bits_of(scaled(*arguments)) == bits_of(tenon.multiply(*arguments))
    assert traces == [(2, 3), (2, 3), (3, 2), (1, 3)]
    for size in range(100):
        scaled(np.zeros(size), 1)
    scaled(x, 1)
    assert len(traces) == 105


def test_arguments_and_results_may_be_nested():
    @tenon.compile
    def function(pair, *, named):
        return {"sum": pair[0] + pair[1], "rest": [named["x"], pair[0].shape, None]}

    x = floats(3)
    result = function([x, x], named={"x": x})
    assert result["sum"].tolist() == (x + x).tolist()
    assert result["rest"][0].tolist() == x.tolist()
    assert result["rest"][1:] == [(3,), None]
    assert not np.shares_memory(np.from_dlpack(result["rest"][0]), x)


def test_a_compiled_function_may_call_another():
    inner = tenon.compile(lambda x: x * 2)
    assert steps_in(explained(lambda x: inner(x) + 1, floats(9))) == ["multiply+add"]


def test_out_updates_an_argument_in_place():
    def step(p, m):
        before = p * 2
        tenon.subtract(p, m * 0.5, out=p)
        return before + p

    compiled = tenon.compile(step)
    p, q, m = floats(50), floats(50), floats(50, seed=1)
    assert bits_of(compiled(p, m)) == bits_of(step(tenon.from_dlpack(q), tenon.from_dlpack(m)))
    assert p.tolist() == q.tolist() != floats(50).tolist()
    with pytest.raises(ValueError, match="input 0 overlaps input 1"):
        compiled(p, p)
    p.flags.writeable = False
    with pytest.raises(ValueError, match="input 0 is read-only"):
        compiled(p, m)


def test_bad_data_names_the_call_and_leaves_the_graph_usable():
    lookup = tenon.compile(lambda x, i: tenon.relu(tenon.take(x + 1, i)))
    x = floats(4, 3)
    with pytest.raises(ValueError, match=r"call 1: take\w*: .*7"):
        lookup(x, np.array([7]))
    assert lookup(x, np.array([2])).tolist() == np.maximum(x[[2]] + 1, 0).tolist()


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x[0].item() else -x, RuntimeError, "not known until it runs"),
        (
            lambda x: tenon.bincount(tenon.cast(x, dtype="int32")),
            RuntimeError,
            "depends on the data",
        ),
        (lambda x: tenon.relu(x, out=np.empty(3, np.float32)), RuntimeError, "outside the graph"),
        (lambda x: tenon.add(x, floats(4)), ValueError, "broadcast"),
        (lambda x: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, error, message):
    with pytest.raises(error, match=message):
        tenon.compile(function)(floats(3))
    assert tenon.relu(np.float32([-1, 2])).tolist() == [0, 2]


def test_a_symbolic_tensor_is_of_no_use_outside_its_trace():
    leaked = []
    tenon.compile(lambda x: leaked.append(x))(floats(3))
    assert "symbolic" in repr(leaked[0])
    with pytest.raises((ValueError, NotImplementedError), match="symbolic"):
        tenon.relu(leaked[0])
    with pytest.raises(ValueError, match="another graph"):
        tenon.compile(lambda x: x + leaked[0])(floats(3))
    assert not any("symbolic" in device for device in tenon.devices())


def test_a_run_is_traced_step_by_step():
    compiled = tenon.compile(lambda x: tenon.softmax(tenon.exp(x) + 1))
    compiled(floats(4, 5))
    with tenon.trace() as calls:
        compiled(floats(4, 5))
    assert [(call.op, call.backend) for call in calls] == [("exp+add", "cpu"), ("softmax", "cpu")]


def test_threads_share_a_compiled_function():
    weight = floats(64, 64)

    def layers(x):
        return tenon.softmax(tenon.matmul(tenon.gelu(tenon.matmul(x, weight)), weight))

    compiled, wrong = tenon.compile(layers), []

    def work(seed):
        for _ in range(50):
            x = floats(random.choice([7, 90]), 64, seed=seed)
            if bits_of(compiled(x)) != bits_of(layers(x)):
                wrong.append(seed)

    threads = [threading.Thread(target=work, args=[seed]) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


@pytest.mark.parametrize("op", ["max_pool2d", "avg_pool2d"])
def test_autotuning_changes_no_bit(op):
    assert_same_bits(
        lambda x: getattr(tenon, op)(x, kernel_size=3, stride=2),
        floats(2, 8, 40, 40),
        autotune=True,
    )


@pytest.mark.parametrize("shape", [(3, 128), (5, 700), (1, 4_000_003)])
def test_float32_chains_that_stay_in_registers(shape, instruction_set, rng):
    def chain(x, y, column):
        near = tenon.cast(2 - x * x, dtype="bfloat16")
        near = tenon.cast(tenon.cast(near, dtype="float32") / 3, dtype="float16")
        shared = tenon.cast(near, dtype="float32") + column
        rest = tenon.relu(1 / shared - y) * tenon.sqrt(tenon.abs(shared))
        return tenon.clamp(y - tenon.tanh(rest), -1, column) / shared

    shapes = [shape, shape, (shape[0], 1)]
    inputs = [tenon.from_dlpack(random_tensor(rng, each, "float32")) for each in shapes]
    assert bits_of(tenon.compile(chain)(*inputs)) == bits_of(chain(*inputs))


@pytest.mark.parametrize(("rows", "packed"), [(127, 12), (128, 9)])
def test_a_large_model_packs_only_some_of_the_weights_that_meet_many_rows(rows, packed):
    rng = np.random.default_rng(0)
    weights = [rng.standard_normal((1024, 1024), "float32") / 32 for _ in range(12)]
    weights[-1] = weights[-1].T

    def layers(x):
        for weight in weights:
            x = tenon.relu(tenon.matmul(x, weight, exact=True))
        return x

    x = rng.standard_normal((rows, 1024), "float32")
    compiled = tenon.compile(layers, exact=True)
    assert compiled.explain(x).count("prepacked_panels") == packed
    assert bits_of(compiled(x)) == bits_of(layers(x))
