"""Regenerate the export lists, the C# declarations and the C reference after a change to the public headers."""

import argparse

from exports import generator
from exports.generator.libraries import LIBRARIES
from tools.dev.process import DevError


def run(args: argparse.Namespace) -> None:
    for library in LIBRARIES:
        try:
            broken, files = generator.broken_promises(library), generator.generate(library)
        except ValueError as error:
            raise DevError(str(error)) from error
        if broken:
            heading = f"the headers no longer agree with these lines of exports/{library.baseline.name}:"
            raise DevError("\n  ".join([heading, *broken]))
        for file, text in files.items():
            if not file.exists() or file.read_text(encoding="utf-8") != text:
                file.write_text(text, encoding="utf-8")
