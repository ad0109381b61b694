"""The licences of the third-party code that is compiled into the libraries."""

import json
from pathlib import Path

from tools.dev import targets
from tools.dev.paths import ENV

# Each conda-forge package, with its title and where its source is.
PACKAGES = {
    "libprotobuf": "Protobuf (https://github.com/protocolbuffers/protobuf)",
    "libhwy": "Highway (https://github.com/google/highway)",
    "eigen": "Eigen, unmodified (https://gitlab.com/libeigen/eigen)",
}

# What the wheel's extension module and command add.
WHEEL_PACKAGES = {
    "pybind11": "pybind11 (https://github.com/pybind/pybind11)",
    "cli11": "CLI11 (https://github.com/CLIUtils/CLI11)",
    "nlohmann_json": "JSON for Modern C++ (https://github.com/nlohmann/json)",
    "libpng": "libpng (https://github.com/pnggroup/libpng)",
    "zlib": "zlib (https://github.com/madler/zlib)",
    "libjpeg-turbo": "libjpeg-turbo, based in part on the work of the Independent JPEG Group",
}


def text(target: targets.Target, for_wheel: bool = False) -> str:
    packages = PACKAGES | WHEEL_PACKAGES if for_wheel else PACKAGES
    sections = [(title, file) for name, title in packages.items() for file in _conda_licences(name)]
    if target.uses_zig:
        runtime = targets.zig_folder() / "lib"
        sections += [(f"LLVM {name}", runtime / name / "LICENSE.TXT") for name in ("libcxx", "libcxxabi", "libunwind")]
    sections.append(("GCC's runtime libraries", ENV / "share" / "licenses" / "gcc" / "RUNTIME.LIBRARY.EXCEPTION"))
    if target.is_windows:
        sections.append(("MinGW-w64's runtime and winpthreads", Path("/usr/share/doc/mingw-w64-common/copyright")))
    return "\n".join(f"{title}\n{'=' * len(title)}\n\n{file.read_text(encoding='utf-8')}" for title, file in sections)


def _conda_licences(name: str) -> list[Path]:
    [record] = (ENV / "conda-meta").glob(f"{name}-[0-9]*.json")
    return sorted(Path(json.loads(record.read_text())["extracted_package_dir"], "info", "licenses").iterdir())
