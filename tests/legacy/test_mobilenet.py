import oarlock
import pytest
from onnx.reference import ReferenceEvaluator

from tests.bindings import programs
from tests.legacy import mobilenet
from tests.legacy.calls import Machine
from tests.legacy.networks import assert_rows, random
from tools.dev.paths import ROOT


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return mobilenet.write(tmp_path_factory.mktemp("mobilenet"), side=64, narrowing=8)


def test_it_matches_the_reference_evaluator_of_onnx(files):
    x = random(2, 3, 64, 64)
    (expected,) = ReferenceEvaluator(str(files[1])).run(None, {"x": x})
    assert_rows(Machine(merged=files[0].read_bytes()).forward(x)[0], expected)


def test_it_compiles_to_the_same_steps_as_onnx(files):
    legacy, onnx = (
        [step.op for step in oarlock.Model(path).profile({"x": random(1, 3, 64, 64)}) if step.backend != "view"]
        for path in files
    )
    assert legacy == onnx


def test_a_forward_on_unchanged_shapes_allocates_nothing(files, tmp_path):
    program = programs.compile_c(ROOT / "tests" / "capi" / "count_allocations.c", tmp_path / "count")
    assert "legacy 0\n" in programs.output_of(program, files[0], "1", "3", "64", "64")
