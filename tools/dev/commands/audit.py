"""Audit the built libraries: exports, dependencies, headers, clients and sizes.

If OARLOCK_MODELS names a folder of models, each target also runs those. Other arguments go to pytest.
"""

import argparse
import os

from tools.dev import cmake, cross, environment, targets
from tools.dev.process import call

FORWARDS_ARGUMENTS = True

# What the audits run besides the compilers and emulators of the cross targets, and the Debian package of each.
PROGRAMS = {
    "g++": "g++",
    "clang": "clang",
    "lld-link": "lld",
    "llvm-nm": "llvm",
    "tcc": "tcc",
    "pkgconf": "pkgconf",
    "fpc": "fp-compiler",
    "qemu-x86_64": "qemu-user",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", nargs="+", choices=targets.SHIPPED, default=[targets.NATIVE.name])


def run(args: argparse.Namespace) -> None:
    targets.require(PROGRAMS)
    cmake.build()  # The tests import the Python package, whichever targets they audit.
    for name in args.target:
        targets.SHIPPED[name].require_emulator()
        cross.install(name)
    env = environment.rivals() if os.environ.get("OARLOCK_MODELS") else environment.base()
    env = {**env, "OARLOCK_AUDIT_TARGETS": " ".join(args.target)}
    call("python", "-m", "pytest", "-q", "-o", "testpaths=tests/audit", *args.forwarded, env=env)
