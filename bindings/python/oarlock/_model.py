"""Loading, describing and merging models."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from oarlock import _native, _sequences
from oarlock._errors import InvalidArgumentError

FilePath = str | os.PathLike[str]
Bytes = bytes | bytearray | memoryview
_Self = TypeVar("_Self", bound="Model")


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a model. A free axis is None, and so is `shape` if even the rank is free."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None
    is_list: bool = False
    levels: int = 0  # If not 0, the value is a Sequences with this many levels of offsets.


@dataclass(frozen=True)
class Step:
    """One operation of a compiled model. Only `Model.profile` fills in the fields after `backend`."""

    name: str
    op: str
    backend: str
    shapes: str
    seconds: float
    flops: float
    bytes: float


class Model(_native.Model):
    """A loaded model. One serves any number of threads, and it can be pickled.

    Args:
        source: A model file, a folder that holds one, or the bytes of one. The format is recognised by content.
        weights: For a path, the weights' file or folder, unless it lies beside the model under a conventional name.
            For bytes, the bytes of the weights' file, or a dict of the files that the model refers to by name.
        threads: The most that one run uses. 0 means the cores that this process may use.
        device: "cpu", "cuda", "cuda:N", or "reference" for plain, unoptimised loops.
        precision: "fp32", or a less exact one that the device offers.
        outputs: The names of the tensors to return, inner ones included.
        inputs: TensorFlow only: inner tensors that become inputs, in place of what computes them.
        fp32_layers: The names of layers that stay in fp32 whatever the precision, as `oarlock check` lists them.
        max_memory_bytes, max_tensor_bytes: Beyond these a load or a run raises OutOfMemoryError. 0 means the default.
        max_nodes, max_nesting, max_loop_iterations: Beyond these it raises InvalidModelError. 0 means the default.
        cancel: A CancelToken that stops the load.
        timeout: The seconds after which the load raises DeadlineExceededError.

    Attributes:
        inputs, outputs: Lists of TensorInfo.
        format: Such as "ONNX".
        device: With the instruction set or the card, such as "cpu (avx2)".
        threads: The most that one run uses.
        parameter_count: How many weights the model has.
    """

    def __init__(
        self,
        source: FilePath | Bytes,
        weights: FilePath | Bytes | Mapping[str, Bytes] | None = None,
        *,
        threads: int = 0,
        device: str = "cpu",
        precision: str = "fp32",
        outputs: Iterable[str] | None = None,
        inputs: Iterable[str] | None = None,
        fp32_layers: Iterable[str] | None = None,
        max_memory_bytes: int = 0,
        max_tensor_bytes: int = 0,
        max_nodes: int = 0,
        max_nesting: int = 0,
        max_loop_iterations: int = 0,
        cancel: _native.CancelToken | None = None,
        timeout: float | None = None,
    ) -> None:
        given = {"outputs": outputs, "inputs": inputs, "fp32_layers": fp32_layers}
        lists = {key: [names] if isinstance(names, str) else list(names or ()) for key, names in given.items()}
        returned, fed, exact = ([name.encode(errors="surrogateescape") for name in names] for names in lists.values())
        limits = {
            "max_memory_bytes": max_memory_bytes,
            "max_tensor_bytes": max_tensor_bytes,
            "max_nodes": max_nodes,
            "max_nesting": max_nesting,
            "max_loop_iterations": max_loop_iterations,
        }
        for name, limit in limits.items():
            if not 0 <= limit < 2**64:
                raise InvalidArgumentError(f"{name} must be from 0 to 2**64 - 1, not {limit}")
        options = _native.LoadOptions(
            threads, device, precision, returned, fed, exact, list(limits.values()), cancel, timeout
        )
        self._options: dict[str, Any] = dict(threads=threads, device=device, precision=precision, **lists, **limits)
        self._sources: tuple[Any, Any]
        if isinstance(source, Bytes):
            if isinstance(weights, str | os.PathLike):
                raise TypeError("the weights of a model in bytes must be bytes, or a dict of them")
            # Kept for pickling. This copies only what the caller could change.
            graph, whole = bytes(source), bytes(weights) if isinstance(weights, Bytes) else None
            named = {name: bytes(data) for name, data in weights.items()} if isinstance(weights, Mapping) else {}
            super().__init__(graph, whole, named, options)
            self._sources = (graph, named or whole)
        else:
            if isinstance(weights, Bytes | Mapping):
                raise TypeError("the weights of a model in a file must be a path")
            super().__init__(encode_path(source), None if weights is None else encode_path(weights), options)
            self._sources = (Path(source).absolute(), Path(weights).absolute() if weights else None)

        self.format, self.device, self.threads, self.parameter_count, input_ports, output_ports = self._describe()
        self.inputs = [_tensor_info(*port) for port in input_ports]
        self.outputs = [_tensor_info(*port) for port in output_ports]
        if self.format.startswith("Paddle"):
            self.inputs, self.outputs = _fold_levels(self.inputs), _fold_levels(self.outputs)
        if any(info.levels for info in self.inputs + self.outputs):
            # Other models keep the native method, with nothing in between.
            self.run = self._run_sequences  # type: ignore[method-assign]

    def _run_sequences(self, inputs: Mapping[str, Any], **options: Any) -> dict[str, Any]:
        results = super().run(self._plain(inputs), **options)
        return {info.name: _sequences.gather(results, info.name, info.levels) for info in self.outputs}

    def _plain(self, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        return _sequences.scatter(inputs, {info.name: info.levels for info in self.inputs if info.levels})

    def steps(self) -> list[Step]:
        """What the model was compiled to."""
        return [Step(*row) for row in self._steps(None)]

    def profile(self, inputs: Mapping[str, Any]) -> list[Step]:
        """Runs the model once, and returns what each step cost."""
        return [Step(*row) for row in self._steps(self._plain(inputs))]

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._options), self._sources

    def __repr__(self) -> str:
        inputs, outputs = ([info.name for info in infos] for infos in (self.inputs, self.outputs))
        return f"<oarlock.Model {self.format} on {self.device}: {inputs} -> {outputs}>"


def merge(source: FilePath, weights: FilePath | None = None, *, output: FilePath) -> None:
    """Writes a model's files into one, which loads like any other."""
    _native.merge(encode_path(source), None if weights is None else encode_path(weights), encode_path(output))


def encode_path(path: FilePath) -> bytes:
    try:
        return os.fsencode(path)
    except UnicodeEncodeError:  # The locale is not UTF-8, but the library always is.
        return os.fspath(path).encode()


def _fold_levels(ports: list[TensorInfo]) -> list[TensorInfo]:
    """The library lists each level of a tensor's offsets as a port of its own, right after it."""
    folded: list[TensorInfo] = []
    for port in ports:
        if folded and port.name == _sequences.level_name(folded[-1].name, folded[-1].levels):
            folded[-1] = replace(folded[-1], levels=folded[-1].levels + 1)
        else:
            folded.append(port)
    return folded


def _tensor_info(name: str, dtype: np.dtype[Any], axes: list[int] | None, is_list: bool) -> TensorInfo:
    return TensorInfo(name, dtype, None if axes is None else tuple(None if a < 0 else a for a in axes), is_list)
