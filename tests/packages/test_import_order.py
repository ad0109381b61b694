"""The package beside frameworks that bring their own Protobuf, OpenMP and C++ runtime."""

import pytest

from bench import exports
from tests.bindings import programs
from tools.dev import conda, environment

OURS = "import oarlock; assert oarlock.Model('digits.merged').run({'image': [[[[0] * 28] * 28]]})"


def rivals_python():
    environment.rivals()
    return environment.RIVALS_PYTHON


def tensorflow_python():
    environment.frameworks()
    return environment.FRAMEWORKS_PYTHON


def torch_python():
    conda.provision(exports.TORCH_PREFIX, conda.read_specs(exports.TORCH_PACKAGES))
    return exports.TORCH_PREFIX / "bin" / "python"


@pytest.mark.parametrize(
    ("host", "python", "two"),
    [
        ("paddle", rivals_python, "paddle.ones([2]).sum()"),
        ("onnxruntime", rivals_python, "onnxruntime.InferenceSession('identity.onnx').run(None, {'x': [2.0]})[0][0]"),
        pytest.param("torch", torch_python, "torch.ones(2).sum()", marks=programs.slow),
        pytest.param(
            "tensorflow", tensorflow_python, "tensorflow.reduce_sum(tensorflow.ones([2]))", marks=programs.slow
        ),
    ],
)
def test_either_import_order_works(host, python, two, model_folder):
    theirs = f"import {host}; assert float({two}) == 2"
    for steps in ([theirs, OURS, theirs], [OURS, theirs, OURS]):
        programs.output_of(python(), "-c", "\n".join(steps), cwd=model_folder)
