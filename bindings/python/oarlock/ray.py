"""Runs a model over a Ray Data set. It needs the extra `oarlock[ray]`.

results = oarlock.ray.run(dataset, "model.onnx")
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oarlock._errors import InvalidArgumentError, UnsupportedError
from oarlock._model import Bytes, FilePath, Model, TensorInfo, merge
from oarlock._sequences import Sequences

try:
    import ray
    import ray.data
except ImportError as error:
    raise ImportError("oarlock.ray needs Ray Data: pip install 'oarlock[ray]'") from error

__all__ = ["Predictor", "run"]

_Array = NDArray[Any]
_Columns = dict[str, _Array]


def run(
    dataset: "ray.data.Dataset",
    source: FilePath | Bytes,
    weights: FilePath | Bytes | Mapping[str, Bytes] | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    keep_inputs: bool = False,
    row_by_row: bool = False,
    batch_size: int = 32,
    actors: int | None = None,
    cpus_per_actor: int = 1,
    gpus_per_actor: float = 0,
    **options: Any,
) -> "ray.data.Dataset":
    """A data set with the same rows, in which the model's outputs take the place of its inputs.

    Args:
        dataset: Each row holds one sample of each input, without the batch axis.
        source, weights: As for Model. Files are read here and sent to the actors, so the other machines need no copy.
        columns: The column for each input, unless it has the input's name.
        keep_inputs: Whether the inputs' columns stay.
        row_by_row: Runs each row alone, and gives it the whole of each output. This is for outputs that have no batch
            axis, such as a detector's list of boxes.
        batch_size: The most rows that an actor takes at once.
        actors: How many there are. By default, or if they would take every CPU, Ray adds them as it can spare CPUs.
        cpus_per_actor: What Ray reserves for each, which is also its number of threads.
        gpus_per_actor: The same for GPUs. The device is "cuda" if this is not 0.
        options: Those of Model, such as `precision` and `outputs`.
    """
    if cpus_per_actor < 1:
        raise InvalidArgumentError(f"cpus_per_actor must be 1 or more, not {cpus_per_actor}")
    if "threads" in options:
        raise InvalidArgumentError("an actor has as many threads as CPUs: set cpus_per_actor instead of threads")
    options.setdefault("device", "cuda" if gpus_per_actor else "cpu")
    if not isinstance(source, Bytes):
        if isinstance(weights, Bytes | Mapping):
            raise TypeError("the weights of a model in a file must be a path")
        source, weights = _merged(source, weights), None
    # A mistake is reported now, and not from a dying actor. This machine may lack the actors' device.
    with Model(source, weights, **{**options, "device": "reference", "precision": "fp32"}) as model:
        _columns_of(model, columns or {})

    stored = ray.put((bytes(source), weights))

    def load(threads: int) -> Model:
        loaded = Model(*ray.get(stored), threads=threads, **options)
        del loaded._sources  # A second copy of the weights in every actor, which only pickling needs.
        return loaded

    # Actors that hold every CPU would wait for ever for the tasks that read their rows.
    cpus = ray.cluster_resources().get("CPU", 0)
    has_room = actors is not None and actors * cpus_per_actor + 1 <= cpus
    if cpus_per_actor <= cpus < cpus_per_actor + 1:
        dataset = dataset.materialize()
    return dataset.map_batches(
        Predictor,
        fn_constructor_args=(load,),
        fn_constructor_kwargs={"columns": columns, "keep_inputs": keep_inputs, "row_by_row": row_by_row},
        batch_size=batch_size,
        batch_format="numpy",
        compute=ray.data.ActorPoolStrategy(min_size=actors if has_room else 1, max_size=actors),
        num_cpus=cpus_per_actor,
        num_gpus=gpus_per_actor,
    )


class Predictor:
    """What each actor runs. Subclass it to work on batches before or after the model, and pass it to `map_batches`.

    Args:
        load: Makes the model, given the actor's number of CPUs. The other arguments are those of `run`.
    """

    def __init__(
        self,
        load: Callable[[int], Model],
        *,
        columns: Mapping[str, str] | None = None,
        keep_inputs: bool = False,
        row_by_row: bool = False,
    ) -> None:
        self.model = load(max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1))))
        self._columns = _columns_of(self.model, columns or {})
        self._keep_inputs = keep_inputs
        self._row_by_row = row_by_row
        sizes = (info.shape[0] for info in self.model.inputs if info.shape and not info.levels)
        self._fixed_batch = next(filter(None, sizes), None)

    def __call__(self, batch: Mapping[str, _Array]) -> dict[str, Any]:
        if missing := [column for column in self._columns.values() if column not in batch]:
            raise InvalidArgumentError(f"the data set has no column {missing[0]!r}, only {list(batch)}; see `columns`")
        kept = {key: batch[key] for key in batch if self._keep_inputs or key not in self._columns.values()}
        if taken := [info.name for info in self.model.outputs if info.name in kept]:
            raise InvalidArgumentError(f"the output {taken[0]!r} would replace the column of that name; rename it")

        inputs = {name: _as_arrays(name, batch[column]) for name, column in self._columns.items()}
        count = len(next(iter(inputs.values())))
        results = {info.name: np.empty(count, object) for info in self.model.outputs}
        for rows in self._groups(inputs, count):
            for name, samples in self._run({name: _take(inputs[name], rows) for name in inputs}, len(rows)).items():
                if len(rows) == count:
                    results[name] = samples
                    continue
                for row, sample in zip(rows, samples, strict=True):
                    results[name][row] = sample
        return {**kept, **{name: _stacked_if_alike(column) for name, column in results.items()}}

    def _groups(self, inputs: _Columns, count: int) -> Iterator[list[int]]:
        """Rows that can run together. Nothing is padded to another shape, since that would change its result."""
        ragged = [
            inputs[info.name] for info in self.model.inputs if inputs[info.name].dtype == object and not info.levels
        ]
        alike = defaultdict(list)
        for row in range(count):
            alike[tuple(column[row].shape for column in ragged)].append(row)
        for rows in alike.values():
            size = 1 if self._row_by_row else self._fixed_batch or len(rows)
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _run(self, inputs: _Columns, count: int) -> _Columns:
        # A fixed batch is filled up with copies of its last row.
        size = count if self._row_by_row else self._fixed_batch or count
        filled = np.minimum(np.arange(size), count - 1) if size > count else slice(None)
        outputs = self.model.run({info.name: _batch_of(info, inputs[info.name][filled]) for info in self.model.inputs})
        if self._row_by_row:
            return {name: np.asarray(value)[np.newaxis] for name, value in outputs.items()}
        return {name: _samples_of(name, value, size)[:count] for name, value in outputs.items()}


def _merged(source: FilePath, weights: FilePath | None) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        merge(source, weights, output=Path(folder, "merged"))
        return Path(folder, "merged").read_bytes()


def _columns_of(model: Model, renamed: Mapping[str, str]) -> dict[str, str]:
    names = [info.name for info in model.inputs]
    if not names:
        raise UnsupportedError("the model has no input to take the rows")
    if unknown := [name for name in renamed if name not in names]:
        raise InvalidArgumentError(f"the model has no input named {unknown[0]!r}; it has {names}")
    if nested := [info.name for info in model.inputs + model.outputs if info.is_list or info.levels > 1]:
        raise UnsupportedError(f"a column cannot hold {nested[0]!r}, which is a list or has nested sequences")
    return {name: renamed.get(name, name) for name in names}


def _as_arrays(name: str, column: _Array) -> _Array:
    """Ray gives rows of unlike shapes, and lists, as objects; and a list of lists as objects within those."""

    def plain(row: Any) -> _Array:
        if row is None:
            raise InvalidArgumentError(f"a row has no value for the input {name!r}")
        row = np.asarray(row)
        return np.stack([plain(item) for item in row]) if row.dtype == object and row.ndim else row

    return _objects([plain(row) for row in column]) if column.dtype == object else column


def _objects(samples: list[_Array]) -> _Array:
    column = np.empty(len(samples), object)
    for row, sample in enumerate(samples):
        column[row] = sample
    return column


def _take(column: _Array, rows: list[int]) -> _Array:
    is_run = rows[-1] - rows[0] + 1 == len(rows)
    return column[rows[0] : rows[-1] + 1] if is_run else column[rows]


def _batch_of(info: TensorInfo, samples: _Array) -> Any:
    if info.levels:
        return Sequences(np.concatenate(list(samples)), [np.cumsum([0, *map(len, samples)])])
    return _stacked_if_alike(samples)


def _samples_of(name: str, value: Any, count: int) -> _Array:
    if isinstance(value, Sequences):
        value = _objects(np.split(value.values, value.offsets[0][1:-1]))
    if value.shape[:1] != (count,):
        raise InvalidArgumentError(
            f"the output {name!r} has the shape {value.shape} for {count} rows, so its first axis is not the batch; "
            "pass row_by_row=True"
        )
    return value


def _stacked_if_alike(column: _Array) -> _Array:
    is_alike = column.dtype == object and len({np.shape(sample) for sample in column}) == 1
    return np.stack(list(column)) if is_alike else column
