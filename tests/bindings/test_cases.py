"""The shared table through C and Python. tests/packages puts it to C# and Java."""

import sys
from pathlib import Path

from tests.bindings import cases, programs

DRIVERS = Path(__file__).with_name("drivers")


def test_c(tmp_path):
    cases.check_driver([programs.compile_c(DRIVERS / "driver.c", tmp_path / "driver")], tmp_path)


def test_python(tmp_path):
    cases.check_driver([sys.executable, DRIVERS / "driver.py"], tmp_path)
