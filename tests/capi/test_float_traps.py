from pathlib import Path

import numpy as np
import onnx

from tests.bindings import programs
from tests.onnx.graphs import parse


def test_merging_and_inspecting_ignore_the_hosts_traps(tmp_path):
    text = "g (float[1] x) => (float[1] y) { q = Div(one, zero)  y = Add(x, q) }"
    onnx.save(parse(text, one=np.ones(1, np.float32), zero=np.zeros(1, np.float32)), tmp_path / "model.onnx")
    program = programs.compile_c(Path(__file__).with_name("trap_floats.c"), tmp_path / "trap", "-lm")
    programs.output_of(program, tmp_path / "model.onnx", tmp_path / "model.merged")
    assert (tmp_path / "model.merged").exists()
