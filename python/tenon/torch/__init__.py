"""PyTorch on tenon's kernels, and tenon's ops in PyTorch.

    torch.compile(model, backend="tenon")(images)

    with tenon.torch.enabled():
        model(images).sum().backward()

Importing this module also defines each of tenon's ops as `torch.ops.tenon.<op>`.
"""

from tenon.torch import _requirement  # noqa: F401
from tenon.torch._custom_ops import register_ops
from tenon.torch._switch import disable, enable, enabled, is_enabled

__all__ = ["disable", "enable", "enabled", "is_enabled", "register_ops"]

register_ops()
