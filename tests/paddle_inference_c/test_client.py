import ctypes
import re

import numpy as np
import oarlock
import pytest

from tests.onnx import graphs
from tests.paddle_inference_c import client
from tests.paddle_inference_c.client import Predictor, config_for, config_in_memory, pd
from tests.support import paddle_files as files

X = files.X
Y = X.reshape(4, 6) @ files.WEIGHTS["w2"] + files.WEIGHTS["w10"]


def dense():
    return config_in_memory(files.DENSE, files.PARAMETERS)


def from_onnx(text):
    return Predictor(config_in_memory(graphs.parse(text).SerializeToString()))


def assert_is_dense_layer(config):
    np.testing.assert_allclose(Predictor(config).run({"x": X})[0], Y, atol=1e-5)


def call_with_zeros(function, first):
    """Passes `first`, and zero or NULL for everything else."""
    zeros = [None if parameter.type.endswith("*") else 0 for parameter in function.parameters]
    return getattr(pd, function.name)(*([first, *zeros[1:]] if zeros else []))


def test_every_way_to_name_a_model(tmp_path):
    graph = files.write(tmp_path / "模型 a", files.COMBINED)
    separate = files.write(tmp_path / "separate", files.SEPARATE).parent
    assert_is_dense_layer(config_for(graph, graph.with_suffix(".pdiparams")))
    assert_is_dense_layer(config_for(graph.parent, "model"))
    assert_is_dense_layer(config_for(separate))
    assert_is_dense_layer(dense())


def test_description():
    predictor = Predictor(dense())
    assert (predictor.inputs, predictor.outputs) == (["x"], ["y"])
    assert client.infos(pd.PD_PredictorGetInputInfos(predictor.handle)) == [(b"x\0", [-1, 2, 3], 0)]
    assert re.fullmatch(rb"version: 3\.\d+\.\d+\ncommit: .+\nbranch: .+\n", pd.PD_GetVersion())


@pytest.mark.parametrize("dtype", client.DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(2, 3), (0, 3), ()], ids=str)
def test_every_type(dtype, shape):
    declared = str(dtype).replace("float32", "float") + ("[a, b]" if shape else "")
    x = graphs.noise(*shape, dtype=dtype)
    [y] = from_onnx(f"g ({declared} x) => ({declared} y) {{ y = Transpose(x) }}").run({"x": x})
    np.testing.assert_array_equal(y, x.T, strict=True)


def test_narrow_indices_and_booleans():
    predictor = from_onnx("g (int64[n] i, bool[n] b) => (int64[n] j, bool[n] c) { j = Neg(i) c = Not(b) }")
    j, c = predictor.run({"i": np.int32([-7, 9]), "b": np.uint8([2, 0])})
    assert (j.tolist(), c.tolist()) == ([7, -9], [0, 1])


def test_sequences():
    operators = [
        files.operator("relu", {"X": "x"}, {"Out": "rows"}),
        files.operator("sequence_pool", {"X": "x"}, {"Out": "sums"}, pooltype="SUM"),
    ]
    graph = files.graph(operators, {"x": (-1, 2)}, ["rows", "sums"], sequences=["x", "rows"])
    predictor, x = Predictor(config_in_memory(graph)), graphs.noise(5, 2)
    assert (predictor.inputs, predictor.outputs) == (["x"], ["rows", "sums"])
    rows, sums = predictor.run({"x": oarlock.Sequences(x, [[0, 2, 5]])})
    assert rows.offsets == [[0, 2, 5]]
    np.testing.assert_allclose(sums, [x[:2].sum(0), x[2:].sum(0)], atol=1e-6)
    assert predictor.run({"x": x}) is None
    assert "'x' needs 1-level offsets from PD_TensorSetLod" in pd.PD_GetLastError().decode()
    assert predictor.run({"x": oarlock.Sequences(x, [[0, 2, 9]])}) is None
    assert "offsets of 'x'" in pd.PD_GetLastError().decode()


def test_offsets_that_the_model_does_not_declare_are_ignored():
    np.testing.assert_allclose(Predictor(dense()).run({"x": oarlock.Sequences(X, [[1, 9]])})[0], Y, atol=1e-5)


