"""Build the oneDNN module into build/install-onednn/lib. OARLOCK_MODULE_PATH can name that folder."""

import argparse
import shutil

from tools.dev import cmake, conda, environment
from tools.dev.paths import BUILD, DEPS, ROOT
from tools.dev.process import call

PREFIX = DEPS / "onednn"
PACKAGES = ["onednn==3.13.4[build=threadpool*]", "patchelf=0.19.2"]
INSTALLED = BUILD / "install-onednn"

# oneDNN needs a newer C++ runtime than a host program may have loaded already, so the copies get names of their own.
RENAMED = {"libdnnl.so.3": "libdnnl-oarlock.so.3", "libstdc++.so.6": "libstdc++-oarlock.so.6"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--test", action="store_true", help="then run the back-end tests on it")


def bundle_libraries() -> None:
    patchelf = PREFIX / "bin" / "patchelf"
    for name, renamed in RENAMED.items():
        shutil.copyfile(PREFIX / "lib" / name, INSTALLED / "lib" / renamed)
        call(patchelf, "--set-soname", renamed, INSTALLED / "lib" / renamed)
    for library in (INSTALLED / "lib").iterdir():
        for name, renamed in RENAMED.items():
            call(patchelf, "--replace-needed", name, renamed, library)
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
    bundle_libraries()
    if args.test:
        tests = cmake.build(targets=["test_backends"]) / "bin" / "test_backends"
        call(tests, env={**env, "OARLOCK_MODULE_PATH": str(INSTALLED / "lib"), "OARLOCK_TEST_DEVICE": "onednn"})
