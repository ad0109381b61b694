import numpy as np
import onnx
import pytest

from tests.bindings import cases, models


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(models.dense(), "dense.onnx")
    np.save("x.npy", cases.X)
    return tmp_path
