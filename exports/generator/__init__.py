"""Writes the files of exports/ from the public headers. Run it as `./dev exports`."""

from pathlib import Path

from exports.generator import baseline, csharp, linker
from exports.generator.headers import Api, parse

EXPORTS = Path(__file__).resolve().parents[1]
HEADERS = EXPORTS.parent / "capi" / "include" / "paddle"
BASELINE = EXPORTS / "baseline.txt"


def read_api() -> Api:
    return parse("\n".join(header.read_text(encoding="utf-8") for header in sorted(HEADERS.glob("*.h"))))


def generate(api: Api) -> dict[Path, str]:
    """What each generated file should hold."""
    return {
        EXPORTS / "paddle_capi.def": linker.module_definition(api),
        EXPORTS / "paddle_capi.map": linker.version_script(api),
        EXPORTS / "paddle_capi.apple.txt": linker.apple_list(api),
        EXPORTS / "NativeMethods.g.cs": csharp.declarations(api),
        BASELINE: baseline.extended(BASELINE.read_text(encoding="utf-8"), api),
    }
