"""Running one piece of PyTorch code with and without tenon."""

import dataclasses

import torch

import tenon


@dataclasses.dataclass
class Outcome:
    tensors: list
    error: tuple | None
    ops: list


def outcome(function):
    tensors, error = [], None
    with tenon.trace() as calls:
        try:
            result = function()
            tensors = list(result) if isinstance(result, tuple | list) else [result]
        except (RuntimeError, ValueError, TypeError, IndexError) as raised:
            # A missing kernel's message goes on to list the kernels that there are.
            error = (type(raised), str(raised).partition("\n")[0])
    return Outcome(tensors, error, [call.op for call in calls])


def on_tenon(function, note="", exact=False, **options):
    """Checks that tenon changes no value, dtype, stride or error, and gives the ops that it ran."""
    expected = outcome(function)
    with tenon.torch.enabled(**options):
        got = outcome(function)
    assert expected.ops == []
    assert got.error == expected.error, note
    for ours, theirs in zip(got.tensors, expected.tensors, strict=True):
        assert type(ours) is type(theirs), note
        assert ours.requires_grad == theirs.requires_grad, note
        assert ours.layout != torch.strided or ours.stride() == theirs.stride(), note
        torch.testing.assert_close(
            ours,
            theirs,
            equal_nan=True,
            msg=lambda text: f"{note}: {text}",
            **({"rtol": 0, "atol": 0} if exact else {}),
        )
    return got.ops


def with_gradient(function, x, order=1):
    """The outputs of `function(x)`, then `order` gradients. Their terms are all positive."""
    x = x.detach().requires_grad_()
    results = function(x)
    results = list(results) if isinstance(results, tuple) else [results]
    y = results[0]
    weights = (torch.arange(y.numel()) % 7 + 1).to(y.dtype).view(y.shape).requires_grad_(order > 1)
    # Handing `weights` to autograd as the output's gradient would import SymPy.
    results += torch.autograd.grad((y * weights).sum(), x, create_graph=order > 1)
    if order > 1:
        results += torch.autograd.grad(results[-1].square().sum(), weights)
    return results
