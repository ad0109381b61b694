"""Regenerate the export lists and the C# declarations after a change to the public headers."""

import argparse

from exports import generator
from exports.generator import baseline
from tools.dev.process import DevError


def run(args: argparse.Namespace) -> None:
    try:
        api = generator.read_api()
    except ValueError as error:
        raise DevError(str(error)) from error
    if broken := baseline.broken(generator.BASELINE.read_text(encoding="utf-8"), api):
        raise DevError("\n  ".join(["the headers no longer agree with these lines of exports/baseline.txt:", *broken]))
    for file, text in generator.generate(api).items():
        if not file.exists() or file.read_text(encoding="utf-8") != text:
            file.write_text(text, encoding="utf-8")
