"""Writes the files of exports/ and the reference pages from the public headers. Run it as `./dev exports`."""

from pathlib import Path

from exports.generator import baseline, csharp, linker, reference
from exports.generator.headers import Api
from exports.generator.libraries import EXPORTS, MAIN, Library


def read_api() -> Api:
    """That of the main library."""
    return MAIN.read_api()


def broken_promises(library: Library) -> list[str]:
    """The lines of the library's baseline that its headers no longer agree with."""
    return baseline.broken(_baseline(library), library.read_api())


def generate(library: Library) -> dict[Path, str]:
    """What each generated file should hold."""
    api = library.read_api()
    return {
        EXPORTS / f"{library.stem}.def": linker.module_definition(api, library.name),
        EXPORTS / f"{library.stem}.map": linker.version_script(api),
        EXPORTS / f"{library.stem}.apple.txt": linker.apple_list(api),
        library.csharp: csharp.declarations(api, library.name),
        library.reference: reference.page(library.name, library.read_headers()),
        library.baseline: baseline.extended(_baseline(library), api),
    }


def _baseline(library: Library) -> str:
    return library.baseline.read_text(encoding="utf-8") if library.baseline.exists() else ""
