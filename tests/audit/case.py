"""The network that every client runs: a convolution and a ReLU, large enough to be shared between threads."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MODEL_NAME = "模型 é.onnx"

_random = np.random.default_rng(1)
INPUT = _random.standard_normal((1, 8, 29, 31), dtype=np.float32)
_WEIGHTS = _random.standard_normal((19, 8, 3, 3), dtype=np.float32) / np.float32(8)
_windows = np.lib.stride_tricks.sliding_window_view(INPUT.astype(np.float64), (3, 3), axis=(2, 3))
EXPECTED = np.maximum(np.einsum("nchwij,ocij->nohw", _windows, _WEIGHTS), 0).astype(np.float32)
IS_EXPECTED = """
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static int is_expected(const float* values, uint64_t count) {
  if (count != COUNT(kExpected)) return 0;
  for (size_t i = 0; i < COUNT(kExpected); ++i) {
    const float error = values[i] - kExpected[i];
    if (!(error > -1e-4f && error < 1e-4f)) return 0;
  }
  return 1;
}
"""


def model_bytes():
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["c"]), helper.make_node("Relu", ["c"], ["y"])],
        "audit",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, INPUT.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, EXPECTED.shape)],
        [numpy_helper.from_array(_WEIGHTS, "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8).SerializeToString()


def write(folder):
    """Writes the case as files, and as case.h for a client that has no C runtime to read files with."""
    (folder / MODEL_NAME).write_bytes(model_bytes())
    (folder / "é.onnx").write_bytes(model_bytes())
    (folder / "model.onnx").write_bytes(model_bytes())
    INPUT.tofile(folder / "input.bin")
    EXPECTED.tofile(folder / "expected.bin")
    path = "".join(f"\\{byte:03o}" for byte in MODEL_NAME.encode())
    (folder / "case.h").write_text(
        f'static const char kModelPath[] = "{path}";\n'
        f"static unsigned char model_bytes[] = {{{','.join(map(str, model_bytes()))}}};\n"
        f"static const int64_t kInputShape[] = {{{','.join(map(str, INPUT.shape))}}};\n"
        f"static float input[] = {{{_floats(INPUT)}}};\n"
        f"static const float kExpected[] = {{{_floats(EXPECTED)}}};\n"
        f"{IS_EXPECTED}"
    )


def _floats(array):
    return ",".join(f"{value:.8e}f" for value in array.flat)
