"""Bytes of code that each op adds to the size-first build, over all dtypes."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SIZE_FIRST = [
    "-DCMAKE_BUILD_TYPE=MinSizeRel",
    "-DTENON_BACKENDS=reference",
    "-DTENON_WITH_DIALECTS=OFF",
]
# A build needs one op. This one shares no code with the others but for the element readers.
BASE_OP = "copy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def bytes_with(ops: list[str], build: Path) -> int:
    """Code, constants and data in the shared library: all that is loaded from the file."""
    options = [*SIZE_FIRST, "-DBUILD_SHARED_LIBS=ON", f"-DTENON_OPS={','.join(ops)}"]
    output_of("cmake", "-S", ROOT, "-B", build, "-GNinja", *options)
    output_of("cmake", "--build", build, "--target", "tenon_library")
    text, data = re.findall(r"\d+", output_of("size", build / "libtenon.so").splitlines()[1])[:2]
    return int(text) + int(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="by default, every op")
    parser.add_argument("--build", type=Path, help="a build folder to keep")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        build = arguments.build or Path(temporary)
        print(f"{'every op':<34}{bytes_with([], build):>9}", flush=True)
        ops = arguments.ops
        if not ops:
            output_of("cmake", "--build", build, "--target", "tenon_command")
            ops = re.findall(r"^(\w+)\(", output_of(build / "bin/tenon", "ops"), re.MULTILINE)
        base = bytes_with([BASE_OP], build)
        print(f"{'only ' + BASE_OP:<34}{base:>9}", flush=True)
        for op in ops:
            if op != BASE_OP:
                print(f"{op:<34}{bytes_with([BASE_OP, op], build) - base:>+9}", flush=True)


if __name__ == "__main__":
    main()
