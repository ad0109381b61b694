"""Runs the on_device files where there is a GPU, PyTorch and the CUDA module."""

import oarlock
import pytest

from tests.bindings import models

try:
    oarlock.Model(models.dense().SerializeToString(), device="cuda")
except oarlock.DeviceError as error:
    pytest.skip(f"there is no GPU to test: {error}", allow_module_level=True)
pytest.importorskip("torch")

from tests.cuda.on_device import DeviceMemory, Errors, RealModels  # noqa: F401
from tests.cuda.on_device_libraries import Libraries  # noqa: F401
