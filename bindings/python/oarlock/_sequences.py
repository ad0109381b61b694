"""Sequences of different lengths in one array, which Paddle calls LoD."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from oarlock._errors import InvalidArgumentError


class Sequences:
    """The rows of several sequences, end to end with no padding.

    Args:
        values: All the rows.
        offsets: A list of levels, the outermost first. Each starts at 0 and gives where each of its sequences ends:
            the last level counts rows, and any other counts the sequences of the next. `[[0, 2, 5]]` is a sequence of
            two rows and one of three.
    """

    def __init__(self, values: Any, offsets: Iterable[Iterable[int]]) -> None:
        self.values = values
        levels = [np.asarray(level) for level in offsets]
        if any(level.ndim != 1 or level.dtype.kind not in "iu" for level in levels):
            raise InvalidArgumentError("the offsets must be a list of levels of integers, such as [[0, 2, 5]]")
        self.offsets: list[list[int]] = [level.tolist() for level in levels]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        return f"oarlock.Sequences({self.values!r}, {self.offsets})"


def level_name(name: str, level: int) -> str:
    return f"{name}.lod{level}"


def scatter(inputs: Mapping[str, Any], levels: Mapping[str, int]) -> Mapping[str, Any]:
    """Gives each level of offsets its own entry."""
    plain = dict(inputs)
    for name in levels.keys() & plain.keys():
        value, count = plain[name], levels[name]
        if not isinstance(value, Sequences) or len(value.offsets) != count:
            raise InvalidArgumentError(f"the input {name!r} must be an oarlock.Sequences with {count}-level offsets")
        plain[name] = value.values
        plain |= {level_name(name, i): np.array(level, np.int64) for i, level in enumerate(value.offsets)}
    return plain


def gather(results: Mapping[str, Any], name: str, levels: int) -> Any:
    return Sequences(results[name], [results[level_name(name, i)] for i in range(levels)]) if levels else results[name]
