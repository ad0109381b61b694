import re
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from tests.bindings import models
from tests.cli.command import bad_news, ended_with, report, text
from tests.formats import caffe
from tests.formats.test_tensorflow import constant, node, placeholder
from tests.onnx import graphs
from tests.support import paddle_files
from tools.dev.paths import ROOT

SVG = "{http://www.w3.org/2000/svg}"


def test_inspect():
    found = report("inspect", "dense.onnx")
    assert found["inputs"] == [{"name": "x", "dtype": "float32", "shape": [None, 3], "is_list": False}]
    assert (found["format"], found["parameters"]) == ("ONNX", 160)
    assert sum(group["count"] for group in found["operators"]) == len(found["steps"]) > 0
    assert "[?, 40]" in text("inspect", "dense.onnx", "--steps")
    assert (found["flops"], found["unsupported"]) == (2 * 3 * 40, [])


@pytest.mark.parametrize(
    ("call", "shape", "weights", "multiplications"),
    [
        ("Conv <strides = [2, 2], group = 2> (x, w)", [2, 4, 9, 9], {"w": (6, 2, 3, 3)}, 2 * 6 * 4 * 4 * 2 * 3 * 3),
        ("ConvTranspose <strides = [2, 2]> (x, w)", [1, 4, 5, 5], {"w": (4, 6, 2, 2)}, 4 * 5 * 5 * 6 * 2 * 2),
        ("Gemm <transA = 1> (x, w)", [7, 2], {"w": (7, 5)}, 2 * 7 * 5),
        ("LSTM <hidden_size = 5> (x, w, r)", [9, 2, 3], {"w": (1, 20, 3), "r": (1, 20, 5)}, 9 * 2 * 20 * (3 + 5)),
    ],
)
def test_flops_are_twice_the_multiplications(call, shape, weights, multiplications):
    source = f"g (float[{', '.join('abcd'[: len(shape)])}] x) => (float[] y) {{ y = {call} }}"
    onnx.save(graphs.parse(source, **{name: graphs.noise(*size) for name, size in weights.items()}), "one.onnx")
    assert report("inspect", "one.onnx", "--shape", ",".join(map(str, shape)))["flops"] == 2 * multiplications
    assert report("inspect", "one.onnx")["flops"] is None
    assert "give --shape" in text("inspect", "one.onnx")


def test_work_that_depends_on_data_is_left_out_and_said_so():
    source = """g (float[2, 3] x, bool[2] keep) => (float[] y) {
        a = MatMul(x, w)  b = Compress <axis = 0> (a, keep)  y = MatMul(b, w) }"""
    onnx.save(graphs.parse(source, w=graphs.noise(3, 3)), "some.onnx")
    found = report("inspect", "some.onnx")
    assert (found["flops"], found["uncounted_nodes"]) == (2 * 2 * 3 * 3, 1)


def unloadable_onnx(folder):
    nodes = [("Odd", ["x"], "t"), ("MatMul", ["t", "w"], "y")]
    onnx.save(models.model(nodes, [models.port("x", [1, 3])], [models.port("y")], w=models.WEIGHT), "m.onnx")
    return "m.onnx", "ONNX", 120


def unloadable_paddle(folder):
    weights = {"w": models.WEIGHT}
    operators = [
        paddle_files.operator("Odd", {"X": "x"}, {"Out": "t"}),
        paddle_files.operator("mul", {"X": "t", "Y": "w"}, {"Out": "y"}),
    ]
    graph = paddle_files.graph(operators, {"x": (1, 3)}, ["y"], weights)
    paddle_files.write(folder, {"m.pdmodel": graph, "m.pdiparams": paddle_files.combined(weights)})
    return "m.pdmodel", "Paddle ProgramDesc", 120


def unloadable_caffe(folder):
    layers = caffe.inputs({"x": np.zeros((1, 3))}) + caffe.layer("Odd", ["x"], ["t"])
    layers += caffe.layer("InnerProduct", ["t"], ["y"], "inner_product_param { num_output: 40 }")
    return caffe.write(folder, layers, {"y": [models.WEIGHT.T, models.BIAS]}), "Caffe", 160


def unloadable_tensorflow(folder):
    nodes = placeholder("x") + node("t", "Odd", "x") + constant("w", "float_val: 1", shape=[3, 40])
    (folder / "m.pbtxt").write_text(nodes + node("y", "MatMul", "t", "w"))
    return "m.pbtxt", "TensorFlow GraphDef", 120


def unloadable_legacy(folder):
    config = (ROOT / "samples" / "legacy" / "classifier.config").read_text().replace('"fc"', '"Odd"', 1)
    for old, new in {"features": "x", "hidden": "t", "classes": "y"}.items():
        config = config.replace(old, new)
    (folder / "m.config").write_text(config)
    return "m.config", "legacy Paddle", 64


@pytest.mark.parametrize(
    "write", [unloadable_onnx, unloadable_paddle, unloadable_caffe, unloadable_tensorflow, unloadable_legacy]
)
def test_a_model_that_cannot_be_loaded_is_still_described(folder, write):
    path, format_name, parameters = write(folder)
    found = bad_news("inspect", path)
    assert (found["format"], found["parameters"]) == (format_name, parameters)
    assert [port["name"] for port in found["inputs"] + found["outputs"]] == ["x", "y"]
    assert found["unsupported"] == [{"op": "Odd", "count": 1, "first_node": "t", "reason": ""}]
    done = ended_with(3, "inspect", path, "--draw", "graph.svg")
    assert re.search(r"1 +Odd +t\n", done.stdout) and "not drawn" in done.stderr


def panels(path, kind):
    groups = ElementTree.parse(path).findall(f"{SVG}g")
    return [[label.text for label in group.findall(f"{SVG}text[@class='{kind}']")] for group in groups]


def test_the_graph_is_drawn_before_and_after_fusion(folder):
    text("inspect", "dense.onnx", "--draw", "graph.SVG")
    before, after = panels("graph.SVG", "op")
    assert before == ["Before fusion: 3 nodes", "input", "MatMul", "Add", "Relu", "output"]
    assert after[1:] == ["input", "MatMul + bias + Relu", "output"]
    assert len(ElementTree.parse("graph.SVG").findall(f".//{SVG}path")) == 4 + 2
    text("inspect", "dense.onnx", "--draw", "graph.dot")
    assert (folder / "graph.dot").read_text().count(" -> ") == 4 + 2


def test_names_stay_text_in_a_drawing(folder):
    name = '</text><a href="x">&amp;\\N"]; 图\n\uffff??'
    model = models.model([("Neg", ["x"], "y", {"name": name})], [models.port("x")], [models.port("y")])
    (folder / "odd.onnx").write_bytes(model.SerializeToString().replace(b"??", b"\xff\xc3"))
    shown = '</text><a href="x">&amp;\\N"]; 图\\x0a\\uffff\ufffd\ufffd'
    text("inspect", "odd.onnx", "--draw", "graph.svg")
    assert panels("graph.svg", "name") == [["x", shown, "y"]] * 2
    assert r"\uffff\xff\xc3" in text("inspect", "odd.onnx", "--steps", "--draw", "graph.dot")
    label = re.search(r'n0_1 \[label="Neg\\n([^"]*)\\nany shape"\];', (folder / "graph.dot").read_text())[1]
    assert re.sub(r"\\(\\)|&#(\d+);", lambda found: found[1] or chr(int(found[2])), label) == shown
