"""`torch.compile(model, backend="tenon")`."""

import copy
import logging

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import tenon
import tenon.torch
from networks import NETWORKS, Convolutional, Transformer, compiled, made
from support import assert_same


@pytest.fixture(autouse=True)
def fresh():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.mark.parametrize("network", NETWORKS)
@torch.no_grad()
def test_a_network_runs_wholly_on_tenon_at_changing_sizes(network):
    model = made(network)
    ours = compiled(model, exact=True)
    for batch, size in [(2, 10), (3, 12), (5, 9)]:
        (x,) = model.inputs(batch, size)
        got = ours(x)
        torch.testing.assert_close(got, model(x), rtol=1e-4, atol=1e-5)
    assert_same(ours(x[:2].clone()), got[:2])


@pytest.mark.parametrize("norm_first", [False, True])
@torch.no_grad()
def test_torch_nns_fused_layers(norm_first):
    activation = "gelu" if norm_first else "relu"
    layer = nn.TransformerEncoderLayer(
        16, 4, 24, activation=activation, batch_first=True, norm_first=norm_first
    ).eval()
    x = torch.randn(3, 5, 16)
    padding = torch.arange(5) >= torch.tensor([[5], [2], [4]])
    future = torch.ones(5, 5, dtype=torch.bool).triu(1)

    def calls():
        return [
            layer(x),
            layer(x, future, padding),
            layer(x, src_key_padding_mask=padding),
            *layer.self_attn(x, x, x, attn_mask=future, average_attn_weights=norm_first),
        ]

    torch.testing.assert_close(compiled(calls)(), calls(), rtol=1e-4, atol=1e-5)


@torch.no_grad()
def test_bfloat16_and_channels_last():
    model = made(Convolutional).to(torch.bfloat16, memory_format=torch.channels_last)
    x = model.inputs()[0].to(torch.bfloat16, memory_format=torch.channels_last)
    torch.testing.assert_close(compiled(model)(x), model(x), rtol=2e-2, atol=1e-2)
    stem = compiled(model.stem)(x)
    assert stem.stride() == model.stem(x).stride()


@torch.no_grad()
def test_misaligned_weights_and_inputs_as_a_mapped_file_has():
    def misaligned(x):
        memory = bytearray(1) + x.numpy().tobytes()
        return torch.frombuffer(memory, dtype=x.dtype, offset=1).view(x.shape)

    model, x = nn.Linear(20, 30), torch.randn(3, 20)
    expected = compiled(model, exact=True)(x)
    model.weight = nn.Parameter(misaligned(model.weight.detach()))
    assert_same(compiled(model, exact=True)(misaligned(x)), expected)


