"""Runs clang-tidy on the files that changed, or whose headers did, since they last passed."""

import hashlib
import os
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from layers import includes


def compiler_flags() -> list[str]:
    nanobind = Path(sysconfig.get_path("purelib"), "nanobind")
    folders = [
        Path(os.environ["TENON_PREFIX"], "include"),
        sysconfig.get_path("include"),
        nanobind / "include",
        "tests/gpu/emulator/include",  # It stands in for CUDA's headers, which may be absent.
    ]
    return [
        *("-Wall", "-Wextra", "-fopenmp", "-DNDEBUG"),
        *("-DGLOG_USE_GLOG_EXPORT", "-DGLOG_USE_GFLAGS", "-DHWY_COMPILE_ONLY_STATIC"),
        *(f"-isystem{folder}" for folder in folders),
    ]


def read_with_headers(root: Path, path: str, texts: dict[str, str]) -> dict[str, str]:
    if path not in texts:
        texts[path] = (root / path).read_text()
        for included in includes(texts[path]):
            if included.startswith("tenon/"):
                read_with_headers(root, included.removeprefix("tenon/"), texts)
            elif (neighbour := Path(path).parent / included) and (root / neighbour).is_file():
                read_with_headers(root, os.path.normpath(neighbour), texts)
    return texts


def failures(root: Path, sources: list[str]) -> list[str]:
    """What clang-tidy printed for each source that fails."""
    passed = Path(os.environ["TENON_CACHE"], "clang-tidy")
    passed.mkdir(parents=True, exist_ok=True)
    flags = compiler_flags()  # They hold the environment's name, which changes with any pin.
    settings = (flags, (root / ".clang-tidy").read_text())

    def check(source: str, include: Path) -> str:
        inputs = repr((settings, read_with_headers(root, source, {})))
        stamp = passed / hashlib.sha256(inputs.encode()).hexdigest()
        if stamp.exists():
            return ""
        standard = "-std=c99" if source.endswith(".c") else "-std=c++20"
        command = ["clang-tidy", "--quiet", source, "--", standard, *flags, f"-I{include}"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        if done.returncode != 0:
            return (done.stdout + done.stderr).replace(f"{include}/tenon/", "")
        stamp.touch()
        return ""

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        include = Path(folder, "include")
        include.mkdir()
        (include / "tenon").symlink_to(root)
        return [text for text in pool.map(lambda source: check(source, include), sources) if text]
