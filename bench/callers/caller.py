"""See caller.h."""

import sys
import timeit

import numpy as np
import oarlock

FEATURES = {
    "same": "model.run(inputs, out=kept)",
    "new": "model.run(inputs)",
    "arrays": "model.run({'x': x})['y']",
    "load": "oarlock.Model(path, threads=1).close()",
    "picture": "oarlock.image_to_tensor(pixels, batch)",
}

path = sys.argv[1]
width, picture_width, side = map(int, sys.argv[2:])
model = oarlock.Model(path, threads=1)
x = np.ones((1, width), np.float32)
inputs = {"x": x}
kept = model.run(inputs)
pixels = np.ones((picture_width * 3 // 4, picture_width, 3), np.uint8)
batch = np.ones((1, 3, side, side), np.float32)
for line in sys.stdin:
    feature, runs = line.split()
    print(1e9 * timeit.timeit(FEATURES[feature], number=int(runs), globals=globals()) / int(runs), flush=True)
