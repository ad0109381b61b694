"""Reads the digit in each of some pictures, as one batch:  python classify.py digits.merged PICTURE...

It needs Pillow, to decode the files.
"""

import sys

import numpy as np
import oarlock
from PIL import Image

model_path, *paths = sys.argv[1:]
model = oarlock.Model(model_path)

batch = np.empty((len(paths), 1, 28, 28), np.float32)
for slot, path in enumerate(paths):
    oarlock.image_to_tensor(Image.open(path).convert("RGB"), batch, slot, filter="antialias", scale=1 / 255)

[probabilities] = model.run({"image": batch}).values()
for path, row in zip(paths, probabilities, strict=True):
    print(f"{path} shows a {row.argmax()} (probability {row.max():.3f})")
