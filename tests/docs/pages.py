"""Reads the code blocks of README.md and docs/. docs/development.md says how to write one."""

import re
import shlex
import textwrap
from dataclasses import dataclass

from exports.generator.libraries import LIBRARIES
from tools.dev.paths import ROOT

# The reference pages hold only declarations, and tests/exports holds those to the headers.
PAGES = [ROOT / "README.md", *sorted({*(ROOT / "docs").glob("*.md")} - {library.reference for library in LIBRARIES})]
BLOCK = re.compile(
    r"^(?:<!-- given\s(?P<given>(?:(?!-->).)*)-->\n)?(?P<indent> *)```(?P<info>[^\n]*)\n(?P<code>.*?)^ *```$"
    r"(?:\n\n```text\n(?P<output>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    options: dict[str, str]
    given: str
    code: str
    output: str | None


def blocks(text):
    found = []
    for match in BLOCK.finditer(text):
        language, *words = shlex.split(match["info"]) or [""]
        line = text.count("\n", 0, match.start("code"))
        options = dict(word.partition("=")[::2] for word in words)
        given, code = (textwrap.dedent(match[part] or "") for part in ("given", "code"))
        found.append(Block(line, language, options, given.strip() + "\n", code, match["output"]))
    return found


def indented_code(text):
    """The first line of each block that is code only by its indentation."""
    return re.findall(r"\n\n(    +\S.*)", BLOCK.sub("", text))


def read(page):
    return page.read_text(encoding="utf-8")
