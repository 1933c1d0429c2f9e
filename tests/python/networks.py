"""Small networks of the usual kinds, and what the tests of hosts and devices do with them."""

import io
import warnings

import torch
import torch.nn.functional as F
from torch import nn


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1, bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU(),
            nn.MaxPool2d(3, 2, 1),
        )
        self.branch = nn.Sequential(
            nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(), nn.Conv2d(8, 8, 1), nn.Hardswish()
        )
        self.head = nn.Linear(8, 5)
        nn.init.uniform_(self.stem[1].running_var, 0.5, 2)

    def forward(self, x):
        x = self.stem(x)
        return self.head(F.adaptive_avg_pool2d(x + self.branch(x), 1).flatten(1))

    @staticmethod
    def inputs(batch=2, size=10):
        return [torch.randn(batch, 3, size, size)]


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(50, 16), nn.LayerNorm(16)
        self.heads = nn.Linear(16, 48)
        self.mlp = nn.Sequential(nn.Linear(16, 24), nn.GELU(), nn.Linear(24, 16))

    def forward(self, ids):
        batch, length = ids.shape
        x = self.embedding(ids) + torch.arange(length).float().sin()[:, None].to(
            self.heads.weight.dtype
        )
        q, k, v = (
            self.heads(self.norm(x)).view(batch, length, 3, 2, 8).permute(2, 0, 3, 1, 4).unbind(0)
        )
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).reshape(
            x.shape
        )
        return self.mlp(x).log_softmax(-1)

    @staticmethod
    def inputs(batch=2, size=10):
        return [torch.randint(50, (batch, size))]


class Decoder(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.ConvTranspose2d(3, 8, 4, 2, 1),
            nn.GroupNorm(2, 8),
            nn.SiLU(),
            nn.Upsample(scale_factor=2),
            nn.PixelShuffle(2),
            nn.Upsample(size=(9, 11), mode="bilinear"),
        )

    inputs = staticmethod(Convolutional.inputs)


NETWORKS = [Convolutional, Transformer, Decoder]


def made(network):
    torch.manual_seed(0)
    return network().eval()


def exported(model, opset=17):
    """With its batch and its length left open."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        axes = {"x": {0: "batch", 1: "length"} if isinstance(model, Transformer) else {0: "batch"}}
        torch.onnx.export(
            model,
            tuple(model.inputs()),
            file,
            input_names=["x"],
            dynamic_axes=axes,
            opset_version=opset,
            dynamo=False,
        )
    return file.getvalue()


def compiled(model, **options):
    return torch.compile(model, backend="tenon", options={"strict": True} | options)
