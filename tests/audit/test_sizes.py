"""Size budgets for the stripped library, and builds that leave parts out."""

import pytest

from tests.audit import case
from tests.audit.tree import Tree
from tools.dev import cmake

MB = 1_000_000


def build_variant(target, preset, options, root):
    cmake.install(cmake.build(preset, options=[*options, "-DOARLOCK_BUILD_COMPANIONS=OFF"]), root)
    return Tree(target, root)


@pytest.mark.on("linux-x64")
def test_x86_64_with_every_importer_is_under_6_mb(tree):
    assert tree.shared.stat().st_size < 6 * MB


@pytest.mark.on("linux-armv7")
def test_armv7_with_one_importer_is_under_2_mb(tree, work):
    options = [f"-DOARLOCK_WITH_{name}=OFF" for name in ("CAFFE", "LEGACY", "PADDLE", "TENSORFLOW")]
    small = build_variant(tree.target, tree.target.name, options, work / "small")
    assert small.shared.stat().st_size < min(2 * MB, tree.shared.stat().st_size)
    small.run(work, small.build(work, "client.c"))


@pytest.mark.on("linux-x64")
def test_a_build_with_one_importer_and_no_simd_back_end_is_smaller_and_runs(tree, work):
    small = build_variant(tree.target, "minimal", [], work / "small")
    assert small.shared.stat().st_size < tree.shared.stat().st_size
    small.run(work, small.build(work, "client.c"))
    assert small.run_model(work, "model.onnx", [case.INPUT])[0] == "reference"
