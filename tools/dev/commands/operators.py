"""Regenerate the tables of docs/operators.md from the importers' own tables."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from tools.dev.paths import ROOT

PAGE = ROOT / "docs/operators.md"
MARKER = "<!-- The rest of this page is written by `./dev operators`. -->\n"
# The heading for each folder of core/import.
FORMATS = {
    "onnx": "ONNX",
    "paddle": "Paddle",
    "legacy": "Legacy Paddle",
    "caffe": "Caffe",
    "tensorflow": "TensorFlow",
}

_TABLE = re.compile(r"^constexpr .*\bk(?:Operators|Conversions|Layers)\b.*\{\n((?s:.*?))^\}", re.MULTILINE)
_ROW = re.compile(r'\{"([^"]+)",')


def operators(folder: Path) -> dict[str, list[str]]:
    """The names that an importer reads, by the file that converts them."""
    families: dict[str, list[str]] = defaultdict(list)
    for source in sorted(folder.rglob("*.cc")):
        for table in _TABLE.findall(source.read_text(encoding="utf-8")):
            families[source.stem.replace("_", " ").capitalize()] += _ROW.findall(table)
    return families


def _section(title: str, families: dict[str, list[str]]) -> str:
    rows = [f"| {family} | `{'`, `'.join(sorted(names))}` |\n" for family, names in sorted(families.items())]
    return f"\n### {title}\n\n| Family | Operators |\n| --- | --- |\n{''.join(rows)}" if rows else ""


def page() -> str:
    by_hand, _ = PAGE.read_text(encoding="utf-8").split(MARKER)
    sections = [_section(title, operators(ROOT / "core/import" / folder)) for folder, title in FORMATS.items()]
    return by_hand + MARKER + "".join(sections)


def run(args: argparse.Namespace) -> None:
    PAGE.write_text(page(), encoding="utf-8")
