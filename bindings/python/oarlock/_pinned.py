"""Host memory for a CUDA model's inputs and outputs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from oarlock import _native


def pinned_zeros(shape: Sequence[int], dtype: DTypeLike = np.float32, *, device: str = "cuda") -> NDArray[Any]:
    """A numpy array in pinned memory, which a CUDA model copies to and from several times faster."""
    return _native.pinned_bytes(math.prod(shape) * np.dtype(dtype).itemsize, device).view(dtype).reshape(shape)
