"""Each allocation fails in turn. The call must say so, leak nothing, and leave the library able to do the job."""

import oarlock
import onnx
import pytest

from tests.bindings import models, programs
from tests.embedding import formats


def assert_survives(host, mode, path, shape, folder):
    figures = host("failing_allocations", mode, path, *shape, cwd=folder)
    assert figures["faults"] == 0
    assert figures["allocations"] > 20, "the program must see the library's allocations"
    assert figures["leaks"] == 0


@pytest.mark.parametrize("mode", ["once", "onward", "merge", pytest.param("first", marks=programs.slow)])
def test_each_format(host, mode, dense_layer, tmp_path):
    assert_survives(host, mode, dense_layer, formats.X.shape, tmp_path)


def test_a_folder(host, tmp_path):
    folder = formats.WRITERS["paddle"](tmp_path / "model").parent
    assert_survives(host, "once", folder, formats.X.shape, tmp_path)


def test_a_merged_model(host, tmp_path):
    oarlock.merge(formats.WRITERS["onnx"](tmp_path), output=tmp_path / "model.merged")
    assert_survives(host, "once", tmp_path / "model.merged", formats.X.shape, tmp_path)


def test_convolutions_on_two_threads(host, network, tmp_path):
    assert_survives(host, "once", network, (1, 3, 40, 40), tmp_path)


def test_a_loop_whose_length_depends_on_the_data(host, tmp_path):
    model = models.counter()
    before = [("NonZero", ["x"], "found"), ("Size", ["found"], "trips")]
    graph = models.model(before, [models.port("x", ["n"])], []).graph
    model.graph.node.insert(0, graph.node[1])
    model.graph.node.insert(0, graph.node[0])
    model.graph.input[0].CopyFrom(graph.input[0])
    onnx.save(model, tmp_path / "loop.onnx")
    assert_survives(host, "once", tmp_path / "loop.onnx", (4,), tmp_path)
