"""The platforms that we build for, and the tools that each needs."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tools.dev import environment, pypi
from tools.dev.paths import BUILD, DEPS, ROOT
from tools.dev.process import DevError


@dataclass(frozen=True)
class Target:
    name: str
    # The GNU name of the platform, with which Debian's cross tools begin.
    triple: str = ""
    uses_zig: bool = False

    @property
    def is_windows(self) -> bool:
        return self.name.startswith("windows")

    @property
    def preset(self) -> str:
        return self.name if self.triple else "native"

    @property
    def install_folder(self) -> Path:
        return BUILD / (f"install-{self.name}" if self.triple else "install")

    @property
    def toolchain_files(self) -> list[Path]:
        """The toolchain file, and then what it may include."""
        folder = ROOT / "cmake" / "toolchains"
        common = folder / "common" / ("zig.cmake" if self.uses_zig else "mingw.cmake")
        return [folder / f"{self.name}.cmake", common] if self.triple else []

    @property
    def emulator(self) -> list[str]:
        """What goes before the command line of one of this target's programs."""
        if self.is_windows:
            return ["wine"]
        return [f"qemu-{self.triple.partition('-')[0]}", "-L", f"/usr/{self.triple}"] if self.triple else []

    def environment(self) -> dict[str, str]:
        variables = dict(environment.base())
        if self.uses_zig:
            variables["PATH"] += f":{zig_folder()}"
            variables["ZIG_GLOBAL_CACHE_DIR"] = variables["ZIG_LOCAL_CACHE_DIR"] = str(DEPS / "cache" / "zig")
        if self.is_windows:
            variables |= {
                "WINEPREFIX": str(DEPS / "wine"),
                "WINEDEBUG": "-all",
                "WINEDLLOVERRIDES": "mscoree,mshtml=",
                "LC_ALL": "C.UTF-8",  # Wine takes the encoding of file names from the locale.
            }
        return variables

    def require_compilers(self) -> None:
        if self.is_windows:
            package = f"g++-mingw-w64-{self.triple.partition('-')[0].replace('_', '-')}-posix"
            require({f"{self.triple}-g++-posix": package, "llvm-dlltool": "llvm"})
        elif self.triple:
            require({f"{self.triple}-gcc": f"gcc-{self.triple}"})

    def require_emulator(self) -> None:
        if self.is_windows:
            require({"wine": "wine wine64 wine32:i386"})
        elif self.triple:
            require({self.emulator[0]: "qemu-user", f"{self.triple}-g++": f"g++-{self.triple}"})


NATIVE = Target("linux-x64")
CROSS = {
    target.name: target
    for target in (
        Target("windows-x86", "i686-w64-mingw32"),
        Target("windows-x64", "x86_64-w64-mingw32"),
        Target("linux-arm64", "aarch64-linux-gnu", uses_zig=True),
        Target("linux-armv7", "arm-linux-gnueabihf", uses_zig=True),
    )
}
SHIPPED = {NATIVE.name: NATIVE, **CROSS}
WINDOWS_X86_CLANG = Target("windows-x86-clang", "i686-w64-mingw32", uses_zig=True)


def of_preset(preset: str) -> Target:
    return {**CROSS, WINDOWS_X86_CLANG.name: WINDOWS_X86_CLANG}.get(preset, NATIVE)


def zig_folder() -> Path:
    return pypi.folder_with("ziglang", "0.15.2") / "ziglang"


def require(packages_by_program: dict[str, str]) -> None:
    """Names the Debian packages to install, which ./dev leaves to the user because that needs root."""
    if missing := [package for program, package in packages_by_program.items() if not shutil.which(program)]:
        raise DevError(f"this needs programs from Debian or Ubuntu: apt-get install {' '.join(missing)}")
