"""Build the oneDNN module into build/install-onednn/lib. OARLOCK_MODULE_PATH can name that folder."""

import argparse
import shutil
import subprocess
from pathlib import Path

from tools.dev import cmake, conda, environment
from tools.dev.paths import BUILD, DEPS, ENV, ROOT
from tools.dev.process import call

PREFIX = DEPS / "onednn"
PACKAGES = ["onednn==3.13.4[build=threadpool*]", "patchelf=0.19.2"]
INSTALLED = BUILD / "install-onednn"

# oneDNN needs a newer C++ runtime than a host program may have loaded already, so the copies get names of their own.
RENAMED = {"libdnnl.so.3": "libdnnl-oarlock.so.3", "libstdc++.so.6": "libstdc++-oarlock.so.6"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--test", action="store_true", help="then run the back-end tests on it")


def write_symbol_names(file: Path) -> None:
    """New names for the C++ runtime's symbols. The loader would share some with the host's copy, which crashes."""
    command = [f"{ENV}/bin/x86_64-conda-linux-gnu-nm", "-DP", "--defined-only", f"{PREFIX}/lib/libstdc++.so.6"]
    rows = map(str.split, subprocess.check_output(command, text=True).splitlines())
    names = {row[0].partition("@")[0] for row in rows if row[1] != "A"}  # Those name versions.
    file.write_text("".join(f"{name} {name}_oarlock\n" for name in sorted(names)))


def bundle_libraries(symbol_names: Path) -> None:
    write_symbol_names(symbol_names)
    patchelf = PREFIX / "bin" / "patchelf"
    for name, renamed in RENAMED.items():
        shutil.copyfile(PREFIX / "lib" / name, INSTALLED / "lib" / renamed)
        call(patchelf, "--set-soname", renamed, INSTALLED / "lib" / renamed)
    for library in (INSTALLED / "lib").iterdir():
        for name, renamed in RENAMED.items():
            call(patchelf, "--replace-needed", name, renamed, library)
        call(patchelf, "--rename-dynamic-symbols", symbol_names, library)
        call(patchelf, "--set-rpath", "$ORIGIN", library)


def run(args: argparse.Namespace) -> None:
    env = environment.base()
    conda.provision(PREFIX, PACKAGES)
    folder = BUILD / "onednn"
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=MinSizeRel", f"-DCMAKE_PREFIX_PATH={PREFIX}"]
    call("cmake", "-S", ROOT / "core/backends/onednn/module", "-B", folder, *options, env=env, quiet=True)
    call("cmake", "--build", folder, env=env)
    shutil.rmtree(INSTALLED, ignore_errors=True)
    cmake.install(folder, INSTALLED)
    bundle_libraries(folder / "symbol-names.txt")
    if args.test:
        tests = cmake.build(targets=["test_backends"]) / "bin" / "test_backends"
        env |= {"OARLOCK_MODULE_PATH": str(INSTALLED / "lib"), "OARLOCK_TEST_DEVICE": "onednn"}
        # In a process that has a C++ runtime already, as most hosts do.
        call(tests, env={**env, "LD_PRELOAD": str(ENV / "lib" / "libstdc++.so.6")})
