"""A compiled graph's parameters and buffers, which tenon takes for constants until they change."""

import operator
from collections.abc import Sequence

import torch

import tenon
from tenon import _tenon
from tenon.torch._tensors import imported, lent

_version_of = operator.attrgetter("_version")


def _bytes_of(x: torch.Tensor) -> tenon.Tensor:
    span = 1 + sum((size - 1) * step for size, step in zip(x.shape, x.stride(), strict=True))
    first, count = x.storage_offset() * x.itemsize, span * x.itemsize if x.numel() else 0
    view = torch.empty(0, dtype=torch.uint8, device="cpu").set_(x.untyped_storage(), first, [count])
    return tenon.from_dlpack(lent(view))


class Weights:
    """The tensors as they are now. A write through `.data` counts no version, so a few elements of
    each are watched too."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self.constants = [*map(imported, tensors)]
        self._bytes = [*map(_bytes_of, tensors)]
        # A tensor that was made in inference mode counts no versions.
        self._versions_count = not any(x.is_inference() for x in tensors)
        self._addresses = [x.data_ptr() for x in tensors]
        self._stamps = self._stamps_of(tensors)

    def _stamps_of(self, tensors: Sequence[torch.Tensor]) -> list[list[int]]:
        stamps = [[*map(torch.Tensor.data_ptr, tensors)], _tenon.sampled_hashes(self._bytes)]
        if self._versions_count and stamps[0] == self._addresses:
            return [*stamps, [*map(_version_of, tensors)]]
        return [*stamps, [0 if x.is_inference() else x._version for x in tensors]]

    def changed_among(self, tensors: Sequence[torch.Tensor]) -> list[int]:
        """The places at which `tensors` are not these, or have been written since."""
        stamps = self._stamps_of(tensors)
        if stamps == self._stamps:
            return []
        now, then = zip(*stamps, strict=True), zip(*self._stamps, strict=True)
        return [i for i, (a, b) in enumerate(zip(now, then, strict=True)) if a != b]
