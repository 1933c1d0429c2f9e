"""Runs clang-tidy on the files that changed, or whose headers did, since they last passed."""

import hashlib
import os
import re
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from layers import includes

APART = ("_simd.cc", "instruction_set.cc", "left_out.cc", "main.cc")


def compiler_flags() -> list[str]:
    nanobind = Path(sysconfig.get_path("purelib"), "nanobind")
    folders = [
        Path(os.environ["TENON_PREFIX"], "include"),
        Path(os.environ["TENON_PREFIX"], "include/onnxruntime/core/session"),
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


def units(root: Path, sources: list[str]) -> list[list[str]]:
    """The sources that the build compiles as one: see bazel/unity.bzl."""
    together: dict[Path, list[str]] = {}
    for source in sources:
        folder = Path(source).parent
        builds = [parent / "BUILD.bazel" for parent in (root / source).parents]
        build = next(path for path in builds if path.exists())
        joins = "by_folder(" in build.read_text() and not source.endswith(APART)
        together.setdefault(folder if joins else Path(source), []).append(source)
    return sorted(together.values(), key=len, reverse=True)


def at_own_lines(printed: str, joined: Path, texts: dict[str, str]) -> str:
    """`printed`, with each line of the joined sources named by its own file and number."""
    places = [f"{path}:{n + 1}" for path, text in texts.items() for n in range(text.count("\n"))]
    return re.sub(rf"{re.escape(str(joined))}:(\d+)", lambda m: places[int(m[1]) - 1], printed)


def failures(root: Path, sources: list[str], each_alone: bool) -> list[str]:
    """What clang-tidy printed for each unit that fails.

    Most of its time goes on headers, so it reads a folder's sources as one.
    """
    passed = Path(os.environ["TENON_CACHE"], "clang-tidy")
    passed.mkdir(parents=True, exist_ok=True)
    flags = compiler_flags()  # They hold the environment's name, which changes with any pin.
    settings = (flags, (root / ".clang-tidy").read_text())

    def check(unit: list[str], include: Path) -> str:
        texts: dict[str, str] = {}
        for source in unit:
            read_with_headers(root, source, texts)
        stamp = passed / hashlib.sha256(repr((settings, unit, texts)).encode()).hexdigest()
        if stamp.exists():
            return ""
        options = ["--quiet", "--config-file=.clang-tidy", unit[0]]
        joined = include.parent / f"{stamp.name}.cc"
        if len(unit) > 1:
            joined.write_text("".join(texts[source] for source in unit))
            options[-1:] = ["--checks=-readability-duplicate-include", str(joined)]
        standard = "-std=c99" if unit[0].endswith(".c") else "-std=c++20"
        command = ["clang-tidy", *options, "--", standard, *flags, f"-I{include}"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        if done.returncode == 0:
            stamp.touch()
            return ""
        printed = (done.stdout + done.stderr).replace(f"{include}/tenon/", "")
        return at_own_lines(printed, joined, {source: texts[source] for source in unit})

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        include = Path(folder, "include")
        include.mkdir()
        (include / "tenon").symlink_to(root)
        work = [[source] for source in sources] if each_alone else units(root, sources)
        return [text for text in pool.map(lambda unit: check(unit, include), work) if text]
