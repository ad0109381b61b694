from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

_Port = tuple[str, np.dtype[Any], list[int] | None, bool]

class CancelToken:
    def __init__(self) -> None: ...
    def cancel(self) -> None: ...
    def reset(self) -> None: ...

class DeviceArray:
    def __init__(self, array: Any, /) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(self, **options: Any) -> Any: ...

class LoadOptions:
    def __init__(
        self,
        threads: int,
        device: str,
        precision: str,
        outputs: Sequence[bytes],
        inputs: Sequence[bytes],
        fp32_layers: Sequence[bytes],
        limits: Sequence[int],
        cancel: CancelToken | None,
        timeout: float | None,
        /,
    ) -> None: ...

class Model:
    @overload
    def __init__(self, path: bytes, weights: bytes | None, options: LoadOptions, /) -> None: ...
    @overload
    def __init__(
        self, graph: bytes, weights: bytes | None, named: dict[str, bytes], options: LoadOptions, /
    ) -> None: ...
    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Any] | None = None,
        cancel: CancelToken | None = None,
        timeout: float | None = None,
        stream: int | None = None,
    ) -> dict[str, Any]: ...
    def close(self) -> None: ...
    def trim(self) -> None: ...
    def _describe(self) -> tuple[str, str, int, int, list[_Port], list[_Port]]: ...
    def _steps(self, inputs: Mapping[str, Any] | None, /) -> list[tuple[str, str, str, str, float, float, float]]: ...

class Ocr:
    def __init__(
        self,
        sources: Sequence[bytes | None],
        is_in_memory: bool,
        device: str,
        precision: str,
        sizes: Sequence[int],
        rules: Sequence[float],
        /,
    ) -> None: ...
    def read(
        self, pixels: NDArray[np.uint8], format: int, cancel: CancelToken | None, timeout: float | None, /
    ) -> list[tuple[str, float, Any, float, int]]: ...
    def trim(self) -> None: ...
    def close(self) -> None: ...

def pinned_bytes(count: int, device: str, /) -> NDArray[np.uint8]: ...
def set_log_callback(function: Callable[[int, str], object] | None, least: int, /) -> None: ...
def merge(path: bytes, weights: bytes | None, output: bytes, /) -> None: ...
def image_to_tensor(
    pixels: NDArray[np.uint8],
    format: int,
    batch: NDArray[Any],
    slot: int,
    settings: Sequence[int],
    values: Sequence[float],
    /,
) -> tuple[float, float, float, float]: ...
