"""Deep learning's ops on arrays of any library, one at a time or compiled together.

Each op in `ops()` is a function here:

    tenon.<op>(*inputs, **attributes, out=None, backend=None, queue=None, exact=False)
"""

import contextlib as _contextlib
import dataclasses as _dataclasses
import importlib as _importlib
import os as _os
import typing as _typing
from collections import abc as _abc

from tenon import _operators, _printing, _tenon, debug
from tenon._compile import compile
from tenon._tenon import (
    Queue,
    Tensor,
    call_as,
    devices,
    explain,
    from_dlpack,
    get_backend_preference,
    get_fallback_policy,
    get_instruction_set,
    get_num_threads,
    infer,
    instruction_sets,
    kernels,
    ops,
    set_backend_preference,
    set_fallback_policy,
    set_instruction_set,
    set_num_threads,
    synchronize,
    vjp,
)

if _typing.TYPE_CHECKING:
    from tenon._ops import *  # noqa: F403

__version__ = "0.1.0"

__all__ = [
    "Queue",
    "Tensor",
    "TraceRecord",
    "call_as",
    "compile",
    "debug",
    "devices",
    "explain",
    "from_dlpack",
    "get_backend_preference",
    "get_fallback_policy",
    "get_instruction_set",
    "get_num_threads",
    "infer",
    "instruction_sets",
    "kernels",
    "load_plugin",
    "ops",
    "set_backend_preference",
    "set_fallback_policy",
    "set_instruction_set",
    "set_num_threads",
    "synchronize",
    "trace",
    "vjp",
]

_operators.define_operators()
Tensor.__repr__ = _printing.describe  # type: ignore[assignment, method-assign]
_tenon.load_plugins_from_environment()


@_dataclasses.dataclass(frozen=True)
class TraceRecord:
    """One call: its op, the kernel's key, and how many arguments were copied to suit it."""

    op: str
    backend: str
    layout: str
    dtype: str
    device: str
    copies: int
    seconds: float
    # The inputs' device, where the call fell back from it to the host.
    fallback_from: str | None = None


@_contextlib.contextmanager
def trace() -> _abc.Iterator[list[TraceRecord]]:
    """Gives a list that gains a record for each successful call, from any thread."""
    calls: list[TraceRecord] = []
    tracer = _tenon.Tracer(calls, TraceRecord)
    try:
        yield calls
    finally:
        tracer.close()


def load_plugin(path: str | bytes | _os.PathLike[str] | _os.PathLike[bytes]) -> None:
    """Adds a plug-in's devices, ops and kernels: all of them, or on failure none."""
    _tenon.load_plugin(path)
    # One of its ops may have taken the name of a built-in one.
    for name in set(ops()).difference(__all__):
        globals().pop(name, None)


def __getattr__(name: str) -> _typing.Any:  # noqa: ANN401
    """Finds ops in the registry on first use, so those declared after import appear too."""
    if name in ("torch", "onnxruntime"):  # Imported on first use, as they import their hosts.
        return _importlib.import_module(f"tenon.{name}")
    if name not in ops():
        raise AttributeError(f"module 'tenon' has no attribute or op {name!r}")
    function = globals()[name] = _tenon.op_function(name)
    return function


def __dir__() -> list[str]:
    return sorted({*__all__, *ops()})
