"""Runs PaddleOCR's own pipeline, and writes the lines of each picture as JSON.

    run_paddleocr.py PACKAGES OUTPUT PICTURE... [PaddleOCR's options]

It is a program of its own because PaddleOCR, like this repository, has a top-level package named `tools`.
"""

import json
import os
import sys
from pathlib import Path
from unittest import mock

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
packages, output, *rest = sys.argv[1:]
sys.path[:0] = [f"{packages}/paddleocr", packages]
# It imports these at start-up, but only trains with them.
for name in (
    "albumentations",
    "albumentations.augmentations.geometric",
    "albumentations.core.transforms_interface",
    "lmdb",
    "skimage",
    "skimage.morphology._skeletonize",
):
    sys.modules[name] = mock.MagicMock(DualTransform=object, ImageOnlyTransform=object, __version__="2.0")

import cv2  # noqa: E402
from tools.infer import predict_system, utility  # noqa: E402

options, pictures = utility.init_args().parse_known_args(rest)
pipeline = predict_system.TextSystem(options)
results = {}
for picture in pictures:
    boxes, readings, _ = pipeline(cv2.imread(picture))
    results[picture] = [(text, score, box.tolist()) for box, (text, score) in zip(boxes, readings, strict=True)]
Path(output).write_text(json.dumps(results))
