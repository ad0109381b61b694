import numpy as np
import oarlock
import onnx
import pytest

from tests.bindings import models, programs
from tests.cli.command import PIXELS, bad_news, ended_with, failure, report, text
from tests.support.picture_files import png


def test_a_sound_model_agrees_with_the_reference():
    found = report("check", programs.DEMO_MODEL, programs.DEMO_PICTURE)
    assert found["first_difference"] is None and 0 < found["outputs"][0]["error"] < 1e-4
    assert "agrees" in text("check", "dense.onnx")


def chain(before, after, ending="Neg"):
    """Exact nodes around one that differs only when it is fused: x * 1e30 is finite, and the folded weight is not."""
    nodes = [("Neg", [f"t{i}"], f"t{i + 1}") for i in range(before)]
    nodes += [("MatMul", [f"t{before}", "w"], "product"), ("Mul", ["product", "scale"], "u0", {"name": "culprit"})]
    nodes += [("Neg", [f"u{i}"], f"u{i + 1}") for i in range(after)] + [(ending, [f"u{after}"], "y")]
    weights = {"w": np.full((3, 3), 1e30, np.float32), "scale": np.full(3, 1e30, np.float32)}
    onnx.save(models.model(nodes, [models.port("t0", [2, 3])], [models.port("y")], **weights), "chain.onnx")
    np.save("x.npy", np.full((2, 3), 1e-30, np.float32))


@pytest.mark.parametrize(("before", "after"), [(0, 0), (3, 90), (57, 21), (100, 0)])
def test_the_first_node_that_differs_is_found_with_fusion_intact(before, after):
    chain(before, after)
    found = bad_news("check", "chain.onnx", "x.npy")["first_difference"]
    assert (found["name"], found["op"], found["index"], found["error"]) == ("culprit", "Mul", before + 1, None)
    assert "Mul 'culprit'" in ended_with(3, "check", "chain.onnx", "x.npy").stdout


def test_a_difference_that_the_outputs_hide_is_found():
    chain(2, 2, "Sign")
    found = bad_news("check", "chain.onnx", "x.npy")
    assert (found["outputs"][0]["error"], found["first_difference"]["name"]) == (0, "culprit")


def test_lists_cross_a_cut():
    nodes = [("SequenceConstruct", ["x", "x"], "pair"), ("Neg", ["x"], "n"), ("SequenceInsert", ["pair", "n"], "all")]
    nodes += [("ConcatFromSequence", ["all"], "y", {"axis": 0})]
    onnx.save(models.model(nodes, [models.port("x", [2, 3])], [models.port("y")]), "lists.onnx")
    assert report("check", "lists.onnx", "x.npy")["outputs"] == [{"name": "y", "error": 0}]


def test_each_picture_of_a_folder_is_checked(folder):
    (folder / "a.png").write_bytes(png(PIXELS))
    (folder / "b.png").write_bytes(programs.DEMO_PICTURE.read_bytes())
    assert [entry["first_difference"] for entry in report("check", programs.DEMO_MODEL, ".")["files"]] == [None] * 2
    assert all(
        entry["first_difference"] for entry in bad_news("check", programs.DEMO_MODEL, ".", "--tolerance", "0")["files"]
    )


def test_check_finds_the_layer_that_causes_the_error():
    random = np.random.default_rng(0)
    weights = {name: random.standard_normal((64, 64), np.float32) for name in "abc"}
    # Layer b ignores a channel whose huge values leave few bits for the others.
    weights["a"][:, 0] *= 1000
    weights["b"][0] = 0
    nodes = [("MatMul", [x, w], y, {"name": w}) for x, w, y in zip("xpq", "abc", "pqy", strict=True)]
    onnx.save(models.model(nodes, [models.port("x", [8, 64])], [models.port("y")], **weights), "three.onnx")
    np.save("x.npy", random.standard_normal((8, 64), np.float32))
    command = ["check", "three.onnx", "x.npy", "--precision", "int16", "--runs", "1"]

    found = report(*command)
    assert found["speedup"] > 0 and not found["made_up"]
    assert found["outputs"][0]["error"] > 1e-3
    assert found["layers"][0]["names"] == ["b"] and len(found["layers"]) == 3
    assert report(*command, "--fp32-layer", "b")["outputs"][0]["error"] < 3e-4
    assert "(3 layers)" in text(*command, "--trials", "0")
    assert "no layer 'd'" in failure(*command, "--fp32-layer", "d")
    assert bad_news(*command, "--tolerance", "1e-3")["first_difference"]["name"] == "b"

    kept = oarlock.Model("three.onnx", precision="int16", fp32_layers="b")
    assert [step.backend for step in kept.steps()] == ["cpu int16", "cpu", "cpu int16"]