def test_no_tuning_switch_changes_the_result_or_prints(capfd):
    config = dense()
    real = "Create|Destroy|Model(Dir|Buffer)?$|File|Release|Bfloat16|UseGpu|Xpu|CustomDevice"
    for function in client.API.functions:
        if function.name.startswith("PD_Config") and not re.search(real, function.name):
            rest = [b"name" if p.type == "const char*" else None if "*" in p.type else 1 for p in function.parameters]
            getattr(pd, function.name)(config, *rest[1:])
    assert_is_dense_layer(config)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("setter", "arguments", "getter", "before", "after"),
    [
        ("SetCpuMathLibraryNumThreads", [3], "GetCpuMathLibraryNumThreads", 1, 3),
        ("SetModelDir", [b"d"], "GetModelDir", b"", b"d"),
        ("SetParamsFile", [b"p"], "GetParamsFile", b"", b"p"),
        ("SetModelBuffer", [b"g", 1, None, 0], "ModelFromMemory", 0, 1),
        ("SwitchIrOptim", [0], "IrOptim", 1, 0),
        ("DisableFCPadding", [], "UseFcPadding", 1, 0),
        ("EnableMemoryOptim", [1], "MemoryOptimEnabled", 0, 1),
        ("EnableMKLDNN", [], "MkldnnEnabled", 0, 1),
        ("EnableUseGpu", [500, 2, 0], "GpuDeviceId", 0, 2),
        ("EnableUseGpu", [500, 2, 0], "MemoryPoolInitSizeMb", 100, 500),
        ("EnableTensorRtEngine", [1, 1, 1, 0, 0, 0], "TensorRtEngineEnabled", 0, 0),  # It needs the GPU first.
        ("SetInvalid", [], "IsValid", 1, 0),
    ],
)
def test_getters(setter, arguments, getter, before, after):
    config, get = pd.PD_ConfigCreate(), getattr(pd, f"PD_Config{getter}")
    assert get(config) == before
    getattr(pd, f"PD_Config{setter}")(config, *arguments)
    assert get(config) == after


def test_passes():
    config = pd.PD_ConfigCreate()
    for name in (b"a", b"b"):
        pd.PD_ConfigAppendPass(config, name)
    pd.PD_ConfigInsertPass(config, 0, b"c")
    for name in (b"a", b"unknown"):
        pd.PD_ConfigDeletePass(config, name)
    assert client.texts(pd.PD_ConfigAllPasses(config)) == ["c", "b"]


GPU, TENSORRT_HALF = ("EnableUseGpu", 100, 99, 0), ("EnableTensorRtEngine", 1, 1, 1, 2, 0, 0)


def configured(calls):
    config = dense()
    for name, *arguments in calls:
        getattr(pd, f"PD_Config{name}")(config, *arguments)
    return config


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("SetCpuMathLibraryNumThreads", 0)], "device: cpu\nprecision: fp32\nthreads: 1"),
        ([("EnableMkldnnBfloat16",)], "precision: bf16"),
        ([("EnableMkldnnBfloat16",), ("SetBfloat16Op", 1, None)], "precision: fp32"),
        ([GPU, TENSORRT_HALF], "device: cuda:99\nprecision: fp16"),
        ([GPU, TENSORRT_HALF, ("DisableGpu",)], "device: cpu\nprecision: fp32"),
    ],
)
def test_the_summary_says_what_will_run(calls, expected):
    assert expected in bytes(client.take(pd.PD_ConfigSummary(configured(calls)), ctypes.c_uint8, "Cstr")).decode()


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ([GPU], "cuda"),
        ([("EnableXpu", 0, 0, 0, b"", b"", 0, 0)], "not on an XPU"),
        ([("EnableCustomDevice", b"npu\x1b", 0, 0)], "the custom device 'npu?'"),
        ([GPU, TENSORRT_HALF, ("EnableTensorRtDla", 0)], "not on a DLA"),
        ([("SetModel", b"missing.pdmodel", b"missing.pdiparams")], "missing.pdmodel"),
        ([("SetProgFile", b"")], "names no model"),
        ([("SetModelBuffer", None, 5, None, 0)], "an earlier call"),
    ],
)
def test_a_failed_creation_names_its_cause(calls, cause, capfd):
    predictor = Predictor(configured(calls))
    assert (predictor.handle, predictor.inputs) == (None, [])
    assert re.search(f"^PD_PredictorCreate: .*{re.escape(cause)}", pd.PD_GetLastError().decode(), re.IGNORECASE)
    assert capfd.readouterr() == ("", "")


def test_mistakes_with_tensors_are_printed_on_request(capfd, monkeypatch):
    monkeypatch.setenv("GLOG_v", "1")
    predictor, untouched = Predictor(dense()), np.full(12, 5, np.int64)
    assert predictor.run({"z": X}) is None
    predictor.run({"x": X})
    y = pd.PD_PredictorGetOutputHandle(predictor.handle, b"y")
    pd.PD_TensorCopyToCpuInt64(y, untouched.ctypes.data)
    assert (untouched == 5).all()
    assert pd.PD_TensorMutableDataFloat(y, 1) is None
    errors = capfd.readouterr().err
    for cause in ("no input 'z'; it has 'x'", "'x' has no elements", "float32, not int64", "only PD_PLACE_CPU"):
        assert cause in errors


def test_every_function_survives_null():
    predictor = Predictor(dense())
    tensor = pd.PD_PredictorGetInputHandle(predictor.handle, b"x")
    handles = {"PD_Config*": dense(), "PD_Predictor*": predictor.handle, "PD_Tensor*": tensor}
    for function in client.API.functions:
        result = call_with_zeros(function, None)
        if re.search("Array|Infos|char", function.result):
            assert result is not None, function.name
        if function.parameters and not function.name.endswith("Destroy"):
            call_with_zeros(function, handles[function.parameters[0].type])
    np.testing.assert_allclose(predictor.run({"x": X})[0], Y, atol=1e-5)
