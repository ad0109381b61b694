"""Small files that ask for too much. Each entry is a file, and a pattern for the error that it must get."""

import importlib
import struct

import numpy as np

from bench import plain_graphs
from bench.plain_graphs import Graph, Node
from bench.wire import field
from tests.formats.caffe import layer
from tests.formats.test_tensorflow import constant, function, node, placeholder
from tests.onnx.graphs import parse
from tests.support import paddle_files as paddle

pir = importlib.import_module("tests.import.test_paddle_json")

MILLION = 1_000_000
DEEP = 20_000
TOO_LARGE = "OutOfMemory|larger than the 2 GB"
LOCAL = '<domain: "local", opset_import: ["": 21, "local": 1]>'


def onnx(body, functions="", **weights):
    return parse(f"g (float[1] x) => (y) {{ {body} }} {functions}", **weights).SerializeToString()


def doubling_functions(innermost):
    levels = (f"{LOCAL} F{i} (a) => (c) {{ b = local.F{i + 1}(a) c = local.F{i + 1}(b) }}" for i in range(40))
    return onnx("y = local.F0(x)", "".join(levels) + f"{LOCAL} F40 (a) => (c) {{ {innermost} }}")


def onnx_loop(inputs, body="b = Identity(a)", outputs="b", results="y"):
    graph = f"g (int64 i, bool go, a) => (again, {outputs}) {{ again = Identity(go) {body} }}"
    return onnx(f"{results} = Loop({inputs}, x) <body = {graph}>", n=10**15, few=MILLION, yes=True, wide=[MILLION])


def nested(depth, wrap, innermost=b""):
    """A message in a message, built from the inside out. `wrap` gives a level's bytes before its content of a size."""
    heads, size = [], len(innermost)
    for _ in range(depth):
        heads.append(wrap(size))
        size += len(heads[-1])
    return b"".join(reversed(heads)) + innermost


def head(number, size):
    return bytes([number << 3 | 2]) + field(1, size)[1:]


def onnx_graph_head(size):
    attribute = head(6, size)
    node_head = head(5, size + len(attribute)) + attribute
    return head(1, size + len(node_head)) + node_head


def onnx_files():
    square = {"shape": [MILLION, MILLION]}
    yield "a constant of terabytes", onnx("y = ConstantOfShape(shape)", **square), TOO_LARGE
    yield "an input expanded to terabytes", onnx("y = Expand(x, shape)", **square), TOO_LARGE
    yield "an empty tensor with endless axes", onnx("y = Expand(x, shape)", shape=[2**40, 2**40, 0]), TOO_LARGE
    yield "a range of terabytes", onnx("y = Range(a, b, a)", a=1, b=2**50), TOO_LARGE
    sized_by_data = "n = Mul(x, big) size = Cast<to = 7>(n) y = Expand(x, size)"
    yield "a size that a run computes", onnx(sized_by_data, big=np.float32(1e13)), TOO_LARGE
    yield "a list of 100 million", onnx("e = Expand(x, n) y = SplitToSequence(e)", n=[100 * MILLION]), TOO_LARGE
    constants = " ".join(f"c{i} = ConstantOfShape(n)" for i in range(500))
    joined = f"{constants} y = Concat<axis = 0>({', '.join(f'c{i}' for i in range(500))})"
    yield "constants that together are gigabytes", onnx(joined, n=[16 * MILLION]), TOO_LARGE
    doubled = " ".join(f"c{i + 1} = Concat<axis = 0>(c{i}, c{i})" for i in range(60))
    yield "a constant that doubles", onnx(f"c0 = ConstantOfShape(n) {doubled} y = Neg(c60)", n=[1]), TOO_LARGE
    yield "functions that double", doubling_functions("c = Neg(a)"), "max_nodes"
    yield "empty functions that double", doubling_functions("c = Identity(a)"), "max_nodes"
    filled = "n = Constant<value_ints = [8000]>() k = ConstantOfShape(n) c = Add(a, k)"
    yield "functions that double a constant", doubling_functions(filled), "max_nodes"
    yield "a function that calls itself", onnx("y = local.F(x)", f"{LOCAL} F (a) => (b) {{ b = local.F(a) }}"), "recurs"
    calls = "".join(f"{LOCAL} F{i} (a) => (b) {{ b = local.F{i + 1}(a) }}" for i in range(2000))
    yield "deep calls", onnx("y = local.F0(x)", calls), "max_nesting"
    yield "deep subgraphs", field(1, 8) + field(7, nested(DEEP, onnx_graph_head)) + field(8, field(2, 17)), "damaged"
    yield "a loop of 10^15", onnx_loop('n, ""'), "max_loop_iterations"
    yield "a loop with no end", onnx_loop('"", ""'), "max_loop_iterations"
    yield "a loop that doubles", onnx_loop("n, yes", "b = Concat<axis = 0>(a, a)"), TOO_LARGE
    yield "a loop that piles up", onnx_loop("few, yes", "b = Neg(a) c = Expand(a, wide)", "b, c", "z, y"), TOO_LARGE


