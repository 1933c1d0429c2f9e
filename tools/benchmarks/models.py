"""Times whole models on tenon in both hosts, exactly, beside PyTorch and ONNX Runtime themselves.

It needs the slow suite's packages, and takes MiniLM from Hugging Face.
"""

import argparse
import io
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import torch
from cases import Call
from huggingface_hub import hf_hub_download
from timing import best_seconds, keep_freed_memory, rewrite_section

import tenon.onnxruntime
import tenon.torch
from networks import from_timm

IMAGE_MODELS = {
    "ResNet-18": "resnet18",
    "MobileNetV2": "mobilenetv2_100",
    "ViT-small": "vit_small_patch16_224",
}
COLUMNS = ["PyTorch", "ONNX Runtime", "tenon in PyTorch", "tenon in ONNX Runtime"]


def sessions(model: bytes | str, inputs: dict[str, Any], threads: int) -> dict[str, Call]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    theirs = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    ours = tenon.onnxruntime.session(model, exact=True, strict=True)
    expected = theirs.run(None, inputs)[0]
    np.testing.assert_allclose(ours.run(None, inputs)[0], expected, atol=2e-4 * abs(expected).max())
    return {
        "ONNX Runtime": partial(theirs.run, None, inputs),
        "tenon in ONNX Runtime": partial(ours.run, None, inputs),
    }


def contenders(threads: int) -> Iterator[tuple[str, dict[str, Call]]]:
    image = torch.randn(1, 3, 224, 224)
    for name, architecture in IMAGE_MODELS.items():
        model, file = from_timm(architecture).eval(), io.BytesIO()
        torch.onnx.export(model, (image,), file, input_names=["x"], opset_version=17, dynamo=False)
        ours = torch.compile(model, backend="tenon", options={"exact": True, "strict": True})
        expected = model(image)
        torch.testing.assert_close(ours(image), expected, rtol=0, atol=2e-4 * expected.abs().max())
        calls: dict[str, Call] = {
            "PyTorch": partial(model, image),
            "tenon in PyTorch": partial(ours, image),
        }
        yield name, calls | sessions(file.getvalue(), {"x": image.numpy()}, threads)
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 128))
    tokens = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    yield "MiniLM", sessions(path, tokens, threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--write", action="store_true", help="rewrite the manual's table")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    keep_freed_memory()
    torch.set_grad_enabled(False)
    torch.set_num_threads(options.threads)
    tenon.set_num_threads(options.threads)
    lines = [f"| model | {' | '.join(COLUMNS)} |", "|---|" + "--:|" * len(COLUMNS)]
    for name, calls in contenders(options.threads):
        best = best_seconds(calls, rounds=12)
        times = [f"{best[column] * 1e3:.3g}" if column in best else "" for column in COLUMNS]
        lines.append(f"| {name} | {' | '.join(times)} |")
    print(*lines, sep="\n")
    if options.write:
        rewrite_section("models", lines)


if __name__ == "__main__":
    main()
