"""Runs Paddle, ONNX, Caffe and TensorFlow models, unconverted.

model = oarlock.Model("model.onnx")
outputs = model.run({"x": array})
"""

# _library comes first: it loads the native library that the extension module needs.
from oarlock._library import __version__, get_include, get_lib

# isort: split
from oarlock._errors import (
    CancelledError,
    DeadlineExceededError,
    DeviceError,
    Error,
    FileError,
    InternalError,
    InvalidArgumentError,
    InvalidModelError,
    OutOfMemoryError,
    UnsupportedError,
)
from oarlock._image import ImageMapping, image_to_tensor
from oarlock._log import set_log_callback
from oarlock._model import Model, Step, TensorInfo, merge
from oarlock._native import CancelToken, DeviceArray
from oarlock._ocr import Ocr, TextLine
from oarlock._pinned import pinned_zeros
from oarlock._sequences import Sequences

__all__ = [
    "CancelToken",
    "CancelledError",
    "DeadlineExceededError",
    "DeviceArray",
    "DeviceError",
    "Error",
    "FileError",
    "ImageMapping",
    "InternalError",
    "InvalidArgumentError",
    "InvalidModelError",
    "Model",
    "Ocr",
    "OutOfMemoryError",
    "Sequences",
    "Step",
    "TensorInfo",
    "TextLine",
    "UnsupportedError",
    "__version__",
    "get_include",
    "get_lib",
    "image_to_tensor",
    "merge",
    "pinned_zeros",
    "set_log_callback",
]
