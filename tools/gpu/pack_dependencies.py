"""Packs what check.py builds with, for a machine that has a GPU but no package registry.

./tenon exec python tools/gpu/pack_dependencies.py build/dependencies.tar.xz
"""

import argparse
import os
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
from pathlib import Path

PACKAGES = ("absl", "dlpack", "gflags", "glog", "hwy")
# The packages need a newer C++ runtime than most systems have.
LIBRARIES = (*PACKAGES, "stdc++", "gcc_s")


def copy_libraries(prefix: Path, folder: Path) -> None:
    for name in LIBRARIES:
        for library in (prefix / "lib").glob(f"lib{name}*.so*"):
            copy = Path(shutil.copy(library, folder / "lib", follow_symlinks=False))
            # Some are linker scripts.
            if not copy.is_symlink() and copy.read_bytes().startswith(b"\x7fELF"):
                subprocess.run(["strip", "--strip-unneeded", copy], check=True)


def copy_package(name: str, prefix: Path, folder: Path) -> None:
    shutil.copytree(prefix / "include" / name, folder / "include" / name)
    configs = shutil.copytree(prefix / "lib/cmake" / name, folder / "lib/cmake" / name)
    for config in configs.glob("*.cmake"):
        text = config.read_text()
        config.write_text(text.replace(str(prefix), "${CMAKE_CURRENT_LIST_DIR}/../../.."))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="the .tar.xz file to write")
    archive = parser.parse_args().archive
    if "TENON_PREFIX" not in os.environ:
        parser.error("run this under `./tenon exec`, whose environment is what gets packed")
    prefix = Path(os.environ["TENON_PREFIX"])
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for package in PACKAGES:
            copy_package(package, prefix, folder)
        copy_libraries(prefix, folder)
        shutil.copytree(Path(sysconfig.get_path("purelib"), "nanobind"), folder / "python/nanobind")
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(folder, ".")
    print(f"{archive}: {archive.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
