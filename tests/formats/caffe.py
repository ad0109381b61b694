"""Writes small Caffe networks."""

from bench.frameworks.caffe_files import caffemodel


def inputs(arrays):
    shapes = {name: " ".join(f"dim: {size}" for size in array.shape) for name, array in arrays.items()}
    return "".join(f'input: "{name}" input_shape {{ {shape} }}\n' for name, shape in shapes.items())


def layer(kind, bottoms, tops, parameters="", name=None):
    blobs = [f'bottom: "{blob}"' for blob in bottoms] + [f'top: "{blob}"' for blob in tops]
    return f'layer {{ name: "{name or tops[0]}" type: "{kind}" {" ".join(blobs)} {parameters} }}\n'


def write(folder, text, weights=None):
    (folder / "net.prototxt").write_text(text)
    if weights:
        (folder / "net.caffemodel").write_bytes(caffemodel(weights))
    return folder / "net.prototxt"
