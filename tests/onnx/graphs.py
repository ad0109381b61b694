"""Builds ONNX models in a few lines."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

MICROSOFT = "com.microsoft"


def noise(*shape, dtype=np.float32):
    """The same values for the same shape: standard normal ones, or integers over the whole range of the type."""
    generator = np.random.default_rng(shape)
    if np.issubdtype(dtype, np.integer):
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return generator.standard_normal(shape).astype(dtype)


def parse(text, opset=21, **weights):
    """A model in ONNX's text syntax, which may also use the domains `local` and com.microsoft."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "{MICROSOFT}": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items())
    return model


def one_node(operator, inputs, outputs=1, fed=1, opset=21, **attributes):
    """A model and its feed. The first `fed` inputs have a free first axis; the others are weights, or None."""
    domain, _, name = operator.rpartition(".")
    named = {f"in{index}": np.asarray(value) for index, value in enumerate(inputs) if value is not None}
    feed = dict(list(named.items())[:fed])
    names = [f"in{index}" if value is not None else "" for index, value in enumerate(inputs)]
    wanted = [
        f"out{index}" if used else ""
        for index, used in enumerate([1] * outputs if isinstance(outputs, int) else outputs)
    ]
    graph = helper.make_graph(
        [helper.make_node(name, names, wanted, domain=domain, **attributes)],
        name,
        [
            helper.make_tensor_value_info(
                key, helper.np_dtype_to_tensor_dtype(value.dtype), [None, *value.shape[1:]][: value.ndim]
            )
            for key, value in feed.items()
        ],
        [helper.make_empty_tensor_value_info(key) for key in wanted if key],
        [numpy_helper.from_array(value, key) for key, value in named.items() if key not in feed],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed
