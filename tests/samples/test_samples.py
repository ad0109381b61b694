"""The C sample, and the snippets of the guides that need no other toolchain."""

import json
import shutil
import sys

import pytest

from tests.bindings import programs


@pytest.fixture
def folder(tmp_path):
    shutil.copy(programs.DEMO_MODEL, tmp_path)
    shutil.copy(programs.DEMO_PICTURE, tmp_path)
    return tmp_path


def test_the_c_sample_and_the_command_read_the_demo_digit():
    assert "shows a 7" in programs.output_of("classify", programs.DEMO_PICTURE)
    report = json.loads(programs.output_of("oarlock", "run", programs.DEMO_MODEL, programs.DEMO_PICTURE, "--json"))
    assert report["outputs"][0]["top"][0][0]["class"] == 7


def test_the_c_guide(folder):
    (folder / "guide.c").write_text("".join(programs.snippets("c-api.md", "c")))
    guide = programs.compile_c(folder / "guide.c", folder / "guide")
    assert programs.output_of(guide, cwd=folder) == "".join(programs.snippets("c-api.md", "text"))


def test_the_python_guide(folder):
    script = "".join(programs.snippets("python.md", "python"))
    assert programs.output_of(sys.executable, "-c", script, cwd=folder) == "".join(
        programs.snippets("python.md", "text")
    )


def test_the_command_line_guide(folder):
    assert "median" in programs.output_of("sh", "-ec", "".join(programs.snippets("cli.md", "sh")), cwd=folder)
