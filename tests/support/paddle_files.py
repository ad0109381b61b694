"""Writes small Paddle models straight from the format's description, without PaddlePaddle."""

import struct

import numpy as np

from bench.wire import field

FLOAT32, DENSE_TENSOR = 5, 7


def tensor_desc(shape):
    return field(1, FLOAT32) + field(2, shape)


def variable(name, shape, is_weight=False, levels=0):
    kind = field(1, DENSE_TENSOR) + field(3, field(1, tensor_desc(shape)) + field(2, levels))
    return field(1, name) + field(2, kind) + field(3, is_weight)


def operator(kind, inputs, outputs, **attributes):
    def slots(named):
        return [field(1, slot) + field(2, name) for slot, name in named.items()]

    def attribute(name, value):
        if value and isinstance(value, list) and isinstance(value[0], str):
            return field(1, name) + field(2, 5) + field(8, value)
        code, number = {int: (0, 3), float: (1, 4), str: (2, 5), list: (3, 6), bool: (6, 10)}[type(value)]
        return field(1, name) + field(2, code) + field(number, value)

    listed = [attribute(*pair) for pair in attributes.items()]
    return field(1, slots(inputs)) + field(2, slots(outputs)) + field(3, kind) + field(4, listed)


def graph(operators, inputs, outputs, weights=(), sequences=()):
    """`inputs` maps names to shapes, and `weights` names to arrays. The `sequences` have one level of offsets."""
    variables = [variable(name, shape, levels=int(name in sequences)) for name, shape in inputs.items()]
    variables += [variable(name, (-1, -1), levels=1) for name in outputs if name in sequences]
    variables += [variable(name, array.shape, True) for name, array in dict(weights).items()]
    # The columns give the order, so the operators may come in any.
    feeds = [operator("feed", {"X": "feed"}, {"Out": name}, col=i) for i, name in enumerate(inputs)][::-1]
    fetches = [operator("fetch", {"X": name}, {"Out": "fetch"}, col=i) for i, name in enumerate(outputs)][::-1]
    return field(1, field(1, 0) + field(2, -1) + field(3, variables) + field(4, [*feeds, *operators, *fetches]))


def record(array):
    desc = tensor_desc(array.shape)
    return bytes(16) + struct.pack("<i", len(desc)) + desc + array.astype("<f4").tobytes()


def combined(weights):
    return b"".join(record(weights[name]) for name in sorted(weights))


# A dense layer. By name, w10 comes before w2 and the unused weight lies between them.
RANDOM = np.random.default_rng(0)
WEIGHTS = {"w2": RANDOM.normal(size=(6, 3)), "w10": RANDOM.normal(size=3), "w11_unused": np.ones((2, 2))}
DENSE_OPERATORS = [
    operator("mul", {"X": "x", "Y": "w2"}, {"Out": "product"}),
    operator("elementwise_add", {"X": "product", "Y": "w10"}, {"Out": "y"}, axis=1),
]
DENSE = graph(DENSE_OPERATORS, {"x": (-1, 2, 3)}, ["y"], WEIGHTS)
PARAMETERS = combined(WEIGHTS)
COMBINED = {"model.pdmodel": DENSE, "model.pdiparams": PARAMETERS}
SEPARATE = {"__model__": DENSE, **{name: record(array) for name, array in WEIGHTS.items()}}
X = RANDOM.normal(size=(4, 2, 3)).astype(np.float32)


def assert_is_dense_layer(model):
    np.testing.assert_allclose(model.run({"x": X})["y"], X.reshape(4, 6) @ WEIGHTS["w2"] + WEIGHTS["w10"], atol=1e-5)


def write(folder, files):
    """Returns the path of the first file."""
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / next(iter(files))
