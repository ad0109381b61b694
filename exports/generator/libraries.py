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
    reference: Path

    def read_headers(self) -> dict[str, str]:
        """The text of each, by the name under which it is included."""
        files = sorted(self.include.rglob("*.h"))
        return {file.relative_to(self.include).as_posix(): file.read_text(encoding="utf-8") for file in files}

    def read_api(self) -> Api:
        api = parse("\n".join(self.read_headers().values()))
        api.base = None if self is MAIN else MAIN.read_api()
        return api


MAIN = Library(
    "paddle_capi_shared",
    ROOT / "capi" / "include",
    "paddle_capi",
    EXPORTS / "baseline.txt",
    EXPORTS / "NativeMethods.g.cs",
    ROOT / "docs" / "reference.md",
)


def _companion(script: Path) -> Library:
    [name] = re.findall(r"^oarlock_add_companion\((\w+)", script.read_text(encoding="utf-8"), re.MULTILINE)
    generated = (EXPORTS / f"{name}.baseline.txt", EXPORTS / f"{name}.g.cs", ROOT / "docs" / f"reference-{name}.md")
    return Library(name, script.parent / "include", name, *generated)


# By the name of the folder.
COMPANIONS = {script.parent.name: _companion(script) for script in sorted(ROOT.glob("companions/*/CMakeLists.txt"))}
LIBRARIES = [MAIN, *COMPANIONS.values()]
