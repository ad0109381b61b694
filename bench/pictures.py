"""Times image_to_tensor beside OpenCV, on one thread, after checking that they agree."""

import statistics
import time
from collections.abc import Callable

import cv2
import numpy as np
import oarlock

# The picture's width, height and channels, then the tensor's width and height.
CASES = [
    (224, 224, 3, 224, 224),
    (500, 375, 3, 224, 224),
    (640, 480, 4, 224, 224),
    (1920, 1080, 4, 224, 224),
    (4032, 3024, 3, 224, 224),
    (1280, 720, 3, 640, 640),
    (1920, 1080, 3, 960, 544),
    (320, 240, 3, 640, 640),
    (173, 29, 3, 320, 48),
    (100, 100, 1, 28, 28),
]
MEAN, SCALE = (123.675, 116.28, 103.53), 1 / 58


def median_times(*contenders: Callable[[], object]) -> list[float]:
    samples: list[list[float]] = [[] for _ in contenders]
    for _ in range(20):
        for call, times in zip(contenders, samples, strict=True):
            call()
            start = time.perf_counter()
            for _ in range(5):
                call()
            times.append((time.perf_counter() - start) / 5 * 1e6)
    return [statistics.median(times) for times in samples]


def row(width: int, height: int, channels: int, tensor_width: int, tensor_height: int) -> str:
    picture = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    batch = np.empty((1, min(channels, 3), tensor_height, tensor_width), np.float32)
    size = (tensor_width, tensor_height)

    def ours() -> object:
        return oarlock.image_to_tensor(picture, batch, mean=MEAN, scale=SCALE)

    def theirs() -> np.ndarray:
        # blobFromImage resizes by itself, but would keep the alpha channel.
        colours = cv2.cvtColor(cv2.resize(picture, size), cv2.COLOR_RGBA2RGB) if channels == 4 else picture
        return cv2.dnn.blobFromImage(colours, SCALE, size, MEAN)

    ours()
    np.testing.assert_allclose(batch, theirs(), atol=SCALE, rtol=0)  # OpenCV rounds to whole grey levels.
    own, rival, resize = median_times(ours, theirs, lambda: cv2.resize(picture, size))
    title = f"{width}x{height}x{channels} to {tensor_width}x{tensor_height}"
    return f"{title:<28}{own:>9.1f}{rival:>9.1f}{rival / own:>7.2f}x{resize:>19.1f}"


def report() -> str:
    cv2.setNumThreads(1)
    heading = f"{'One picture, median us':<28}{'oarlock':>9}{'OpenCV':>9}{'ratio':>8}{'its resize alone':>19}"
    return "\n".join([f"OpenCV {cv2.__version__}", heading, *(row(*case) for case in CASES)])
