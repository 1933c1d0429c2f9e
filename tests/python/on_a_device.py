"""on_a_device.py PLUGIN DEVICE CHECK...: names each check that gives the CPU's bits."""

import io
import runpy
import sys

import numpy as np
import torch

import tenon
import tenon.onnxruntime
from networks import Convolutional, Transformer, compiled, exported, made
from pinned_results import PINNED, hashes_on
from random_graphs import RandomGraph
from support import ROOT, assert_same


def graphs(device):
    for seed in range(40):
        RandomGraph(seed, largest=3000, exact=True).check(device)
    chain = tenon.compile(lambda x: tenon.relu(x * 2 + 1))
    with tenon.trace() as calls:
        assert chain(tenon.arange(stop=3.0).to(device)).tolist() == [1, 3, 5]
    assert calls[-1].op == "multiply+add+relu"


def pinned(device):
    assert hashes_on(device) == PINNED


def in_onnxruntime(model, inputs, device):
    ours, cpus = (
        tenon.onnxruntime.session(model, exact=True, strict=True, device=each).run(None, inputs)[0]
        for each in (device, "cpu")
    )
    assert_same(ours, cpus)


@torch.no_grad()
def in_pytorch(model, x, device):
    with tenon.trace() as calls:
        ours = compiled(model, exact=True, device=device)(x)
    assert any(call.device.startswith(device) and call.op == "matmul" for call in calls)
    assert_same(ours, compiled(model, exact=True)(x))


def hosts(device):
    for model in map(made, [Convolutional, Transformer]):
        (x,) = model.inputs()
        in_pytorch(model, x, device)
        in_onnxruntime(exported(model), {"x": x.numpy()}, device)


def models(device):
    from huggingface_hub import hf_hub_download

    resnet, image = (
        runpy.run_path(ROOT / "tools/benchmarks/networks.py")["resnet18"]().eval(),
        torch.randn(1, 3, 224, 224),
    )
    in_pytorch(resnet, image, device)
    file = io.BytesIO()
    torch.onnx.export(resnet, (image,), file, input_names=["x"], dynamo=False)
    in_onnxruntime(file.getvalue(), {"x": image.numpy()}, device)
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 128))
    tokens = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    in_onnxruntime(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), tokens, device)


if __name__ == "__main__":
    plugin, device, *checks = sys.argv[1:]
    tenon.load_plugin(plugin)
    for check in checks:
        globals()[check](device)
        print(check)
