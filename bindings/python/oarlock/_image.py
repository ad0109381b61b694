"""From 8-bit pixels to a model's input."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oarlock import _native
from oarlock._errors import InvalidArgumentError

# Each is in the order of its C enumeration.
PixelFormat = Literal["rgb", "bgr", "rgba", "bgra", "gray"]
Fit = Literal["stretch", "cover", "pad", "pad_top_left"]
Filter = Literal["linear", "nearest", "antialias"]
Layout = Literal["nchw", "nhwc"]
ChannelOrder = Literal["rgb", "bgr"]

_CHOICES = {
    "format": get_args(PixelFormat),
    "fit": get_args(Fit),
    "filter": get_args(Filter),
    "layout": get_args(Layout),
    "channel_order": get_args(ChannelOrder),
}
_BATCH_TYPES = (np.dtype(np.float32), np.dtype(np.uint8))
_FORMATS_BY_CHANNELS = {1: ("gray",), 3: ("rgb", "bgr"), 4: ("rgba", "bgra")}
_LARGEST_INT32 = 2**31 - 1


class ImageMapping(NamedTuple):
    """Takes a point of the tensor back to the picture: picture_x = tensor_x * scale_x + offset_x."""

    scale_x: float
    scale_y: float
    offset_x: float
    offset_y: float


def image_to_tensor(
    image: ArrayLike,
    batch: NDArray[Any],
    slot: int = 0,
    *,
    format: PixelFormat | None = None,
    crop: tuple[int, int, int, int] = (0, 0, 0, 0),
    fit: Fit = "stretch",
    filter: Filter = "linear",
    layout: Layout = "nchw",
    channel_order: ChannelOrder = "rgb",
    mean: float | Sequence[float] = 0.0,
    scale: float | Sequence[float] = 1.0,
    pad: float | Sequence[float] = 0.0,
) -> ImageMapping:
    """Crops, resizes, pads, reorders and normalises a picture into `batch[slot]`, as (pixel - mean) * scale.

    Args:
        image: uint8 pixels of shape (height, width) or (height, width, channels), such as a Pillow image.
        batch: A contiguous float32 or uint8 array with four axes and 1 or 3 channels.
        format: The order of the picture's channels. The default is "gray", "rgb" or "rgba"; OpenCV's is "bgr".
        crop: The x, y, width and height of the part to use. A width or height of 0 reaches the edge.
        fit: What happens when the picture's proportions are not the tensor's.
        filter: "linear" is OpenCV's INTER_LINEAR, and "antialias" is Pillow's BILINEAR.
        layout, channel_order: Those of `batch`.
        mean, scale, pad: One number, or one for each channel of `batch`. `pad` is a pixel value.
    """
    pixels, code = pixels_and_format(image, format)
    if not (isinstance(batch, np.ndarray) and batch.dtype in _BATCH_TYPES and batch.flags.carray):
        raise InvalidArgumentError("batch must be a writable, contiguous numpy array of float32 or uint8")
    if not 0 <= slot <= _LARGEST_INT32:
        raise InvalidArgumentError(f"the batch has no slot {slot}")
    x, y, width, height = crop
    choices = [
        _index(fit, "fit"),
        _index(filter, "filter"),
        _index(layout, "layout"),
        _index(channel_order, "channel_order"),
    ]
    values = [*_per_channel(mean, "mean"), *_per_channel(scale, "scale"), *_per_channel(pad, "pad")]
    return ImageMapping(*_native.image_to_tensor(pixels, code, batch, slot, [x, y, width, height, *choices], values))


def pixels_and_format(image: ArrayLike, format: PixelFormat | None) -> tuple[NDArray[np.uint8], int]:
    """A picture as the extension module takes it."""
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
        raise InvalidArgumentError("a Pillow image must be in mode L, RGB or RGBA; call its convert method")
    pixels = _rows_of_pixels(np.asarray(image))
    formats = _FORMATS_BY_CHANNELS[pixels.shape[2]]
    if format is not None and format not in formats:
        raise InvalidArgumentError(f"a picture of {pixels.shape[2]} channels is one of {formats}, not {format!r}")
    return pixels, _index(format or formats[0], "format")


def _rows_of_pixels(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Rows may lie anywhere, so a slice or an upside-down view is not copied."""
    pixels = array[:, :, None] if array.ndim == 2 else array
    is_picture = pixels.ndim == 3 and pixels.shape[2] in _FORMATS_BY_CHANNELS and max(pixels.shape) <= _LARGEST_INT32
    if pixels.dtype != np.uint8 or not is_picture:
        raise InvalidArgumentError(
            f"a picture is uint8 [height, width] or [height, width, 1, 3 or 4], not {array.dtype} {array.shape}"
        )
    _, width, channels = pixels.shape
    has_packed_rows = pixels[:1].flags.c_contiguous and width * channels <= abs(pixels.strides[0]) <= _LARGEST_INT32
    return pixels if has_packed_rows else pixels.copy()


def _index(choice: str, name: str) -> int:
    known = _CHOICES[name]
    if choice not in known:
        raise InvalidArgumentError(f"{name} must be one of {known}, not {choice!r}")
    return known.index(choice)


def _per_channel(value: Any, name: str) -> Sequence[float]:
    values = tuple(value) if hasattr(value, "__len__") else (value,)
    if len(values) not in (1, 3):
        raise InvalidArgumentError(f"{name} must be one number or three, not {len(values)}")
    return values * (3 // len(values))
