"""Writes legacy configs as text, and their parameter records."""

import struct
import tempfile
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from tests.legacy.calls import Machine, as_slot


def text(message):
    def field(name, value):
        if isinstance(value, dict):
            return f"{name} {{\n{text(value)}}}\n"
        return f'{name}: "{value}"\n' if isinstance(value, str) else f"{name}: {value}\n"

    lists = {name: value if isinstance(value, list) else [value] for name, value in message.items()}
    return "".join(field(name, value) for name, values in lists.items() for value in values if value is not None)


def record(values, dtype=np.float32):
    return struct.pack("<iIQ", 0, np.dtype(dtype).itemsize, values.size) + values.astype(dtype).tobytes()


class Network:
    def __init__(self):
        self.layers, self.parameters, self.inputs, self.groups = [], {}, [], []
        self.open_groups = []

    def parameter(self, values):
        """Takes values, the name of an earlier parameter, or None."""
        if values is None or isinstance(values, str):
            return values
        name = f"w{len(self.parameters)}"
        self.parameters[name] = np.asarray(values, np.float32)
        return name

    def add(self, kind, inputs=(), size=None, *, weights=(), bias=None, confs=(), act=None, name=None, **fields):
        entries = [{"input_layer_name": source} for source in inputs]
        for entry, values in zip(entries, weights, strict=False):
            entry["input_parameter_name"] = self.parameter(values)
        for entry, conf in zip(entries, confs, strict=False):
            entry.update(conf)
        name = name or f"{kind}{len(self.layers)}"
        self.layers.append(
            dict(name=name, type=kind, size=size, active_type=act, inputs=entries, **fields)
            | {"bias_parameter_name": self.parameter(bias)}
        )
        if self.open_groups:
            self.open_groups[-1]["layer_names"].append(name)
        return name

    def data(self, size, **fields):
        self.inputs.append(self.add("data", size=size, **fields))
        return self.inputs[-1]

    def project(self, source, kind, size, weight=None, **fields):
        return self.add("mixed", [source], size, weights=[weight], confs=[projection(kind, 0, size)], **fields)

    @contextmanager
    def group(self, **fields):
        group = dict(name=self.add("recurrent_layer_group"), is_recurrent_layer_group=True, **fields)
        group |= {key: [] for key in ("layer_names", "in_links", "out_links", "memories")}
        self.groups.append(group)
        self.open_groups.append(group)
        yield group
        self.open_groups.pop()

    def step(self, outer, size):
        inner = self.add("scatter_agent", size=size)
        self.open_groups[-1]["in_links"].append(dict(layer_name=outer, link_name=inner))
        return inner

    def memory(self, size, of=None, **boot):
        """With nothing to remember it is a static input."""
        agent = self.add("agent", size=size)
        self.open_groups[-1]["memories"].append(dict(layer_name=of or agent, link_name=agent, **boot))
        return agent

    def gather(self, group, inner):
        outer = self.add("data" if "generator" in group and not group["out_links"] else "gather_agent")
        group["out_links"].append(dict(layer_name=inner, link_name=outer))
        return outer

    def config(self, *outputs):
        parameters = [dict(name=name, size=values.size) for name, values in self.parameters.items()]
        return text(
            dict(type="nn", layers=self.layers, parameters=parameters, sub_models=self.groups)
            | dict(input_layer_names=self.inputs, output_layer_names=list(outputs) or [self.layers[-1]["name"]])
        ).encode()

    def save(self, folder, *outputs):
        for name, values in self.parameters.items():
            (folder / name).write_bytes(record(values))
        (folder / "network.txt").write_bytes(self.config(*outputs))
        return folder / "network.txt"

    def machine(self, *outputs):
        with tempfile.TemporaryDirectory() as folder:
            return Machine(self.save(Path(folder), *outputs).read_bytes()).load(folder)


def run_layer(kind, slots, size=None, **fields):
    """The output slot of one layer, which reads each of the slots."""
    network = Network()
    widths = [1 if slot.value is None else slot.value[0].size for slot in map(as_slot, slots)]
    network.add(kind, [network.data(width) for width in widths], size, **fields)
    return network.machine().forward(*slots)[0]


def projection(kind, input_size, output_size, **fields):
    return {"proj_conf": dict(type=kind, name="p", input_size=input_size, output_size=output_size, **fields)}


def per_axis(name, values, horizontal=None):
    return dict(zip((horizontal or name, f"{name}_y", f"{name}_z"), reversed(values), strict=False))


def image_conf(shape):
    return dict(channels=shape[1], **per_axis("img_size", shape[2:]))


def conv_conf(shape, kernel, stride, padding, groups=1, **fields):
    """The image's size is in both places, since a transposed convolution reads it from the output's."""
    window = per_axis("filter_size", kernel) | per_axis("stride", stride) | per_axis("padding", padding)
    sizes = image_conf(shape) | per_axis("output", shape[2:], "output_x")
    return window | sizes | dict(groups=groups, filter_channels=shape[1] // groups, caffe_mode=True) | fields


def pool_conf(kind, shape, kernel, stride, padding, **fields):
    window = per_axis("size", kernel, "size_x") | per_axis("stride", stride) | per_axis("padding", padding)
    return dict(pool_type=kind, output_x=0, **window, **image_conf(shape), **fields)


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def split(rows, starts):
    return [rows[first:end] for first, end in pairwise(starts)]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def assert_rows(slot, expected, starts=None, sub_starts=None):
    expected = np.asarray(expected)
    np.testing.assert_allclose(slot.value, expected.reshape(len(expected), -1), rtol=1e-5, atol=1e-5, strict=False)
    assert slot.value.shape == (len(expected), expected[0].size)
    assert (slot.starts, slot.sub_starts) == (starts, sub_starts)