@torch.no_grad()
def test_changed_weights_are_seen():
    model = nn.Sequential(nn.Linear(20, 30), nn.ReLU(), nn.Linear(30, 4))
    ours, x = compiled(model), torch.randn(3, 20)
    changes = [
        lambda: model[0].weight[7, 3].add_(50),
        lambda: model[2].weight.data.mul_(-2),
        lambda: setattr(model[0].weight, "data", torch.randn(30, 20)),
        lambda: setattr(model[2], "bias", nn.Parameter(torch.randn(4))),
        lambda: model.load_state_dict(
            {name: torch.randn_like(p) for name, p in model.state_dict().items()}
        ),
        *[lambda: model[2].weight.add_(1)] * 3,
    ]
    for change in changes:
        ours(x)
        change()
        torch.testing.assert_close(ours(x), model(x), rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_modules_of_one_class_keep_their_own_weights():
    models, x = [nn.Linear(6, 6) for _ in range(3)], torch.randn(2, 6)
    for model in models * 2:
        torch.testing.assert_close(compiled(model)(x), model(x))


def test_inference_mode():
    with torch.inference_mode():
        model = made(Convolutional)
        inputs = model.inputs()
        torch.testing.assert_close(compiled(model)(*inputs), model(*inputs))


@pytest.mark.parametrize("network", [Convolutional, Transformer])
def test_training_has_pytorchs_gradients(network):
    model = made(network).train()
    twin, inputs = copy.deepcopy(model), model.inputs()
    with tenon.trace() as calls:
        compiled(model, strict=False)(*inputs).square().sum().backward()
    twin(*inputs).square().sum().backward()
    assert sum("matmul" in call.op for call in calls) >= 3
    for ours, theirs in zip(model.parameters(), twin.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(model.state_dict(), twin.state_dict())


def with_ops_that_tenon_lacks(x):
    ordered = (x * 2).relu().sort().values.t()
    return torch.fft.fft(ordered + 1).abs().softmax(0), ordered[1:]


def test_what_tenon_lacks_stays_with_pytorch_and_is_logged_once(caplog):
    x = torch.randn(4, 6)
    with caplog.at_level(logging.WARNING, "tenon.torch"), tenon.trace() as calls:
        for _ in range(2):
            torch.compiler.reset()
            torch.testing.assert_close(
                compiled(with_ops_that_tenon_lacks, strict=False)(x), with_ops_that_tenon_lacks(x)
            )
    assert caplog.text.count("aten.sort") == 1
    assert {"multiply+relu", "softmax"} <= {call.op for call in calls}


def test_strict_lists_what_tenon_lacks():
    with pytest.raises(Exception, match=r"tenon lacks aten\.sort.*aten\._fft"):
        compiled(with_ops_that_tenon_lacks)(torch.randn(4, 6))


@pytest.mark.parametrize(
    ("options", "cause"), [({"exactly": True}, "no option 'exactly'"), ({"device": "moon"}, "moon")]
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(Exception, match=cause):
        compiled(torch.relu, **options)(torch.randn(3))


def test_writes_to_inputs_views_and_random_numbers_are_pytorchs():
    def function(x, y):
        x.add_(1)
        y[1:3] = x[:2] * 2
        return x.t(), (y + torch.rand(4, 4)).exp()[::2] * torch.rand(4)

    results = []
    for run in (function, compiled(function, strict=False)):
        torch.manual_seed(1)
        x, y = torch.randn(2, 4, 4)
        x, y = x.clone(), y.clone()
        results.append((*run(x, y), x, y))
        assert results[-1][0].data_ptr() == x.data_ptr()
    torch.testing.assert_close(*results)


def test_it_has_pytorchs_threads_until_it_is_given_its_own():
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        tenon.set_num_threads(0)
        one = tenon._tenon.GraphInputs([], torch.get_num_threads()).key()
        assert one != tenon._tenon.GraphInputs([], 5).key()
        tenon.set_num_threads(1)
        assert one == tenon._tenon.GraphInputs([], 5).key()
    finally:
        torch.set_num_threads(before)


def many_ops(x, indices):
    """One use of each family of the ATen dialect."""
    images = x.reshape(2, 3, 4, 5)
    return (
        *(
            x.sum(1),
            x.mean(),
            x.amax([0, 2]),
            x.min(),
            x.var(1),
            x.std(),
            *x.max(1),
            x.argmin(),
            x.cumsum(-1),
        ),
        *(
            (x > 0).any(1),
            (x > -9).all(),
            x.softmax(1),
            F.rms_norm(x, [20]),
            F.instance_norm(images),
        ),
        *(
            x.neg().abs().sqrt(),
            x.sign(),
            x.round(),
            x.erf(),
            F.elu(x),
            F.softplus(x),
            F.leaky_relu(x),
            F.mish(x),
        ),
        *(
            x @ x.mT,
            x[0] @ x[1, 0],
            torch.baddbmm(x, x[..., :3], x, beta=2),
            torch.einsum("bij,bkj->ik", x, x),
        ),
        *(
            F.conv1d(x, x[..., :4], padding="same"),
            F.conv_transpose1d(x, x.transpose(0, 1), stride=2, output_padding=1),
        ),
        *(
            x[:, indices],
            x[indices % 2, :, indices],
            x.gather(2, indices.expand(2, 3, 4)),
            x.flip(0, 2),
            x.roll(3, 2),
        ),
        *(
            torch.cat([x, x.half()], 1),
            torch.stack(x.unbind(1)) + 1,
            x.repeat(2, 1, 1),
            x.chunk(3, 2)[2] * 2,
        ),
        *(
            F.pad(images, [1, 2, 0, 1], "reflect"),
            F.pad(x, [2, -1], value=3),
            x.tril(1),
            x.masked_fill(x < 0, 7),
        ),
        *(
            torch.full_like(x, 2) + torch.arange(20),
            x.new_zeros(3),
            x.to(torch.int32),
            F.normalize(x, dim=1),
        ),
        torch.ops.tenon.softmax(x, axis=0),
    )


def test_the_aten_dialect_gives_pytorchs_results():
    inputs = torch.randn(2, 3, 20), torch.tensor([2, 0, 1, 1])
    for place, (got, wanted) in enumerate(
        zip(compiled(many_ops)(*inputs), many_ops(*inputs), strict=True)
    ):
        torch.testing.assert_close(
            got, wanted, rtol=1e-4, atol=1e-4, msg=lambda text, place=place: f"{place}: {text}"
        )
