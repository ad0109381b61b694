"""OpenCV 4 and TensorFlow behind the interface of bench.runtimes. Each is imported only when it is used."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.runtimes import Run

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def load_opencv(graph: Path, weights: Path | None, outputs: Sequence[str], threads: int = 1) -> Run:
    """`outputs` name layers; none means the last. A .pb is given its images channels-first, as OpenCV wants them."""
    import cv2

    cv2.setNumThreads(threads)
    is_caffe = graph.suffix == ".prototxt"
    net = cv2.dnn.readNetFromCaffe(str(graph), str(weights or "")) if is_caffe else cv2.dnn.readNet(str(graph))

    def run(inputs: Any) -> list[Any]:
        for name, array in inputs.items():
            net.setInput(array if is_caffe else array.transpose(0, 3, 1, 2), name if len(inputs) > 1 else "")
        return list(net.forward(list(outputs))) if outputs else [net.forward()]

    return run


def load_tensorflow(graph: Path, inputs: Sequence[str], outputs: Sequence[str], threads: int = 1) -> Run:
    """Runs a frozen graph in a session, which optimises it first."""
    import tensorflow as tf

    with tf.Graph().as_default() as imported:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(graph.read_bytes()), name="")
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1)
    session = tf.compat.v1.Session(graph=imported, config=config)
    fetched, fed = ([name if ":" in name else f"{name}:0" for name in names] for names in (outputs, inputs))
    call = session.make_callable(fetched, fed)
    return lambda arrays: list(call(*(arrays[name] for name in inputs)))


def freeze(function: Any) -> Any:
    """The GraphDef of a concrete function. Its loops and branches become TensorFlow 1's."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    return convert_variables_to_constants_v2(function).graph.as_graph_def()


def keras_application(name: str) -> Any:
    """With seeded weights. The statistics of its normalisations are measured, so that no activation dies out."""
    import keras
    import numpy as np

    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(weights=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(keras.random.normal(layer.beta.shape, 1, 0.2))
    model(np.random.default_rng(0).standard_normal((4, *model.input_shape[1:]), np.float32), training=True)
    return model


def keras_lstm() -> Any:
    import keras

    keras.utils.set_random_seed(0)
    layers = [keras.layers.LSTM(128, return_sequences=True), keras.layers.LSTM(128), keras.layers.Dense(10)]
    return keras.Sequential([keras.Input((None, 64)), *layers])


def export_keras(model: Any, folder: Path) -> None:
    """Writes the SavedModel `saved` and the graph `frozen.pb`, whose input is x and whose output is Identity."""
    import tensorflow as tf

    model.export(str(folder / "saved"), verbose=False)
    function = tf.function(lambda x: model(x, training=False), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec(model.input_shape, model.inputs[0].dtype))
    (folder / "frozen.pb").write_bytes(freeze(concrete).SerializeToString())
