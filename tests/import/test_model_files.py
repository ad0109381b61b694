"""Finding a model's files, and saying what is wrong with the ones that are not."""

import gzip
import os
import pickle

import numpy as np
import oarlock
import pytest

from tests.support.paddle_files import (
    COMBINED,
    DENSE,
    PARAMETERS,
    SEPARATE,
    WEIGHTS,
    assert_is_dense_layer,
    combined,
    graph,
    operator,
    record,
    write,
)

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


@pytest.mark.parametrize(
    "files",
    [
        COMBINED,
        SEPARATE,
        {"__model__": DENSE, "__params__": PARAMETERS},
        {"model": DENSE, "params": PARAMETERS},
        {"A.PDMODEL": DENSE, "A.PDIPARAMS": PARAMETERS},
        {**COMBINED, "model.json": b"{}", "._model.pdmodel": b"", "model.pdiparams.info": b""},
    ],
    ids=lambda files: "+".join(files),
)
def test_weights_are_found_from_the_graph_or_its_folder(files, tmp_path, monkeypatch):
    path = write(tmp_path / "模型 folder", files)
    assert_is_dense_layer(oarlock.Model(path))
    assert_is_dense_layer(oarlock.Model(path.parent))
    monkeypatch.chdir(path.parent)
    assert_is_dense_layer(oarlock.Model(path.name))


def test_weights_can_be_named(tmp_path):
    path = write(tmp_path, {"graph.bin": DENSE, "numbers.bin": PARAMETERS})
    assert_is_dense_layer(oarlock.Model(path, tmp_path / "numbers.bin"))
    assert_is_dense_layer(oarlock.Model(path, write(tmp_path / "apart", SEPARATE).parent))
    assert_is_dense_layer(oarlock.Model(DENSE, PARAMETERS))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (LFS_POINTER, "git lfs pull"),
        (b"<!DOCTYPE html><html>Not found</html>", "web page"),
        (pickle.dumps({"w": 1}), "checkpoint"),
        (gzip.compress(DENSE, mtime=0), "unpack"),
        (b"\x02\x00v2.12" + bytes(40), r"\.nb file"),
        (PARAMETERS, "Paddle weights"),
        (b"some notes", "not in a model format"),
        (DENSE[: len(DENSE) // 2], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_graph_is_named_for_what_it_is(content, cause, tmp_path, capfd):
    with pytest.raises(oarlock.InvalidModelError, match=f"model.pdmodel.*{cause}"):
        oarlock.Model(write(tmp_path, {**COMBINED, "model.pdmodel": content}))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (LFS_POINTER, "git lfs pull"),
        (pickle.dumps({"w": 1}), "checkpoint"),
        (PARAMETERS[:-1], "truncated"),
        (PARAMETERS + record(np.ones(3)), "bytes follow the last weight"),
        (combined({**WEIGHTS, "w2": np.ones((5, 3))}), r"'w2' should be float32 \[6, 3\]"),
        (DENSE, "not a file of Paddle weights"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_weights_are_named_for_what_they_are(content, cause, tmp_path):
    with pytest.raises(oarlock.InvalidModelError, match=f"model.pdiparams.*{cause}"):
        oarlock.Model(write(tmp_path, {**COMBINED, "model.pdiparams": content}))


def test_every_truncation_is_an_error():
    for size in range(1, len(DENSE)):
        with pytest.raises(oarlock.InvalidModelError):
            oarlock.Model(DENSE[:size], PARAMETERS)
    for size in range(1, len(PARAMETERS)):
        with pytest.raises(oarlock.InvalidModelError, match="truncated"):
            oarlock.Model(DENSE, PARAMETERS[:size])


def test_missing_files_are_named(tmp_path):
    with pytest.raises(oarlock.FileError, match="absent.onnx.*No such file"):
        oarlock.Model(tmp_path / "absent.onnx")
    with pytest.raises(oarlock.FileError, match="holds no model"):
        oarlock.Model(tmp_path)
    with pytest.raises(oarlock.FileError, match="weights .* are missing"):
        oarlock.Model(write(tmp_path, {"__model__": DENSE}))
    with pytest.raises(oarlock.FileError, match="w2"):
        oarlock.Model(write(tmp_path, {"w10": SEPARATE["w10"]}).parent)


def test_a_folder_of_several_models_lists_them(tmp_path):
    with pytest.raises(oarlock.InvalidArgumentError, match="'model.pdmodel' 'other.pdmodel'"):
        oarlock.Model(write(tmp_path, {**COMBINED, "other.pdmodel": DENSE}).parent)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(oarlock.FileError, match="pipe or a device"):
        oarlock.Model(tmp_path / "pipe")


@pytest.mark.parametrize("name", ["../outside", "{root}/outside", "link"])
def test_a_weight_cannot_lie_outside_the_folder(name, tmp_path):
    name = name.format(root=tmp_path)
    write(tmp_path, {"outside": record(np.ones(3))})
    copying = graph([operator("assign", {"X": name}, {"Out": "y"})], {}, ["y"], {name: np.ones(3)})
    path = write(tmp_path / "model", {"__model__": copying})
    (path.parent / "link").symlink_to(tmp_path / "outside")
    with pytest.raises(oarlock.InvalidModelError, match="outside its folder"):
        oarlock.Model(path)


def test_a_download_cache_may_link_every_file_into_one_store(tmp_path):
    store = write(tmp_path / "store", SEPARATE).parent
    (tmp_path / "snapshot").mkdir()
    for name in SEPARATE:
        (tmp_path / "snapshot" / name).symlink_to(store / name)
    assert_is_dense_layer(oarlock.Model(tmp_path / "snapshot"))
