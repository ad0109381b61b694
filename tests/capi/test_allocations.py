from pathlib import Path

import onnx

from tests.bindings import models, programs


def test_a_run_on_unchanged_shapes_allocates_nothing(tmp_path):
    onnx.save(models.dense(), tmp_path / "dense.onnx")
    program = programs.compile_c(Path(__file__).with_name("count_allocations.c"), tmp_path / "count")
    counts = dict(line.split() for line in programs.output_of(program, tmp_path / "dense.onnx", "2", "3").splitlines())
    assert int(counts.pop("new-outputs")) >= 10, "the counter must see the library's allocations"
    assert counts == {"model": "0", "session": "0", "legacy": "0"}
