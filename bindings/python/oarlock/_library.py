"""Loads the native library that the package carries, and makes sure of its version."""

import ctypes
import sys
from pathlib import Path

__version__ = "0.1.0"

PACKAGE = Path(__file__).absolute().parent
_FILE_NAMES = {"win32": "paddle_capi_shared.dll", "darwin": "libpaddle_capi_shared.dylib"}


def get_include() -> str:
    """The folder to give a C compiler so that it finds <paddle/capi.h>."""
    return str(PACKAGE / "include")


def get_lib() -> str:
    """The folder that holds the paddle_capi_shared library."""
    return str(PACKAGE / "lib")


def _load() -> ctypes.CDLL:
    name = _FILE_NAMES.get(sys.platform, "libpaddle_capi_shared.so")
    ctypes.CDLL(str(PACKAGE / "lib" / name))
    # By its bare name we get the copy that the extension will use, which is another if the process had one already.
    library = ctypes.CDLL(name)
    library.paddle_version.restype = ctypes.c_char_p
    found = library.paddle_version().decode()
    if found != __version__:
        raise ImportError(f"the oarlock package is version {__version__}, but the {name} it met is version {found}")
    ctypes.CDLL(str(PACKAGE / "lib" / name.replace("paddle_capi_shared", "paddle_ocr")))
    return library


_library = _load()
