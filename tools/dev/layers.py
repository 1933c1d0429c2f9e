"""The include direction: a folder includes only from the layers above it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

LAYERS = ["core", "infermeta", "elementwise", "ops", "kernels/functors"]

# What a plug-in may include of tenon's: the headers that need no library.
SDK = re.compile(
    r"plugin/(c_api|define_op|sdk|sdk/.*)\.h|core/(half|host_device)\.h"
    r"|infermeta/pool_window\.h|kernels/functors/(pooling_ops|summation|walks)\.h"
    r"|elementwise/(\w+|internal/(formulas|function|scalar_domain|\w+-inl))\.h"
)

# Headers of other projects that only some folders may include.
VENDORS = {
    "hwy/": ("kernels/cpu", "tests"),
    "oneapi/": ("kernels/onednn",),
    "dnnl": ("kernels/onednn",),
    "cuda": ("kernels/gpu", "kernels/functors", "tests"),
    "CL/": ("backends", "tests"),
    "nanobind/": ("python",),
    "onnxruntime": ("hosts", "examples"),
    # It would redefine glog's macros, and its flags are not gflags'.
    "absl/log/": (),
    "absl/flags/": (),
}

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def includes(text: str) -> list[str]:
    return INCLUDE.findall(text)


def folder_of(path: str) -> str:
    parts = PurePosixPath(path).parts
    return "/".join(parts[:2]) if parts[0] == "kernels" else parts[0]


def is_allowed(path: str, included: str) -> bool:
    source = folder_of(path)
    if ".." in PurePosixPath(included).parts or folder_of(included) in LAYERS:
        return False  # It must be spelled tenon/...
    if not included.startswith("tenon/"):
        homes = (folders for prefix, folders in VENDORS.items() if included.startswith(prefix))
        return all(source in folders for folders in homes)
    target = folder_of(included.removeprefix("tenon/"))
    if source == target == "hosts":
        return True
    if SDK.fullmatch(path) or path.startswith(("backends/", "examples/plugins/", "hosts/")):
        return SDK.fullmatch(included.removeprefix("tenon/")) is not None
    if source == "elementwise" and included == "tenon/plugin/c_api.h":
        return True  # It includes nothing, and holds the one form of a definition.
    if source in LAYERS:
        return target in LAYERS[: LAYERS.index(source) + 1]
    if source.startswith("kernels/") or source == "plugin":
        return target in (*LAYERS, source)
    if source == "graph":
        return target in (*LAYERS, source, "plugin", "kernels/cpu")
    if source == "examples" and "/internal/" in included:
        return False
    is_public = (
        target.startswith("kernels/")
        or re.match(r"tenon/tools/(conformance|debug|npy)/", included) is not None
    )
    return (
        target in (*LAYERS, source, "graph", "plugin", "tenon.h") or is_public or source == "tests"
    )


def violations(root: Path, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        for included in includes((root / path).read_text()):
            if not is_allowed(path, included):
                yield f"{path} must not include {included}"
