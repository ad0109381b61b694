"""The shared libraries that have a C API: the main one, and one for each folder of companions/."""

import re
from dataclasses import dataclass
from pathlib import Path

from exports.generator.headers import Api, parse

ROOT = Path(__file__).resolve().parents[2]
EXPORTS = ROOT / "exports"


@dataclass(frozen=True)
class Library:
    name: str  # Its file name, without the platform's prefix and suffix.
    include: Path
    stem: str  # With which its linker lists begin.
    baseline: Path
    csharp: Path

    @property
    def headers(self) -> list[Path]:
        return sorted(self.include.rglob("*.h"))

    def read_api(self) -> Api:
        api = parse("\n".join(header.read_text(encoding="utf-8") for header in self.headers))
        api.base = None if self is MAIN else MAIN.read_api()
        return api


MAIN = Library(
    "paddle_capi_shared",
    ROOT / "capi" / "include",
    "paddle_capi",
    EXPORTS / "baseline.txt",
    EXPORTS / "NativeMethods.g.cs",
)


def _companion(script: Path) -> Library:
    [name] = re.findall(r"^oarlock_add_companion\((\w+)", script.read_text(encoding="utf-8"), re.MULTILINE)
    return Library(name, script.parent / "include", name, EXPORTS / f"{name}.baseline.txt", EXPORTS / f"{name}.g.cs")


# By the name of the folder.
COMPANIONS = {script.parent.name: _companion(script) for script in sorted(ROOT.glob("companions/*/CMakeLists.txt"))}
LIBRARIES = [MAIN, *COMPANIONS.values()]