def paddle_files():
    fill = paddle.operator("fill_constant", {}, {"Out": "y"}, shape=[MILLION, MILLION], dtype=5, value=1.0)
    yield "a constant of terabytes", paddle.graph([fill], {}, ["y"]), TOO_LARGE

    lists = {"fixed_sizes": [1] * 1000, "fixed_ratios": [1] * 1000, "densities": [64] * 1000}
    boxes = paddle.operator("density_prior_box", {"Input": "x", "Image": "x"}, {"Boxes": "y"}, **lists)
    yield "lists that multiply", paddle.graph([boxes], {"x": [1] * 4}, ["y"]), "max_nodes"

    def loop(block):
        body = field(1, "sub_block") + field(2, 8) + field(12, block)
        return paddle.operator("while", {"Condition": "x"}, {"Out": "y"}) + field(4, body)

    blocks = b"".join(field(1, field(1, i) + field(2, i - 1) + field(4, loop(i + 1))) for i in range(1, 2000))
    yield "deep blocks", paddle.graph([loop(1)], {"x": [1]}, ["y"]) + blocks, "max_nesting"
    yield "a block that holds itself", paddle.graph([loop(0)], {"x": [1]}, ["y"]), "InvalidModel|Unsupported"


def paddle_json_files():
    def document(*operators):
        return pir.document([pir.operator("1.data", [], 1, [1], name="x"), *operators])

    fetch = pir.operator("1.fetch", [2], 3, [], name="y", col=0)
    full = pir.operator("1.full", [], 2, [], shape=[MILLION, MILLION], value=1.0)
    yield "a constant of terabytes", document(full, fetch), TOO_LARGE
    yield (
        "vectors that double",
        document(*(pir.operator("0.combine", [i, i], i + 1, []) for i in range(1, 60))),
        "max_n",
    )
    yield "deep brackets", document()[:-1] + b', "more": ' + b"[" * DEEP, "nested too deeply"


def tensorflow_files():
    x = placeholder("x")
    yield (
        "a constant of terabytes",
        constant("k", "float_val: 1", shape=[MILLION] * 2) + node("y", "Neg", "k"),
        TOO_LARGE,
    )
    shape = constant("shape", f"int_val: {MILLION}", "DT_INT32", [2])
    yield "an input expanded to terabytes", x + shape + node("y", "BroadcastTo", "x", "shape"), TOO_LARGE
    yield "a million parts", x + node("y", "Unpack", "x", num=f"i: {MILLION}"), "max_nodes"
    levels = (
        function(f"f{i}", "c:r:0", node("b", f"f{i + 1}", "a"), node("c", f"f{i + 1}", "b:r:0")) for i in range(40)
    )
    last = function("f40", "c:y:0", node("c", "Neg", "a"))
    yield "functions that double", x + node("y", "f0", "x") + "".join(levels) + last, "max_nodes"
    yield (
        "a function that calls itself",
        x + node("y", "f", "x") + function("f", "g:r:0", node("g", "f", "a")),
        "recurs",
    )
    yield "deep text", x + "debug_info {" + "a {" * DEEP + "}" * DEEP + "}", "too deep"


def caffe_files():
    image = 'input: "x" input_shape { dim: 1 dim: 1 dim: 1 dim: 1 }'
    tiles = (layer("Tile", [a], [b], f"tile_param {{ axis: {i} tiles: {MILLION} }}") for a, b, i in ("xa2", "ay3"))
    yield "an input expanded to terabytes", image + "".join(tiles), TOO_LARGE
    yield "deep text", image + "layer {" + "a {" * DEEP + "}" * DEEP + "}", "too deep"
    yield "deep lists", image + "layer { a: " + "[" * DEEP + "]" * DEEP + "}", "too deep"


def legacy_files():
    start = 'type: "nn" layers { name: "x" type: "data" size: 1 } input_layer_names: "x" output_layer_names: "y"'
    repeat = f'layers {{ name: "y" type: "featmap_expand" num_filters: {2**31} inputs {{ input_layer_name: "x" }} }}'
    yield "an input expanded to gigabytes", start + repeat, TOO_LARGE
    sparse = f'parameters {{ name: "w" size: 0 is_sparse: true format: "csr" dims: 1 dims: {2**40} }}'
    # Long enough to be recognised as text, although binary records follow.
    sparse += f'parameters {{ name: "{"v" * 8192}" size: 0 }}'
    config = (start + 'layers { name: "y" type: "addto" inputs { input_layer_name: "x" } }' + sparse).encode()
    empty_row = struct.pack("<iIQ", 0, 4, 0) + bytes(8)
    yield "a sparse parameter of terabytes", struct.pack("<Q", len(config)) + config + empty_row, TOO_LARGE
    yield "deep text", start + "a {" * DEEP + "}" * DEEP, "too deep"


def merged_files():
    start = b"\x89OARLK\r\n" + struct.pack("<II", 1, 2**32 - 1)
    yield "a file of terabytes", start + struct.pack("<IIQ", 0, 0, 2**50), "truncated"
    yield "a name of gigabytes", start + struct.pack("<IIQ", 2, 2**32 - 1, 0), "truncated"
    yield "deep containers", nested(DEEP, lambda size: start[:8] + struct.pack("<4IQ", 1, 1, 0, 0, size)), "damaged"


def cycles():
    loop = Graph(["x"], [Node("add", ["x", "b"], "a"), Node("tanh", ["a"], "b"), Node("tanh", ["b"], "y")], ["y"])
    for write in set(plain_graphs.FORMATS) - {plain_graphs.paddle_json}:
        yield f"{write.__name__}: a cycle", write(loop), "InvalidModel"
    operators = [pir.operator("1.tanh", [2], 1, []), pir.operator("1.tanh", [1], 2, [])]
    yield "paddle_json: a cycle", pir.document(operators), "before it is defined"


FILES = {name: (file, pattern) for name, file, pattern in sorted(cycles())} | {
    f"{family.__name__.removesuffix('_files')}: {name}": (file, pattern)
    for family in (
        onnx_files,
        paddle_files,
        paddle_json_files,
        tensorflow_files,
        caffe_files,
        legacy_files,
        merged_files,
    )
    for name, file, pattern in family()
}
