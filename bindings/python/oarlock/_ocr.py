"""From pixels to lines of text, with PP-OCR models."""

import os
from typing import NamedTuple

from numpy.typing import ArrayLike

from oarlock import _native
from oarlock._errors import InvalidArgumentError
from oarlock._image import PixelFormat, pixels_and_format
from oarlock._model import encode_path

Source = str | os.PathLike[str] | bytes
Corner = tuple[int, int]


class TextLine(NamedTuple):
    """One line of a picture."""

    text: str
    score: float
    """The mean probability of its characters."""
    box: tuple[Corner, Corner, Corner, Corner]
    """The (x, y) of four pixels, clockwise from the top left."""
    box_score: float
    """The mean probability of text in the box."""
    angle: int
    """How far the box was turned anticlockwise to be read: 0, 90, 180 or 270 degrees."""


class Ocr:
    """A detector, an orientation classifier and a recogniser. Any number of threads may read with it at once.

    The models and the dictionary are all paths, or all the bytes of ONNX files, merged models and a dictionary.

    Args:
        detection: If it is None, each picture is read as one line.
        dictionary: A file with one character on each line, or an inference.yml. The default is the one in the
            recogniser's ONNX metadata or in its own inference.yml.
        orientation: If it is None, no line is taken to be upside down.
        threads, device, precision: As for Model.
        max_side, min_side: The detector sees each picture shrunk or enlarged to within these.
        pixel_threshold, box_threshold: The probability of text that a pixel needs, and that a box needs on average.
        unclip_ratio: A box grows on each side by this times its area over its perimeter.
        min_score: Lines with a lower score are left out.
        line_height: The height of the recogniser's input, if its files do not say and it is not 48.
        batch_size: This many lines of similar proportions are padded to one width.
    """

    def __init__(
        self,
        detection: Source | None,
        recognition: Source,
        dictionary: Source | None = None,
        *,
        orientation: Source | None = None,
        threads: int = 0,
        device: str = "cpu",
        precision: str = "fp32",
        max_side: int | None = None,
        min_side: int | None = None,
        pixel_threshold: float | None = None,
        box_threshold: float | None = None,
        unclip_ratio: float | None = None,
        min_score: float | None = None,
        line_height: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        given = (detection, orientation, recognition, dictionary)
        is_in_memory = isinstance(recognition, bytes)
        if any(source is not None and isinstance(source, bytes) != is_in_memory for source in given):
            raise InvalidArgumentError("the models and the dictionary must be all paths or all bytes")
        sources = [source if source is None or isinstance(source, bytes) else encode_path(source) for source in given]
        sizes = [size or 0 for size in (threads, max_side, min_side, line_height, batch_size)]
        # In C, 0 asks for the default.
        rules = [0 if rule is None else rule or 1e-30 for rule in (pixel_threshold, box_threshold, unclip_ratio)]
        least = 0 if min_score is None else min_score or -1
        self._native = _native.Ocr(sources, is_in_memory, device, precision, sizes, [*rules, least])

    def read(
        self,
        image: ArrayLike,
        *,
        format: PixelFormat | None = None,
        cancel: _native.CancelToken | None = None,
        timeout: float | None = None,
    ) -> list[TextLine]:
        """The lines of a picture, from top to bottom and then from left to right.

        Args:
            image: uint8 pixels of shape (height, width) or (height, width, channels), such as a Pillow image.
            format: The order of the picture's channels. The default is "gray", "rgb" or "rgba"; OpenCV's is "bgr".
            cancel, timeout: As for Model.run.
        """
        return [TextLine(*row) for row in self._native.read(*pixels_and_format(image, format), cancel, timeout)]

    def trim(self) -> None:
        """Frees the scratch memory that reads leave behind, which grows with the largest picture."""
        self._native.trim()

    def close(self) -> None:
        """Frees the models once the reads in progress have ended."""
        self._native.close()

    def __enter__(self) -> "Ocr":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
