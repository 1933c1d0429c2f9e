"""Putting Python kernels in front of ATen's own, and taking them out again."""

import collections
import dataclasses
import warnings
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch._C._dynamo import eval_frame

from tenon.torch._tensors import Value

_Function = TypeVar("_Function", bound=Callable[..., Value])

_CPU = torch.DispatchKeySet(torch.DispatchKey.CPU)
# Any other key means that more must see the call: a mode, a transform, a lazy view, a layout.
_ORDINARY_KEYS = (_CPU.raw_repr(), _CPU.add(torch.DispatchKey.AutogradCPU).raw_repr())


@dataclasses.dataclass(frozen=True)
class Override:
    """How tenon runs one ATen op."""

    name: str
    # Takes the op's arguments. It leaves the call to PyTorch by returning None, or by letting
    # tenon's refusal escape, so that every error that the user sees is PyTorch's.
    attempt: Callable[..., Value]
    # The op is made of other ATen ops, so autograd has to meet `attempt` before it meets those.
    is_composite: bool = False
    # Stands in for PyTorch's kernel where Python cannot call that. It gives None elsewhere.
    fallback: Callable[..., Value] | None = None


def hidden_from_dynamo(function: _Function) -> _Function:
    """Keeps torch.compile from tracing a kernel that runs after a graph break.

    `torch.compiler.disable` would import the compiler, which takes seconds, and slow each call.
    """
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


def _kernel(override: Override, key: str) -> Callable[..., Value]:
    original = torch.library.get_kernel(f"aten::{override.name}", key).call_boxed
    attempt, is_composite, fallback = override.attempt, override.is_composite, override.fallback

    @hidden_from_dynamo
    def kernel(keys: torch.DispatchKeySet, *args: Value, **kwargs: Value) -> Value:
        result = None
        if not is_composite or keys.raw_repr() in _ORDINARY_KEYS:
            try:
                result = attempt(*args, **kwargs)
            except (ValueError, NotImplementedError, MemoryError):
                result = None
        if result is None and fallback is not None:
            result = fallback(*args, **kwargs)
        return original(keys, *args, **kwargs) if result is None else result

    return kernel


# The dispatcher frees a kernel on removal, even while another thread waits inside it for the GIL.
# These handles keep it for several hundred more installations, far longer than that wait.
_recent_kernels: collections.deque[object] = collections.deque(maxlen=1 << 14)


class Installation:
    """Overrides that are in force, for the whole process, until `remove`."""

    def __init__(self, overrides: Iterable[Override], device_key: str = "CPU") -> None:
        self._keys = f"Autograd{device_key}", device_key  # In the order of registration.
        self._libraries = {key: torch.library.Library("aten", "IMPL", key) for key in self._keys}
        self._overrides = list(overrides)
        try:
            self._register()
        except BaseException:
            self.remove()
            raise

    def _register(self) -> None:
        # All the originals are looked up first: a CPU kernel hides a composite one from autograd.
        kernels = [
            (override.name, key, _kernel(override, key))
            for key in self._keys
            for override in self._overrides
            if key == self._keys[1] or override.is_composite
        ]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, key, kernel in kernels:
                self._libraries[key].impl(name, kernel, with_keyset=True)
                _recent_kernels.append(torch.library.get_kernel(f"aten::{name}", key))
        self._forget_routes()

    def remove(self) -> None:
        for key in reversed(self._keys):
            self._libraries[key]._destroy()
        self._forget_routes()

    def _forget_routes(self) -> None:
        """torch.compile's own dispatcher remembers which key had the kernel."""
        for override in self._overrides:
            packet, _, overload = override.name.partition(".")
            getattr(getattr(torch.ops.aten, packet), overload or "default")._dispatch_cache.clear()
