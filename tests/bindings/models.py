"""Small ONNX models, each with the numpy that it must agree with."""

import numpy as np
from onnx import helper, numpy_helper

from tests.support import paddle_files

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.standard_normal((3, 40), dtype=np.float32)
BIAS = RANDOM.standard_normal(40, dtype=np.float32)


def port(name, shape=None, dtype=np.float32):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def model(nodes, inputs, outputs, **weights):
    """Each node is (operator, inputs, output), and then perhaps its attributes."""
    made = [helper.make_node(op, names, [output], **dict(*rest)) for op, names, output, *rest in nodes]
    initializers = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    graph = helper.make_graph(made, "test", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def dense():
    nodes = [("MatMul", ["x", "w"], "product"), ("Add", ["product", "b"], "sum"), ("Relu", ["sum"], "y")]
    return model(nodes, [port("x", ["n", 3])], [port("y", ["n", 40])], w=WEIGHT, b=BIAS)


def dense_sum(x):
    return x @ WEIGHT + BIAS


def dense_result(x):
    return np.maximum(dense_sum(x), 0)


def identity(dtype=np.float32, shape=None):
    return model([("Identity", ["x"], "y")], [port("x", shape, dtype)], [port("y", shape, dtype)])


def two_ways():
    """Its outputs are not in alphabetical order, and its names are not ASCII."""
    nodes = [("Sub", ["左", "b"], "差😀"), ("Add", ["左", "b"], "a/sum")]
    return model(nodes, [port("左", ["n"]), port("b", ["n"])], [port("差😀", ["n"]), port("a/sum", ["n"])])


def appender():
    """Returns the list `items` with `x` at its end."""
    items, longer = (helper.make_tensor_sequence_value_info(name, 1, None) for name in ("items", "longer"))
    return model([("SequenceInsert", ["items", "x"], "longer")], [items, port("x")], [longer])


def counter():
    """Adds 1 to 0, `trips` times, in a branch in a loop."""
    inputs = [port("i", [], np.int64), port("go", [], bool), port("sum", [])]
    add = model([("Add", ["sum", "one"], "more")], [], [port("more", [])], one=np.float32(1)).graph
    nodes = [("Identity", ["go"], "on"), ("If", ["go"], "next", {"then_branch": add, "else_branch": add})]
    body = model(nodes, inputs, [port("on", [], bool), port("next", [])]).graph
    loop = ("Loop", ["trips", "", "zero"], "count", {"body": body})
    return model([loop], [port("trips", [], np.int64)], [port("count", [])], zero=np.float32(0))


def sequences():
    """A Paddle graph. `reversed` is each sequence of `x` backwards, and `sums` their sums plus `shift`."""
    operators = [
        paddle_files.operator("sequence_reverse", {"X": "x"}, {"Y": "reversed"}),
        paddle_files.operator("sequence_pool", {"X": "x"}, {"Out": "pooled"}, pooltype="SUM"),
        paddle_files.operator("elementwise_add", {"X": "pooled", "Y": "shift"}, {"Out": "sums"}),
    ]
    return paddle_files.graph(operators, {"x": (-1, 1), "shift": (1,)}, ["reversed", "sums"], (), ["x", "reversed"])


def unsupported():
    return model([("Scull", ["x"], "t"), ("Feather", ["t"], "y")], [port("x", [1])], [port("y", [1])])


def slow():
    """Squares the identity matrix `x` forty times."""
    nodes = [("MatMul", [f"x{i or ''}"] * 2, f"x{i + 1}") for i in range(40)]
    return model(nodes, [port("x", ["n", "n"])], [port("x40", ["n", "n"])])
