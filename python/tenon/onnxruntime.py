"""ONNX models on tenon, inside ONNX Runtime.

outputs = tenon.onnxruntime.session("model.onnx").run(None, inputs)
"""

import ctypes as _ctypes
import os as _os
import pathlib as _pathlib
import threading as _threading
import typing as _typing

from tenon import _tenon

__all__ = ["PROVIDER", "library_path", "session"]

PROVIDER = "TenonExecutionProvider"

_lock = _threading.Lock()
_loaded: list[_ctypes.CDLL] = []


def library_path() -> str:
    """The plug-in execution provider's library, for `RegisterExecutionProviderLibrary`.

    In this process it runs on the tenon that Python has, with its plug-ins and settings.
    """
    path = _pathlib.Path(_tenon.__file__).with_name("libtenon_onnxruntime.so")
    if not path.exists():
        raise ImportError(
            "this tenon was built without ONNX Runtime's headers, so it has no provider"
        )
    with _lock:
        if not _loaded:
            _loaded.append(_ctypes.CDLL(str(path)))
            _loaded[0].TenonOnnxRuntimeUse(_ctypes.c_void_p(_tenon.c_interface_address()))
    return str(path)


def session(
    model: str | bytes | _os.PathLike[str],
    sess_options: _typing.Any = None,  # noqa: ANN401
    *,
    exact: bool = False,
    strict: bool = False,
    device: str = "cpu",
    autotune: bool = False,
) -> _typing.Any:  # noqa: ANN401
    """An `onnxruntime.InferenceSession` for a model's path or bytes, on tenon's provider.

    What tenon lacks stays with ONNX Runtime, or with `strict` is an error that lists those ops.
    `device` is any tenon device. `sess_options` gains the provider, so it serves one session.
    """
    import onnxruntime as ort

    _tenon.synchronize(device)  # Refuses a device that does not exist.
    path = library_path()
    with _lock:
        if not any(each.ep_name == PROVIDER for each in ort.get_ep_devices()):
            ort.register_execution_provider_library(PROVIDER, path)
    options = sess_options or ort.SessionOptions()
    if exact:
        # Its rewrites change bits, and it would fold constants with kernels of its own.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    flags = {"exact": exact, "strict": strict, "autotune": autotune}
    settings = {name: str(int(bool(value))) for name, value in flags.items()}
    settings |= {"device": device, "num_threads": str(options.intra_op_num_threads)}
    options.add_provider_for_devices(
        [each for each in ort.get_ep_devices() if each.ep_name == PROVIDER][:1], settings
    )
    # Otherwise an error would send the whole model to the CPU provider.
    return ort.InferenceSession(model, options, enable_fallback=False)
