"""Which of PyTorch's ops run on tenon, and for how long."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterator

import torch

import tenon
from tenon.torch import _aten_binary, _aten_histc, _aten_pooling
from tenon.torch._dispatcher import Installation

_GROUPS = {
    "pooling": _aten_pooling.OVERRIDES,
    "binary_ops": _aten_binary.OVERRIDES,
    "histc": _aten_histc.OVERRIDES,
    "cuda": _aten_pooling.CUDA_OVERRIDES,
}


@dataclasses.dataclass(eq=False)
class _Scope:
    thread: int | None
    groups: frozenset[str] = frozenset()


_lock = threading.RLock()
# The process's own scope, then each open block. The newest decides. Blocks on different threads
# end in any order, so one removes itself and does not restore what it found.
_scopes = [_Scope(thread=None)]
_installed: dict[str, Installation] = {}


def _groups(binary_ops: bool, histc: bool, cuda: bool) -> frozenset[str]:
    if cuda and not (torch.cuda.is_available() and "gpu:0" in tenon.devices()):
        raise RuntimeError("cuda is set, but PyTorch and tenon do not both have a CUDA device")
    chosen = {"pooling": True, "binary_ops": binary_ops, "histc": histc, "cuda": cuda}
    return frozenset(group for group, is_chosen in chosen.items() if is_chosen)


def _apply_newest_scope() -> None:
    wanted = _scopes[-1].groups
    for group in _installed.keys() - wanted:
        _installed.pop(group).remove()
    for group in wanted - _installed.keys():
        _installed[group] = Installation(_GROUPS[group], "CUDA" if group == "cuda" else "CPU")


def _set_own_scope(groups: frozenset[str]) -> None:
    with _lock:
        own = [scope for scope in _scopes if scope.thread in (None, threading.get_ident())]
        own[-1].groups = groups
        _apply_newest_scope()


@contextlib.contextmanager
def enabled(*, binary_ops: bool = False, histc: bool = False, cuda: bool = False) -> Iterator[None]:
    """Runs PyTorch's CPU pooling on tenon's kernels, on every thread, until the block ends.

    `binary_ops` adds the large sums, differences, products and quotients on which tenon is
    quicker, and costs each of the others a few microseconds. `histc` adds `torch.histc`, which
    then bins a value on an edge as NumPy does. `cuda` adds CUDA pooling, whose gradients tenon
    sums in a fixed order, so they are allowed in deterministic mode.
    """
    scope = _Scope(threading.get_ident(), _groups(binary_ops, histc, cuda))
    with _lock:
        _scopes.append(scope)
    try:
        with _lock:
            _apply_newest_scope()
        yield
    finally:
        with _lock:
            _scopes.remove(scope)
            _apply_newest_scope()


def enable(*, binary_ops: bool = False, histc: bool = False, cuda: bool = False) -> None:
    """As `enabled`, but until `disable`. Inside an `enabled` block it lasts to the block's end."""
    _set_own_scope(_groups(binary_ops, histc, cuda))


def disable() -> None:
    """Gives PyTorch its kernels back. Inside an `enabled` block it lasts to the block's end."""
    _set_own_scope(frozenset())


def is_enabled() -> bool:
    """Whether PyTorch's pooling runs on tenon now."""
    return bool(_installed)
