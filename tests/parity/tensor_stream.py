"""The standard input and output of programs/run_model.c."""

import io
from pathlib import Path

import numpy as np

PROGRAM = Path(__file__).with_name("programs") / "run_model.c"


def encode(arrays):
    return b"".join(np.array([array.ndim, *array.shape], np.int64).tobytes() + array.tobytes() for array in arrays)


def decode(data, dtypes):
    stream = io.BytesIO(data)

    def take(dtype, count):
        return np.frombuffer(stream.read(int(count) * np.dtype(dtype).itemsize), dtype)

    arrays = []
    for dtype in dtypes:
        shape = take(np.int64, take(np.int64, 1)[0])
        arrays.append(take(dtype, shape.prod()).reshape(shape))
    return arrays
