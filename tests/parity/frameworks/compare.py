import os

import numpy as np
import pytest

from bench.runtimes import TOLERANCE, relative_error

DEVICES = ("reference", "cpu")

slow = pytest.mark.skipif(not os.environ.get("OARLOCK_SLOW_TESTS"), reason="`./dev full` runs it")


def assert_close(actual, expected, tolerance=TOLERANCE):
    """For sequences of arrays."""
    for ours, theirs in zip(actual, map(np.asarray, expected), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert relative_error(ours.astype(np.float64), theirs.astype(np.float64)) <= tolerance


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
