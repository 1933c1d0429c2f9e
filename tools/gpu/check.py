"""Builds tenon, and checks and times the gpu backend on this machine's GPU. It needs no network.

    python3 tools/gpu/check.py --dependencies build/dependencies.tar.xz

Every step is tried, writes its own log, and is stopped at the time limit. The exit status is 0 only
if all of them pass.
"""

import argparse
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

HERE = Path(__file__).resolve().parent
STEPS = ("build", "conform", "memcheck", "racecheck", "interop", "benchmark")
CORES = len(os.sched_getaffinity(0))
# Each process holds a CUDA context, of about half a gigabyte.
MOST_PROCESSES = 8

Command = Sequence[str | Path]


class StepError(Exception):
    """Why a step failed."""


class Step:
    """One step's commands, which share a log and a deadline."""

    def __init__(self, options: argparse.Namespace, log: TextIO) -> None:
        self.log = log
        self.deadline = time.monotonic() + options.time_limit
        self.folder: Path = options.build.resolve()
        self.given: Path | None = options.dependencies
        self.dependencies = self.folder / "dependencies"
        if self.given is not None and self.given.is_dir():
            self.dependencies = self.given.resolve()
        self.environment = dict(os.environ)
        # The libraries' C++ runtime must be found before Python loads an older one.
        self.prepend("LD_LIBRARY_PATH", self.dependencies / "lib")
        self.prepend("CMAKE_PREFIX_PATH", self.dependencies)
        self.prepend("PYTHONPATH", self.dependencies / "python")
        self.prepend("PYTHONPATH", self.folder / "package")

    def prepend(self, variable: str, path: Path) -> None:
        rest = self.environment.get(variable)
        self.environment[variable] = f"{path}:{rest}" if rest else str(path)

    def run(self, *commands: Command) -> None:
        """Runs the commands side by side."""
        processes = []
        try:
            for command in commands:
                print("$", *command, file=self.log, flush=True)
                processes.append(
                    subprocess.Popen(
                        command,
                        env=self.environment,
                        stdin=subprocess.DEVNULL,
                        stdout=self.log,
                        stderr=self.log,
                        start_new_session=True,
                    )
                )
            codes = [process.wait(self.deadline - time.monotonic()) for process in processes]
        except subprocess.TimeoutExpired:
            raise StepError("it ran past the time limit") from None
        finally:
            for process in processes:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        if any(codes):
            raise StepError(f"{Path(commands[0][0]).name} failed")

    def ask(self, question: str) -> list[str]:
        command = [str(self.folder / "bin/tenon"), question]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise StepError(done.stderr.strip())
        return done.stdout.splitlines()

    def require_gpu(self) -> None:
        if "gpu:0" not in self.ask("devices"):
            raise StepError("tenon finds no GPU; see whether nvidia-smi does")

    def gpu_ops(self) -> list[str]:
        return sorted({line.split()[0] for line in self.ask("kernels") if "gpu" in line.split()})

    def run_kit(self, ops: list[str], tool: Command = (), flags: Command = ()) -> None:
        self.require_gpu()
        count = min(CORES, MOST_PROCESSES, len(ops))
        kit = [*tool, self.folder / "bin/tenon", "conform", "--backend=gpu", *flags]
        self.run(*([*kit, *ops[i::count]] for i in range(count)))

    def run_sanitizer(self, ops: list[str], *flags: str) -> None:
        self.run_kit(ops, ["compute-sanitizer", "--error-exitcode=1", *flags], ["--quick"])

    def run_script(self, name: str) -> None:
        self.require_gpu()
        if importlib.util.find_spec("torch") is None:
            raise StepError(f"{sys.executable} has no PyTorch")
        self.run([sys.executable, HERE / name])

    def build(self) -> None:
        if self.given is not None and not self.given.is_dir():
            self.dependencies.mkdir(parents=True, exist_ok=True)
            self.run(["tar", "--extract", "--file", self.given, "--directory", self.dependencies])
        has_torch = importlib.util.find_spec("torch") is not None
        settings = [f"-DTENON_BUILD_PYTHON={has_torch}", f"-DPython_EXECUTABLE={sys.executable}"]
        # CMake refuses to export a library whose dependencies lie inside its own tree.
        settings.append("-DTENON_INSTALL=OFF")
        self.run(["cmake", "-S", HERE.parents[1], "-B", self.folder, *settings])
        self.run(["cmake", "--build", self.folder, "--parallel", str(CORES)])
        package = self.folder / "package/tenon"
        shutil.copytree(HERE.parents[1] / "python/tenon", package, dirs_exist_ok=True)
        for module in self.folder.glob("_tenon*.so"):
            shutil.copy(module, package)
        if not self.gpu_ops():
            raise StepError("the gpu backend was left out; put nvcc 12 or later on PATH")

    def conform(self) -> None:
        self.run_kit(self.gpu_ops())

    def memcheck(self) -> None:
        self.run_sanitizer(self.gpu_ops(), "--tool=memcheck", "--track-stream-ordered-races=all")

    def racecheck(self) -> None:
        # It watches shared memory, which no other kernel uses.
        ops = ["histogram", "histogram_by_edges", "bincount", "max_pool2d_backward"]
        self.run_sanitizer(ops, "--tool=racecheck")

    def interop(self) -> None:
        self.run_script("interop.py")

    def benchmark(self) -> None:
        self.run_script("benchmark.py")


def passes(name: str, options: argparse.Namespace) -> bool:
    path = options.logs / f"{name}.log"
    began = time.monotonic()
    problem = ""
    with path.open("w") as log:
        try:
            getattr(Step(options, log), name)()
        except (StepError, OSError) as error:
            problem = f"FAILED: {error}"
    if problem or name == "benchmark":
        print(*path.read_text(errors="replace").splitlines()[-(30 if problem else 200) :], sep="\n")
    print(f"{name}: {problem or 'passed'} ({time.monotonic() - began:.0f} s, {path})", flush=True)
    return not problem


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("steps", nargs="*", help=f"by default all: {' '.join(STEPS)}")
    parser.add_argument(
        "--dependencies", type=Path, help="from pack_dependencies.py, or a folder like its contents"
    )
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build/gpu")
    parser.add_argument("--logs", type=Path, help="by default logs/ in the build folder")
    parser.add_argument("--time-limit", type=float, default=570, help="seconds, for each step")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"there is no step {min(unknown)}; the steps are {', '.join(STEPS)}")
    options.logs = options.logs or options.build / "logs"
    options.logs.mkdir(parents=True, exist_ok=True)
    steps = [name for name in STEPS if name in (options.steps or STEPS)]
    if "build" in steps and not passes(steps.pop(0), options):
        return 1
    results = [passes(name, options) for name in steps]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
