"""Inputs that the library cannot read as they are. The extension module comes here only for those."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oarlock._errors import InvalidArgumentError, UnsupportedError

# The kinds of Python number that may become each kind of element.
_PYTHON_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf"}


def dtype_named(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError("numpy needs the ml_dtypes package for this model's bfloat16 tensors") from error
    return np.dtype(ml_dtypes.bfloat16)


def prepare(value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """A contiguous array of `dtype`, which shares the memory of `value` if it can."""
    try:
        is_dlpack = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        array = np.from_dlpack(value) if is_dlpack else np.asarray(value)
        # Python's own numbers have no width, so they may take any that holds them.
        if _is_plain_python(value) and (array.size == 0 or array.dtype.kind in _PYTHON_KINDS.get(dtype.kind, "")):
            exact, array = array, array.astype(dtype)
            if dtype.kind != "f" and not np.array_equal(exact, array):
                raise OverflowError("a value does not fit")
    except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidArgumentError(f"input {name!r} cannot be read as an array of {dtype}: {error}") from error
    if not _converts(array.dtype, dtype):
        raise InvalidArgumentError(f"input {name!r} must be {dtype}, not {array.dtype}")
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def prepare_list(value: Any, dtype: np.dtype[Any], name: str) -> list[NDArray[Any]]:
    if not isinstance(value, list | tuple):
        raise InvalidArgumentError(f"input {name!r} must be a list of arrays, not {type(value).__name__}")
    return [prepare(item, dtype, name) for item in value]


def _is_plain_python(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return type(value) in (bool, int, float, list, tuple)


def _converts(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    if given.kind in "iu" and wanted.kind in "iu":
        return np.can_cast(given, wanted)
    return given.name == wanted.name or (given.name, wanted.name) == ("float64", "float32")
