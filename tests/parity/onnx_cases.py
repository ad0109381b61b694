"""The node cases of ONNX's back-end suite, and the list of those that we fail."""

import warnings
from pathlib import Path

import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

ELEMENT_TYPES = {
    *(TensorProto.UNDEFINED, TensorProto.BOOL),
    *(TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16),
    *(getattr(TensorProto, f"{kind}{bits}") for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)),
}
# Text, image decoding, and formats narrower than a byte.
OPERATORS_OUT_OF_SCOPE = {"TfIdfVectorizer", "ImageDecoder", "DequantizePacked"}
DOMAINS_OUT_OF_SCOPE = {"ai.onnx.ml", "ai.onnx.preview.training"}


def _element_type(described):
    kind = described.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return _element_type(getattr(described, kind).elem_type)
    return described.tensor_type.elem_type


def is_in_scope(case):
    """Judged from the model alone, never from what the engine says about it."""
    graph = case.model.graph
    return (
        all(_element_type(value.type) in ELEMENT_TYPES for value in (*graph.input, *graph.output))
        and not any(
            node.op_type in OPERATORS_OUT_OF_SCOPE or node.domain in DOMAINS_OUT_OF_SCOPE for node in graph.node
        )
        and not case.name.startswith("test_training_dropout")
    )


def _read_expected_failures():
    """From a case's name to how it fails, and why."""
    failures = {}
    for line in Path(__file__).with_name("onnx_expected_failures.txt").read_text().splitlines():
        if line.startswith("["):
            kind, reason = line[1:].split("] ")
        elif line.startswith("test_"):
            failures[line] = (kind, reason)
    return failures


with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # The cases overflow and divide by zero on purpose.
    CASES = load_model_tests(kind="node")
IN_SCOPE = [case for case in CASES if is_in_scope(case)]
OUT_OF_SCOPE = [case for case in CASES if not is_in_scope(case)]
EXPECTED_FAILURES = _read_expected_failures()


def arrays(values):
    return [numpy_helper.to_array(value) if isinstance(value, TensorProto) else value for value in values]


def check(case, outputs, expected):
    """ONNX's own comparison, applied to each item of a sequence: it would pass a short one, and fail on scalars."""
    for ours, theirs in zip(outputs, arrays(expected), strict=True):
        assert isinstance(ours, list) == isinstance(theirs, list)
        if isinstance(ours, list):
            check(case, ours, theirs)
        else:
            Runner.assert_similar_outputs([theirs], [ours], case.rtol, case.atol)


def as_given(model, inputs):
    return model, inputs


def with_weights(model, inputs):
    """Stores every tensor but the first in the model, as real models store their axes, shapes and weights."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    fed = []
    for index, (described, value) in enumerate(zip(model.graph.input, inputs, strict=True)):
        if index > 0 and described.type.HasField("tensor_type"):
            model.graph.initializer.append(numpy_helper.from_array(value[...], described.name))
        else:
            fed.append(value)
    return model, fed


def with_free_axes(model, inputs):
    """Like with_weights, but no size of the first input is known until the run."""
    model, inputs = with_weights(model, inputs)
    for described in model.graph.input[:1]:
        for dim in described.type.tensor_type.shape.dim:
            dim.dim_param = "free"
    return model, inputs


def without_shapes(model, inputs):
    """Not even the number of axes of an input is known until the run."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for described in model.graph.input:
        if described.type.HasField("tensor_type"):
            described.type.tensor_type.ClearField("shape")
    return model, inputs
