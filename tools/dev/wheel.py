"""Builds the Python wheel from the native build."""

import shutil
import tempfile
from pathlib import Path

from tools.dev import cmake, conda, environment, notices, pypi, targets
from tools.dev.paths import BUILD, DEPS, REQUIREMENTS, ROOT
from tools.dev.process import call

PLATFORM = "manylinux_2_28_x86_64"


def python(version: str) -> Path:
    """A Python of that minor version with its headers, which the machine's own may lack, and the wheel's tools."""
    prefix = DEPS / f"python-{version}"
    conda.provision(prefix, [f"python={version}.*", "pip=26.2.1"])
    pypi.provision(prefix, REQUIREMENTS / "wheel.txt")
    return prefix / "bin" / "python"


def build(version: str, destination: Path) -> Path:
    """Returns the wheel."""
    interpreter = python(version)
    work = BUILD / "wheel"
    installed = work / "install"
    shutil.rmtree(installed, ignore_errors=True)
    cmake.install(cmake.build(), installed)
    (installed / "THIRD_PARTY_NOTICES.txt").write_text(notices.text(targets.NATIVE, for_wheel=True), encoding="utf-8")

    env = {**environment.base(), "OARLOCK_ROOT": str(installed), "PYTHONPATH": ""}
    with tempfile.TemporaryDirectory() as scratch:
        options = ("--no-build-isolation", "--no-deps", "-C", f"build-dir={work / version}", "-w", scratch)
        call(interpreter, "-m", "pip", "wheel", *options, ROOT, env=env, quiet=True)
        [untagged] = Path(scratch).glob("*.whl")
        # There is nothing to repair, so this only checks the wheel and gives it its tag.
        tagged = Path(scratch, "tagged")
        repair = ("repair", "--plat", PLATFORM, "--only-plat", "-w", tagged, untagged)
        call(interpreter, "-m", "auditwheel", *repair, env=env, quiet=True)
        [wheel] = tagged.iterdir()
        destination.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(wheel, destination))
