"""Makes a staged package self-contained: bundle.py PACKAGE_FOLDER.

Each library that its binaries need is stripped into the package under a new file name, and each
symbol that those libraries define gets a new name. With the old names, a glog, gflags, oneDNN or
libstdc++ that the process has loaded already would be bound in their place.
"""

import fnmatch
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# A process has just one of each.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s))\.so")
# It keeps its names, so that tenon and its host share one pool of threads.
OPENMP = re.compile(r"lib(gomp|omp)\.so")
LINKER_SYMBOLS = {"_init", "_fini", "_end", "_edata", "__bss_start"}
# Demanglers show it as "[clone .tenon]", so stack traces stay readable.
SUFFIX = ".tenon"
NOTICE = Path(__file__).parent / "licenses/NOTICE.md"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(binary: Path) -> dict[str, Path]:
    listing = output_of("ldd", binary)
    if missing := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"bundle.py: {binary.name} needs {', '.join(missing)}, which cannot be found")
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not SYSTEM.match(Path(name).name)}


def defined_in(library: Path) -> set[str]:
    rows = (line.split() for line in output_of("nm", "-D", "--defined-only", library).splitlines())
    # Type A marks the name of a symbol version.
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"} - LINKER_SYMBOLS


def without_licence(folder: Path) -> list[str]:
    """The libraries in `folder` that the notice does not list."""
    listed = re.findall(r"`(lib\S+\*)`", NOTICE.read_text())
    names = sorted(file.name for file in folder.iterdir())
    return [name for name in names if not any(fnmatch.fnmatch(name, each) for each in listed)]


def bundle(package: Path) -> None:
    binaries = [*package.glob("*.so"), *package.glob("bin/tenon")]
    libraries = {name: path for binary in binaries for name, path in needed_by(binary).items()}
    renamed = {
        name: name.replace("lib", "libtenon_", 1) for name in libraries if not OPENMP.match(name)
    }
    folder = package / "lib"
    folder.mkdir()
    # Before patchelf, whose output strip can damage.
    output_of("strip", "--strip-unneeded", *binaries)
    for name, path in libraries.items():
        output_of("strip", "--strip-unneeded", path, "-o", folder / renamed.get(name, name))
    for name in without_licence(folder):
        print(f"bundle.py: warning: the wheel has no licence text for {name}", file=sys.stderr)
    for name in renamed.values():
        output_of("patchelf", "--set-soname", name, folder / name)

    symbols = set().union(*(defined_in(libraries[name]) for name in renamed))
    replacements = [word for names in renamed.items() for word in ("--replace-needed", *names)]
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{symbol} {symbol}{SUFFIX}\n" for symbol in sorted(symbols))
        table.flush()
        for file in [*binaries, *(folder / name for name in renamed.values())]:
            to_folder = "lib" if file.parent == package else "../lib"
            output_of("patchelf", "--rename-dynamic-symbols", table.name, file)
            output_of("patchelf", *replacements, file)
            output_of("patchelf", "--set-rpath", f"$ORIGIN/{to_folder}", file)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
