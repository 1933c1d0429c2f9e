"""How the ops that the ATen dialect lacks are spelled in those that it has."""

import functools
import math
from collections.abc import Callable

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.nn import functional

from tenon.torch import _lowering
from tenon.torch._tensors import Value

# PyTorch's core set keeps these whole, but can also spell them in ops that tenon has.
_MORE_DECOMPOSED = (
    "_native_batch_norm_legit", "_native_batch_norm_legit_functional", "native_batch_norm_backward",
    "native_layer_norm_backward", "native_group_norm_backward", "_log_softmax_backward_data",
    "upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d", "upsample_linear1d",
    "upsample_bilinear2d", "upsample_trilinear3d", "upsample_bicubic2d", "linalg_vector_norm",
    "log2", "log10", "exp2", "erfc", "prelu",
)  # fmt: skip

_KEY_PADDING_MASK = 1


# In inference `torch.nn` calls these two fused ops, for which PyTorch has no decomposition.
def _multi_head_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    embed_dim: int,
    num_head: int,
    qkv_weight: torch.Tensor,
    qkv_bias: torch.Tensor,
    proj_weight: torch.Tensor,
    proj_bias: torch.Tensor,
    mask: torch.Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    parts = zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3), strict=True)
    query, key, value = (
        functional.linear(*part).unflatten(-1, (num_head, -1)).transpose(1, 2) for part in parts
    )
    scores = query @ key.mT * (embed_dim // num_head) ** -0.5
    if mask is not None:
        is_padding = mask_type == _KEY_PADDING_MASK and mask.dim() == 2
        scores = scores.masked_fill((mask[:, None, None] if is_padding else mask) != 0, -math.inf)
    weights = scores.softmax(-1)
    out = functional.linear((weights @ value).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    if not need_weights:
        return out, out.new_empty(0)
    return out, weights.mean(1) if average_attn_weights else weights


def _encoder_layer(
    x: torch.Tensor,
    embed_dim: int,
    num_heads: int,
    qkv_weight: torch.Tensor,
    qkv_bias: torch.Tensor,
    proj_weight: torch.Tensor,
    proj_bias: torch.Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: torch.Tensor,
    norm_bias_1: torch.Tensor,
    norm_weight_2: torch.Tensor,
    norm_bias_2: torch.Tensor,
    ffn_weight_1: torch.Tensor,
    ffn_bias_1: torch.Tensor,
    ffn_weight_2: torch.Tensor,
    ffn_bias_2: torch.Tensor,
    mask: torch.Tensor | None = None,
    mask_type: int | None = None,
) -> torch.Tensor:
    def attend(y: torch.Tensor) -> torch.Tensor:
        weights = qkv_weight, qkv_bias, proj_weight, proj_bias
        return _multi_head_attention(
            y, y, y, embed_dim, num_heads, *weights, mask, need_weights=False, mask_type=mask_type
        )[0]

    def feed_forward(y: torch.Tensor) -> torch.Tensor:
        activation = functional.gelu if use_gelu else functional.relu
        hidden = activation(functional.linear(y, ffn_weight_1, ffn_bias_1))
        return functional.linear(hidden, ffn_weight_2, ffn_bias_2)

    for block, weight, bias in [
        (attend, norm_weight_1, norm_bias_1),
        (feed_forward, norm_weight_2, norm_bias_2),
    ]:
        if norm_first:
            x = x + block(functional.layer_norm(x, (embed_dim,), weight, bias, eps))
        else:
            x = functional.layer_norm(x + block(x), (embed_dim,), weight, bias, eps)
    return x


@functools.cache
def decompositions() -> dict[object, Callable[..., Value]]:
    aten = torch.ops.aten
    table = dict(core_aten_decompositions())
    table |= get_decompositions([getattr(aten, name) for name in _MORE_DECOMPOSED])
    table[aten._native_multi_head_attention.default] = _multi_head_attention
    table[aten._transformer_encoder_layer_fwd.default] = _encoder_layer
    return {op: function for op, function in table.items() if not _lowering.is_mapped(op)}
