"""Every code block of README.md and docs/ is run, is an excerpt of code that is, or is reported as skipped."""

import importlib.util
import os
import re
import shutil

import pytest

from tests.bindings.programs import output_of
from tests.docs import pages, stand_ins
from tests.docs.reader import LANGUAGES, Reader, is_excerpt
from tools.dev.paths import ROOT

BLOCKS = [(page, block) for page in pages.PAGES for block in pages.blocks(pages.read(page)) if block.language != "text"]


def chosen(predicate):
    found = [pytest.param(page, block, id=f"{page.name}:{block.line}") for page, block in BLOCKS if predicate(block)]
    return pytest.mark.parametrize(("page", "block"), found)


def runs_here(block):
    return block.language in LANGUAGES and not block.options.keys() - {"needs"}


def is_available(need):
    if need == "models":
        return bool(os.environ.get("OARLOCK_MODELS"))
    return bool(shutil.which(need) or importlib.util.find_spec(need))


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", os.environ["OARLOCK_BUILD_DIR"], "--prefix", root, "--component", "libraries")
    return root


@pytest.mark.parametrize(
    ("name", "needs"),
    sorted({(page.name, block.options.get("needs", "")) for page, block in BLOCKS if runs_here(block)}),
)
def test_page_runs(name, needs, installed, tmp_path):
    if missing := [need for need in needs.split(",") if need and not is_available(need)]:
        pytest.skip(f"{name} needs {', '.join(missing)}")
    folder = tmp_path / "work"
    folder.mkdir()
    stand_ins.write(folder)
    if "models" in needs:
        stand_ins.link_trained_models(folder)
    reader = Reader(folder, installed)
    for page, block in BLOCKS:
        if page.name == name and runs_here(block) and block.options.get("needs", "") == needs:
            print(f"running {name}:{block.line}")
            printed = reader.run(block)
            if block.output is not None:
                assert re.fullmatch(".*".join(map(re.escape, block.output.split("..."))), printed, re.DOTALL), printed


@chosen(lambda block: not runs_here(block))
def test_other_block_is_accounted_for(page, block):
    assert block.options.keys() <= {"from", "by", "skip"}
    if "skip" in block.options:
        pytest.skip(f"{page.name}:{block.line} {block.options['skip']}")
    elif "from" in block.options:
        assert is_excerpt(block.code, block.options["from"])
    elif "by" in block.options:
        assert f'"{page.name}"' in pages.read(ROOT / block.options["by"])
    else:
        assert block.language in ("csharp", "java"), "give the block a language that can be run"
        call = f'snippets("{page.name}", "{block.language}")'
        assert any(call in pages.read(test) for test in (ROOT / "tests" / "packages").glob("*.py"))


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
def test_no_code_hides_outside_a_fence(page):
    assert pages.indented_code(pages.read(page)) == []


@pytest.mark.parametrize(
    "text",
    ["```sh\nfalse\ntrue\n```", "```sh\n./dev biuld\n```", "```c\npaddle_gone();\n```", "```c\nreturn 1;\n```"],
)
def test_a_broken_snippet_fails(text, installed, tmp_path):
    (tmp_path / "work").mkdir()
    [block] = pages.blocks(text)
    with pytest.raises(AssertionError):
        Reader(tmp_path / "work", installed).run(block)


def test_an_excerpt_must_be_in_order():
    assert is_excerpt("[pytest]\n...\n  pythonpath = .", "pytest.ini")
    assert not is_excerpt("pythonpath = .\n...\n[pytest]", "pytest.ini")
