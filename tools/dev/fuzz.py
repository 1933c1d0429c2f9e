"""Builds tests/fuzz with libFuzzer, ASan and UBSan, and runs each target for a while."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "tests/fuzz/corpus"


def build(compiler: str, folder: Path) -> Path:
    flags = [
        *("-O1", "-DNDEBUG", "-DNDEBUG_SANITIZER", "-fno-sanitize-recover=all"),
        "-fsanitize=fuzzer-no-link,address,undefined",
        # Abseil's prebuilt code has neither of these two.
        "-fno-sanitize=vptr,function",
    ]
    options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={' '.join(flags)}"]
    subprocess.run(["cmake", "-S", CORPUS.parent, "-B", folder, "-GNinja", *options], check=True)
    subprocess.run(["cmake", "--build", folder, f"-j{os.cpu_count()}"], check=True)
    return folder / "fuzzer"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("seconds", nargs="?", type=int, default=180, help="for each target")
    arguments = parser.parse_args()
    folder = Path(os.environ["TENON_PRODUCTS"], "fuzz")
    fuzzer = build(arguments.compiler, folder)
    failed = []
    for seeds in sorted(CORPUS.iterdir()):
        grown = folder / "corpus" / seeds.name
        grown.mkdir(parents=True, exist_ok=True)
        limits = [f"-max_total_time={arguments.seconds}", "-timeout=10", "-max_len=1024"]
        command = [
            fuzzer,
            *limits,
            f"-artifact_prefix={grown}-",
            "-verbosity=0",
            "-print_final_stats=1",
        ]
        print(f"fuzzing {seeds.name}", flush=True)
        # LLVM's OpenMP leaks while it maps some processors, and the fuzzer would report that.
        environment = {**os.environ, "TENON_FUZZ_TARGET": seeds.name, "KMP_TOPOLOGY_METHOD": "flat"}
        if subprocess.run([*map(str, command), grown, seeds], env=environment).returncode != 0:
            failed.append(seeds.name)
    if failed:
        print(f"{', '.join(failed)} failed: mend the fault, and keep its input under {CORPUS}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
