"""Real networks that nobody here wrote. They need timm and torchvision."""

import contextlib
import importlib.metadata

import torch


def _let_torchvision_load() -> None:
    """PyPI's torchvision links CUDA, so beside a CPU PyTorch its extension does not load.

    Its models do without the extension, but the import fails unless two of the ops are declared.
    """
    for file in importlib.metadata.files("torchvision") or []:
        if file.match("torchvision/_C*.so"):
            with contextlib.suppress(OSError):
                torch.ops.load_library(str(file.locate()))
    for op in ("nms", "qnms"):
        if not hasattr(torch.ops.torchvision, op):
            schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            torch.library.define(f"torchvision::{op}", schema)


def from_timm(name: str, pretrained: bool = False) -> torch.nn.Module:
    _let_torchvision_load()
    import timm

    return timm.create_model(name, pretrained=pretrained)


def resnet18() -> torch.nn.Module:
    """With its trained weights, from Hugging Face."""
    return from_timm("hf-hub:timm/resnet18.a1_in1k", pretrained=True)


def googlenet() -> torch.nn.Module:
    """With random weights."""
    _let_torchvision_load()
    import torchvision

    return torchvision.models.googlenet(aux_logits=False, init_weights=False)
