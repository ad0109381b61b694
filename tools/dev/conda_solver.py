"""Solves and installs one environment: conda_solver.py RATTLER_FOLDER PREFIX CACHE SPEC...

It is a process of its own because py-rattler is installed only just before it runs.
"""

import asyncio
import sys
from pathlib import Path


async def install(prefix: Path, cache: Path, specs: list[str]) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    # What is already there stays at its version unless a spec asks otherwise.
    installed = [rattler.PrefixRecord.from_path(file) for file in (prefix / "conda-meta").glob("*.json")]
    records = await rattler.solve(
        ["conda-forge"],
        [spec.replace("=", " " if "*" in spec else "==") if spec.count("=") == 1 else spec for spec in specs],
        gateway=gateway,
        locked_packages=installed,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    asyncio.run(install(Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:]))
