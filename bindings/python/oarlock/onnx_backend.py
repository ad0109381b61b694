"""The engine behind ONNX's back-end interface, as its test runner expects. It needs the onnx package.

import onnx.backend.test
from oarlock import onnx_backend

globals().update(onnx.backend.test.BackendTest(onnx_backend, __name__).test_cases)
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from oarlock._errors import Error, InvalidArgumentError
from oarlock._model import Model


class PreparedModel(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a mapping by name, one value for each input in order, or a lone array."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(self.model.inputs):
                raise InvalidArgumentError(f"the model takes {len(self.model.inputs)} inputs, not {len(values)}")
            inputs = {info.name: value for info, value in zip(self.model.inputs, values, strict=True)}
        results = self.model.run(inputs)
        names = [info.name for info in self.model.outputs]
        return base.namedtupledict("Outputs", names)(*(results[name] for name in names))


class Backend(base.Backend):
    """Devices are ONNX's: "CPU", "CUDA" or "CUDA:1". Other keyword arguments of `prepare` go to `Model`."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        # The test runner passes its tolerances along with the options.
        options = {name: value for name, value in kwargs.items() if name not in ("rtol", "atol")}
        return PreparedModel(Model(model.SerializeToString(), device=device.lower(), **options))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Takes one array for each input that the node names. `opset_version` is the newest unless it is given."""
        arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        return cls.prepare(_model_of([node], arrays, node.output, version), device, **kwargs).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        probe = _model_of([helper.make_node("Relu", ["x"], ["y"])], {"x": np.zeros(1, np.float32)}, ["y"], 13)
        try:
            cls.prepare(probe, device)
        except Error:
            return False
        return True


def _model_of(
    nodes: Sequence[onnx.NodeProto], inputs: Mapping[str, Any], outputs: Sequence[str], opset: int
) -> onnx.ModelProto:
    described = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs if name]
    graph = helper.make_graph(nodes, "node", described, results)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
