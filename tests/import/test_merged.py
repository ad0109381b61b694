"""The merged container, whose layout docs/formats.md gives."""

import shutil
import struct

import numpy as np
import oarlock
import onnx
import pytest

from tests.support.paddle_files import COMBINED, DENSE, PARAMETERS, SEPARATE, assert_is_dense_layer, write

GRAPH, WEIGHTS, NAMED = range(3)


def container(*files, version=1):
    entries = (struct.pack("<IIQ", role, len(name), len(content)) + name + content for role, name, content in files)
    return b"\x89OARLK\r\n" + struct.pack("<II", version, len(files)) + b"".join(entries)


MERGED = container((GRAPH, b"", DENSE), (WEIGHTS, b"", PARAMETERS))
MERGED_SEPARATE = container((GRAPH, b"", DENSE), (NAMED, b"w10", SEPARATE["w10"]), (NAMED, b"w2", SEPARATE["w2"]))


@pytest.mark.parametrize(("files", "expected"), [(COMBINED, MERGED), (SEPARATE, MERGED_SEPARATE)], ids=["one", "many"])
def test_version_1_is_written_and_read(files, expected, tmp_path):
    output = tmp_path / "合并 model.merged"
    oarlock.merge(write(tmp_path / "source", {**files, "notes.txt": b"private"}), output=output)
    assert output.read_bytes() == expected
    assert_is_dense_layer(oarlock.Model(output))
    assert_is_dense_layer(oarlock.Model(expected))


def test_onnx_external_data_is_merged(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[3] x) => (float[3] y) { y = Add(x, w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([1, 2, 3], np.float32), "w"))
    source = tmp_path / "source"
    (source / "data").mkdir(parents=True)
    onnx.save(model, source / "model.onnx", save_as_external_data=True, location="data/w.bin", size_threshold=0)
    oarlock.merge(source, output=tmp_path / "model.merged")
    shutil.rmtree(source)
    assert oarlock.Model(tmp_path).run({"x": np.ones(3, np.float32)})["y"].tolist() == [2, 3, 4]


def test_a_failed_merge_leaves_everything_as_it_was(tmp_path):
    files = {**COMBINED, "old.merged": b"precious", "broken.pdmodel": DENSE}
    path = write(tmp_path, files)
    with pytest.raises(oarlock.FileError, match="missing"):
        oarlock.merge(tmp_path / "broken.pdmodel", output=tmp_path / "old.merged")
    for own in COMBINED:
        with pytest.raises(oarlock.InvalidArgumentError, match="own files"):
            oarlock.merge(path, output=tmp_path / own)
    for output in [tmp_path, tmp_path / "absent" / "model.merged"]:
        with pytest.raises(oarlock.FileError, match="cannot write"):
            oarlock.merge(path, output=output)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == files


def test_merging_replaces_a_file_and_keeps_its_permissions(tmp_path):
    output = write(tmp_path, {"old.merged": b"old"})
    output.chmod(0o600)
    oarlock.merge(write(tmp_path / "source", COMBINED), output=output)
    assert (output.read_bytes(), output.stat().st_mode & 0o777) == (MERGED, 0o600)


def test_damage_is_reported():
    for size in range(6, len(MERGED_SEPARATE)):
        with pytest.raises(oarlock.InvalidModelError, match="truncated"):
            oarlock.Model(MERGED_SEPARATE[:size])
    for files in [[], [(GRAPH, b"", MERGED)], [(GRAPH, b"", DENSE)] * 2, [(GRAPH, b"", DENSE), (9, b"", b"")]]:
        with pytest.raises(oarlock.InvalidModelError, match="damaged merged model"):
            oarlock.Model(container(*files))
    with pytest.raises(oarlock.UnsupportedError, match="version 2"):
        oarlock.Model(container((GRAPH, b"", DENSE), version=2))
