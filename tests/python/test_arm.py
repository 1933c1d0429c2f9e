"""The NEON kernels, cross-built and run under qemu. `./tenon arm` runs these alone."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from builds import build, kept_folder
from pinned_results import PINNED, hashes_by
from support import ROOT, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def command():
    libraries, folder = Path(os.environ["TENON_ARM_PREFIX"]), kept_folder("arm")
    # Only DLPack may come from the host's folder of headers, which has another Abseil.
    dlpack = kept_folder("arm-dlpack")
    if not dlpack.exists():
        dlpack.mkdir(parents=True)
        (dlpack / "dlpack").symlink_to(Path(os.environ["TENON_PREFIX"], "include/dlpack"))
    (dlpack / "dlpackConfig.cmake").write_text(
        "add_library(dlpack::dlpack INTERFACE IMPORTED)\n"
        f'target_include_directories(dlpack::dlpack INTERFACE "{dlpack}")\n'
    )
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": shutil.which("aarch64-linux-gnu-g++"),
        "CMAKE_PREFIX_PATH": libraries,
        "CMAKE_EXE_LINKER_FLAGS": f"{libraries}/lib/libstdc++.so.6 -Wl,-rpath,{libraries}/lib",
        "CMAKE_FIND_USE_CMAKE_ENVIRONMENT_PATH": "OFF",
        "CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH": "OFF",
        "CMAKE_MAKE_PROGRAM": Path(os.environ["TENON_PREFIX"], "bin/ninja"),
        "dlpack_DIR": dlpack,
        "TENON_BACKENDS": "reference,cpu",
        "TENON_FETCH_DEPENDENCIES": "OFF",
        "TENON_WITH_DIALECTS": "OFF",
        "TENON_WITH_GRAPHS": "OFF",
    }
    build(ROOT, folder, *[f"-D{name}={value}" for name, value in settings.items()])
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", folder / "bin/tenon"]


@pytest.mark.parametrize("flags", [[], ["--exact"]], ids=["fastest", "exact"])
def test_neon_conforms(command, flags):
    report = run(*command, "conform", "--backend=cpu", "--quick", "--instruction_set=neon", *flags)
    assert " 0 failed;" in report
    assert report.endswith(" 0 untested\n")


def test_neon_has_the_pinned_bits(command, tmp_path):
    def call(op, inputs, attributes):
        files = [tmp_path / f"{i}.npy" for i in range(len(inputs))]
        for file, array in zip(files, inputs, strict=True):
            np.save(file, array)
        words = [f"{name}={str(value).lower()}" for name, value in attributes.items()]
        flags = ["--exact", "--instruction_set=neon", f"--out={tmp_path / 'out.npy'}"]
        run(*command, "run", op, *files, *words, *flags)
        return np.load(tmp_path / "out.npy")

    assert hashes_by(call) == PINNED
