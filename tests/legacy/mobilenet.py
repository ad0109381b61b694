"""MobileNet v1 as a legacy model and as ONNX, with the same weights.

`./dev exec python -m tests.legacy.mobilenet` times the two against each other.
"""

import statistics
import tempfile
import time
from ctypes import c_bool, c_char_p, c_uint64
from pathlib import Path

import numpy as np
import oarlock
from onnx import TensorProto, helper, numpy_helper

from tests.legacy.calls import Handle, Machine, Slot, call
from tests.legacy.networks import Network, conv_conf, image_conf, pool_conf, random

BLOCKS = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]


def write(folder, side=224, narrowing=1):
    """Returns the paths of the merged model and of the ONNX file."""
    network, nodes = Network(), []
    shape = (1, 3, side, side)
    last = network.data(3 * side * side, name="x", height=side, width=side)

    def convolve(filters, kernel, stride, groups=1):
        nonlocal last, shape
        w = random(filters, shape[1] // groups, kernel, kernel, seed=len(nodes))
        w = network.parameter(w * (6 / w[0].size) ** 0.5)
        confs = [{"conv_conf": conv_conf(shape, [kernel] * 2, [stride] * 2, [kernel // 2] * 2, groups)}]
        conv = network.add("exconv", [last], weights=[w], confs=confs, num_filters=filters)
        nodes.append(
            helper.make_node("Conv", [last, w], [conv], strides=[stride] * 2, pads=[kernel // 2] * 4, group=groups)
        )
        shape = (1, filters, shape[2] // stride, shape[3] // stride)
        scale, shift, mean, variance = map(network.parameter, random(4, filters) / 10 + [[1], [0], [0], [1]])
        confs = [{"image_conf": image_conf(shape)}]
        last = network.add(
            "batch_norm", [conv] * 3, weights=[scale, mean, variance], bias=shift, confs=confs, act="relu"
        )
        nodes.append(helper.make_node("BatchNormalization", [conv, scale, shift, mean, variance], [f"{last}n"]))
        nodes.append(helper.make_node("Relu", [f"{last}n"], [last]))

    convolve(32 // narrowing, 3, 2)
    for filters, stride in BLOCKS:
        convolve(shape[1], 3, stride, shape[1])
        convolve(filters // narrowing, 1, 1)
    pooled = network.add(
        "pool", [last], confs=[{"pool_conf": pool_conf("avg-projection", shape, shape[2:], (1, 1), (0, 0))}]
    )
    w, bias = network.parameter(random(shape[1], 1000) / 10), network.parameter(random(1000))
    network.add("fc", [pooled], 1000, weights=[w], bias=bias, act="softmax", name="y")
    for kind, inputs, output in [
        ("GlobalAveragePool", [last], pooled),
        ("Flatten", [pooled], "flat"),
        ("Gemm", ["flat", w, bias], "logits"),
        ("Softmax", ["logits"], "y"),
    ]:
        nodes.append(helper.make_node(kind, inputs, [output]))

    oarlock.merge(network.save(folder), output=folder / "model.paddle")
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 3, side, side])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1000])
    weights = [numpy_helper.from_array(values, name) for name, values in network.parameters.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "mobilenet", [x], [y], weights), opset_imports=[helper.make_opsetid("", 17)]
    )
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.paddle", folder / "model.onnx"


def compare_speed(folder):
    call("init", 1, (c_char_p * 1)(b"--trainer_count=1"))
    legacy, onnx = write(folder)
    x, inputs, outputs = random(1, 3, 224, 224), Handle("arguments"), Handle("arguments")
    call("arguments_resize", inputs, c_uint64(1))
    Slot(x).put(inputs, c_uint64(0))
    machine, models = Machine(merged=legacy.read_bytes()), [oarlock.Model(path, threads=1) for path in (legacy, onnx)]
    runs = {
        "legacy model, legacy forward": lambda: call(
            "gradient_machine_forward", machine, inputs, outputs, c_bool(False)
        ),
        "legacy model, Model.run": lambda: models[0].run({"x": x}),
        "ONNX, Model.run": lambda: models[1].run({"x": x}),
    }
    seconds = {name: [] for name in runs}
    for name in np.repeat([*runs] * 30, 8):
        start = time.perf_counter()
        runs[name]()
        seconds[name].append(time.perf_counter() - start)
    for name, samples in seconds.items():
        median = statistics.median(samples)
        print(f"{name}: {1000 * median:.2f} ms, {median / statistics.median(seconds['ONNX, Model.run']):.3f} x ONNX")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        compare_speed(Path(temporary))
