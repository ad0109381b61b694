"""Answers the requests of cases.py through the Python package."""

import sys

import numpy as np
import oarlock

from tests.bindings.cases import decode, encode, numbers


def run(kind, source, second, device, wanted, inputs):
    weights = second or None
    if kind == "merge":
        oarlock.merge(source, output=second)
        source, weights = second, None
    elif kind == "memory":
        source = bytes.fromhex(source)
        weights = {name: bytes.fromhex(data) for name, data in (item.split("|") for item in second.split(";") if item)}
    with oarlock.Model(source, weights, device=device, outputs=wanted.split(";") if wanted else None) as model:
        return model.run(decode(inputs))


def image(kind, data, picture, settings, values, inputs):
    pixel_format, width, height, stride, slot = numbers(picture)
    *crop, fit, filter, layout, order = numbers(settings)
    mean, scale, pad = np.reshape(numbers(values, float), (3, 3))
    batch = decode(inputs)["batch"].copy()
    mapping = oarlock.image_to_tensor(
        np.frombuffer(bytes.fromhex(data), np.uint8).reshape(height, width, -1)[:: np.sign(stride)],
        batch,
        slot,
        format=("rgb", "bgr", "rgba", "bgra")[pixel_format],
        crop=crop,
        fit=("stretch", "cover", "pad")[fit],
        filter=("linear", "nearest")[filter],
        layout=("nchw", "nhwc")[layout],
        channel_order=("rgb", "bgr")[order],
        mean=mean,
        scale=scale,
        pad=pad,
    )
    return {"batch": batch, "mapping": np.float32(mapping)}


for line in sys.stdin.buffer:
    fields = line.decode().rstrip("\n").split("\t")
    try:
        answer = "ok\t" + encode((image if fields[0] == "image" else run)(*fields))
    except oarlock.Error as error:
        code = "Io" if isinstance(error, oarlock.FileError) else type(error).__name__.removesuffix("Error")
        answer = f"error\t{code}\t{str(error).encode().hex()}"
    sys.stdout.buffer.write(f"{answer}\n".encode())
