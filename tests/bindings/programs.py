"""Builds and runs small programs as a user would."""

import os
import subprocess

import oarlock
import pytest

from tests.docs import pages
from tools.dev.paths import ROOT

DEMO_MODEL = ROOT / "samples" / "classify" / "digits.merged"
DEMO_PICTURE = ROOT / "samples" / "classify" / "digit.png"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=1800, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_c(source, program, *flags, include=None, lib=None):
    include, lib = include or oarlock.get_include(), lib or oarlock.get_lib()
    linking = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpaddle_capi_shared"]
    output_of(os.environ["CC"], "-std=c99", "-Wall", "-Werror", f"-I{include}", source, "-o", program, *flags, *linking)
    return program


def library_of_another_version(folder):
    """A libpaddle_capi_shared.so that says it is version 99.0.0, and exports nothing else."""
    source, library = folder / "other.c", folder / "libpaddle_capi_shared.so"
    source.write_text('const char* paddle_version(void) { return "99.0.0"; }')
    output_of(os.environ["CC"], "-shared", "-fPIC", f"-Wl,-soname,{library.name}", source, "-o", library)
    return library


def snippets(page, language):
    """The code blocks in one language of a page of docs/. Those of "text" are what the others print."""
    blocks = pages.blocks(pages.read(ROOT / "docs" / page))
    if language == "text":
        found = [block.output for block in blocks if block.output is not None]
    else:
        found = [block.code for block in blocks if block.language == language]
    assert found
    return found


slow = pytest.mark.skipif(not os.environ.get("OARLOCK_SLOW_TESTS"), reason="run `./dev test-packages --slow`")
