"""Makes a conda-forge environment where no conda is installed: `PREFIX SPEC...`."""

import asyncio
import os
import sys

from rattler import Platform, VirtualPackage, install, solve


async def create(prefix: str, specs: list[str]) -> None:
    platform = Platform(os.environ.get("CONDA_SUBDIR", str(Platform.current())))
    records = await solve(
        ["conda-forge"],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, target_prefix=prefix, platform=platform, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
