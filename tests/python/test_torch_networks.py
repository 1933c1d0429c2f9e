"""Unchanged networks on tenon."""

import collections
import copy
import runpy

import pytest
import torch

import tenon
from support import ROOT

pytestmark = pytest.mark.slow

NETWORKS = runpy.run_path(str(ROOT / "tools/benchmarks/networks.py"))


def logits_and_gradients(model, images):
    model, images = copy.deepcopy(model), images.clone().requires_grad_()
    torch.manual_seed(0)  # For dropout.
    logits = model(images)
    torch.nn.functional.cross_entropy(logits, torch.tensor([3, 7])).backward()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    return {"logits": logits.detach(), "images": images.grad, **gradients}


def assert_same_to_rounding(got, expected, name):
    """An element is a sum of terms that cancel, so its error scales with the largest."""
    bound = {torch.float32: 1e-5, torch.float64: 1e-12}[expected.dtype] * expected.abs().max()
    assert bound > 0, name
    assert got.stride() == expected.stride(), name
    torch.testing.assert_close(
        got, expected, rtol=0, atol=bound, msg=lambda text: f"{name}: {text}"
    )


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    ("network", "max_pools", "dtype"),
    # With random weights, GoogLeNet's first gradients are too ill-conditioned for float32.
    [("resnet18", 1, torch.float32), ("googlenet", 13, torch.float64)],
)
def test_logits_and_gradients_are_pytorchs(network, max_pools, dtype, memory_format):
    torch.manual_seed(0)
    model = NETWORKS[network]().to(dtype, memory_format=memory_format)
    images = torch.randn(2, 3, 224, 224).to(dtype, memory_format=memory_format)

    expected = logits_and_gradients(model.train(), images)
    with tenon.torch.enabled(), tenon.trace() as calls:
        got = logits_and_gradients(model, images)
    for name in expected:
        assert_same_to_rounding(got[name], expected[name], name)
    assert {call.backend for call in calls} == {"cpu"}
    assert collections.Counter(call.op for call in calls) == {
        "max_pool2d_with_indices": max_pools,
        "max_pool2d_backward": max_pools,
        "adaptive_avg_pool2d": 1,
        "adaptive_avg_pool2d_backward": 1,
    }

    with torch.inference_mode():
        logits = model.eval()(images)
        with tenon.torch.enabled(binary_ops=True), tenon.trace() as calls:
            assert_same_to_rounding(model(images), logits, "logits")
    pools = collections.Counter(call.op for call in calls if call.op != "add")
    assert pools == {"max_pool2d": max_pools, "adaptive_avg_pool2d": 1}
