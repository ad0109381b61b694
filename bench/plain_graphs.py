"""Graphs of any size in a few simple forms, and their files in every format."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bench.wire import field

SHAPE = (1, 2, 2, 2)


class Node(NamedTuple):
    kind: str  # tanh, pool (of one pixel), add or concat (along axis 1).
    inputs: list[str]
    name: str


@dataclass
class Graph:
    inputs: list[str]
    nodes: list[Node]
    outputs: list[str]


def _spokes(count: int) -> list[Node]:
    return [Node("tanh", ["x"], f"s{i}") for i in range(count)]


def _sum(names: list[str]) -> list[Node]:
    return [Node("add", [f"a{i - 1}" if i else names[0], name], f"a{i}") for i, name in enumerate(names[1:])]


def chain(count: int) -> Graph:
    nodes = [Node("pool" if i % 2 else "tanh", [f"n{i - 1}" if i else "x"], f"n{i}") for i in range(count)]
    return Graph(["x"], nodes, [nodes[-1].name])


def fan_out(count: int) -> Graph:
    spokes = _spokes(count - 2)
    return Graph(["x"], [*spokes, Node("concat", [node.name for node in spokes], "c"), Node("pool", ["c"], "y")], ["y"])


def long_lived(count: int) -> Graph:
    """A chain whose every link is read again at the end, last first."""
    links = chain(count // 2).nodes
    total = _sum([node.name for node in reversed(links)])
    return Graph(["x"], links + total, [total[-1].name])


def many_inputs(count: int) -> Graph:
    inputs = [f"x{i}" for i in range(count + 1)]
    return Graph(inputs, _sum(inputs), [f"a{count - 1}"])


def many_outputs(count: int) -> Graph:
    return Graph(["x"], _spokes(count), [f"s{i}" for i in range(count)])


def onnx(graph: Graph) -> bytes:
    kinds = {"tanh": "Tanh", "pool": "MaxPool", "add": "Add", "concat": "Concat"}
    attributes = {
        "pool": field(5, field(1, "kernel_shape") + field(8, [1, 1]) + field(20, 7)),
        "concat": field(5, field(1, "axis") + field(3, 1) + field(20, 2)),
    }
    nodes = [
        field(1, inputs) + field(2, name) + field(4, kinds[kind]) + attributes.get(kind, b"")
        for kind, inputs, name in graph.nodes
    ]
    declared = field(2, field(1, field(1, 1) + field(2, field(1, [field(1, size) for size in SHAPE]))))
    inputs = field(11, [field(1, name) + declared for name in graph.inputs])
    outputs = field(12, [field(1, name) for name in graph.outputs])
    return field(1, 8) + field(7, field(1, nodes) + inputs + outputs) + field(8, field(2, 17))


def paddle(graph: Graph) -> bytes:
    def operator(kind: str, inputs: dict[str, Any], output: str, *attributes: bytes) -> bytes:
        slots = field(1, [field(1, slot) + field(2, names) for slot, names in inputs.items()])
        return slots + field(2, field(1, "Out") + field(2, output)) + field(3, kind) + field(4, attributes)

    def number(name: str, value: int) -> bytes:
        return field(1, name) + field(2, 0) + field(3, value)

    pool = [field(1, "pooling_type") + field(2, 2) + field(5, "max")]
    for name, size in (("ksize", 1), ("strides", 1), ("paddings", 0)):
        pool.append(field(1, name) + field(2, 3) + field(6, [size, size]))
    kinds = {"tanh": ("tanh", []), "pool": ("pool2d", pool), "concat": ("concat", [number("axis", 1)])}
    operators = [operator("feed", {"X": "feed"}, name, number("col", i)) for i, name in enumerate(graph.inputs)]
    for kind, inputs, name in graph.nodes:
        if kind == "add":
            operators.append(operator("elementwise_add", dict(zip("XY", inputs, strict=True)), name))
        else:
            operators.append(operator(kinds[kind][0], {"X": inputs}, name, *kinds[kind][1]))
    operators += [operator("fetch", {"X": name}, "fetch", number("col", i)) for i, name in enumerate(graph.outputs)]
    declared = field(2, field(1, 7) + field(3, field(1, field(1, 5) + field(2, SHAPE))))
    variables = [field(1, name) + declared for name in graph.inputs]
    return field(1, field(1, 0) + field(2, -1) + field(3, variables) + field(4, operators))


def paddle_json(graph: Graph) -> bytes:
    ids: dict[str, int] = {}
    operators = []
    types = {int: "0.a_i32", str: "0.a_str", list: "1.a_intarray"}

    def add(kind: str, inputs: list[str], output: str, /, **attributes: Any) -> None:
        ids[output] = len(ids) + 1
        listed = [{"N": key, "AT": {"#": types[type(value)], "D": value}} for key, value in attributes.items()]
        result = {"%": ids[output], "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, SHAPE if not inputs else []]}}
        operators.append({"#": kind, "A": listed, "I": [{"%": ids[name]} for name in inputs], "O": [result]})

    for name in graph.inputs:
        add("1.data", [], name, name=name)
    add("1.full_int_array", [], "ones", value=[1, 1], dtype=3)
    add("1.full_int_array", [], "axis", value=[1], dtype=3)
    for kind, inputs, name in graph.nodes:
        if kind == "concat":
            add("0.combine", inputs, "parts")
            add("1.concat", ["parts", "axis"], name)
        elif kind == "pool":
            add("1.pool2d", [*inputs, "ones"], name, pooling_type="max", strides=[1, 1], paddings=[0, 0])
        else:
            add(f"1.{kind}", inputs, name)
    for i, name in enumerate(graph.outputs):
        add("1.fetch", [name], f"fetched {name}", name=name, col=i)
    program = {"regions": [{"blocks": [{"args": [], "ops": operators}]}]}
    return json.dumps({"base_code": {"magic": "pir", "version": 1}, "program": program}).encode()


def tensorflow(graph: Graph) -> bytes:
    def node(name: str, kind: str, inputs: list[str], **attributes: bytes) -> bytes:
        listed = [field(1, key) + field(2, value) for key, value in attributes.items()]
        return field(1, name) + field(2, kind) + field(3, inputs) + field(5, listed)

    ones = field(1, field(3, [1, 1, 1, 1]))
    kinds = {"tanh": "Tanh", "pool": "MaxPool", "add": "AddV2", "concat": "ConcatV2"}
    attributes = {"pool": {"ksize": ones, "strides": ones, "padding": field(2, "VALID")}}
    nodes = [node(name, "Placeholder", [], dtype=field(6, 1)) for name in graph.inputs]
    for kind, inputs, name in graph.nodes:
        if kind == "concat":
            nodes.append(node("axis", "Const", [], value=field(8, field(1, 3) + field(7, 1))))
        nodes.append(node(name, kinds[kind], inputs + ["axis"] * (kind == "concat"), **attributes.get(kind, {})))
    return field(1, nodes)


def caffe(graph: Graph) -> bytes:
    kinds = {"tanh": '"TanH"', "pool": '"Pooling" pooling_param { kernel_size: 1 }'}
    kinds |= {"add": '"Eltwise"', "concat": '"Concat"'}
    shape = " ".join(f"dim: {size}" for size in SHAPE)
    lines = [f'input: "{name}" input_shape {{ {shape} }}' for name in graph.inputs]
    for kind, inputs, name in graph.nodes:
        bottoms = " ".join(f'bottom: "{bottom}"' for bottom in inputs)
        lines.append(f'layer {{ name: "{name}" type: {kinds[kind]} {bottoms} top: "{name}" }}')
    return "\n".join(lines).encode()


def legacy(graph: Graph) -> bytes:
    """Its rows are flat, so a clip stands in for the pool."""
    kinds = {"tanh": '"addto" active_type: "tanh"', "pool": '"addto" active_type: "brelu"'}
    kinds |= {"add": '"addto"', "concat": '"concat"'}
    sizes = dict.fromkeys(graph.inputs, 8)
    lines = ['type: "nn"', *(f'layers {{ name: "{name}" type: "data" size: 8 }}' for name in graph.inputs)]
    for kind, inputs, name in graph.nodes:
        sizes[name] = sizes[inputs[0]] * (len(inputs) if kind == "concat" else 1)
        read = " ".join(f'inputs {{ input_layer_name: "{source}" }}' for source in inputs)
        lines.append(f'layers {{ name: "{name}" type: {kinds[kind]} size: {sizes[name]} {read} }}')
    lines += [f'input_layer_names: "{name}"' for name in graph.inputs]
    lines += [f'output_layer_names: "{name}"' for name in graph.outputs]
    return "\n".join(lines).encode()


FORMS: list[Callable[[int], Graph]] = [chain, fan_out, long_lived, many_inputs, many_outputs]
FORMATS: list[Callable[[Graph], bytes]] = [onnx, paddle, paddle_json, tensorflow, caffe, legacy]
