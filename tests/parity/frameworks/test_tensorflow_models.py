"""Trained graphs and Keras models against TensorFlow."""

import cv2
import keras
import numpy as np
import oarlock
import pytest
import tensorflow as tf
from keras import layers

from bench.frameworks import originals
from tests.parity.frameworks.compare import DEVICES, assert_close, noise, slow


def check(graph, arrays, outputs, device, **options):
    expected = originals.load_tensorflow(graph, list(arrays), outputs)(arrays)
    assert_close(oarlock.Model(graph, outputs=outputs, device=device, **options).run(arrays).values(), expected)
    return expected


@pytest.mark.parametrize("device", DEVICES)
def test_super_resolution(models, device):
    inputs = {"IteratorGetNext": np.abs(noise(2, 37, 50, 1)) / 3}
    check(models / "tensorflow/espcn/ESPCN_x2.pb", inputs, ["NCHW_output"], device)


@pytest.mark.parametrize("device", DEVICES)
def test_classifier(models, device):
    graph = models / "tensorflow/cifar10_cnn/cifar10_cnn.pb"
    logits = tf.compat.v1.GraphDef.FromString(graph.read_bytes()).node[-1].input[0]
    check(graph, {"Placeholder": noise(5, 32, 32, 3)}, [logits, "pred"], device)


@pytest.mark.parametrize("device", DEVICES)
def test_keyword_spotting_without_its_front_end(models, device):
    graph = models / "tensorflow/kws_ds_cnn_s/DS_CNN_S.pb"
    check(graph, {"Mfcc": 3 * noise(1, 49, 10)}, ["labels_softmax"], device, inputs=["Mfcc"])
    with pytest.raises(oarlock.UnsupportedError, match=r"(?s)DecodeWav.*`inputs`"):
        oarlock.Model(graph)


def drawn_face():
    picture = np.full((200, 240, 3), 90, np.uint8)
    cv2.ellipse(picture, (120, 100), (48, 64), 0, 0, 360, (140, 165, 215), -1)
    cv2.ellipse(picture, (120, 62), (48, 30), 0, 180, 360, (30, 35, 45), -1)
    for x in (100, 140):
        cv2.ellipse(picture, (x, 88), (12, 8), 0, 0, 360, (105, 125, 175), -1)
        cv2.ellipse(picture, (x, 89), (7, 4), 0, 0, 360, (35, 35, 40), -1)
        cv2.line(picture, (x - 11, 76), (x + 11, 76), (45, 50, 70), 3)
    cv2.ellipse(picture, (120, 114), (10, 4), 0, 0, 360, (85, 105, 155), -1)
    cv2.ellipse(picture, (120, 134), (18, 5), 0, 0, 360, (75, 80, 160), -1)
    return cv2.GaussianBlur(picture, (0, 0), 2).astype(np.float32) + noise(200, 240, 3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("has_face", [True, False])
def test_face_cascade_with_its_loop_and_branches(models, has_face, device):
    inputs = {
        "input": drawn_face() if has_face else np.zeros((90, 70, 3), np.float32),
        "min_size": np.array(40, np.float32),
        "thresholds": np.array([0.6, 0.7, 0.7], np.float32),
        "factor": np.array(0.709, np.float32),
    }
    scores, _, _ = check(models / "tensorflow/mtcnn/mtcnn.pb", inputs, ["prob", "box", "landmarks"], device)
    assert (scores.size > 0) == has_face


def check_keras(model, folder, *arrays):
    """Returns the operators that each form was compiled to."""
    originals.export_keras(model, folder)
    oarlock.merge(folder / "saved", output=folder / "one.merged")
    expected = [np.asarray(model(x)) for x in arrays]
    assert all(np.ptp(array) > 1e-3 * np.abs(array).max() for array in expected)
    operators = []
    for source in ("saved", "one.merged", "frozen.pb"):
        loaded = oarlock.Model(folder / source)
        for x, y in zip(arrays, expected, strict=True):
            assert_close(loaded.run({loaded.inputs[0].name: x}).values(), [y])
        operators.append([step.op for step in loaded.steps()])
    return operators


@pytest.mark.parametrize(
    "name",
    [
        "MobileNetV2",
        *(pytest.param(name, marks=slow) for name in ("EfficientNetB0", "ResNet50", "ConvNeXtTiny")),
    ],
)
def test_keras_application(name, tmp_path):
    for operators in check_keras(originals.keras_application(name), tmp_path, noise(2, 224, 224, 3)):
        assert "Transpose" not in operators


# The layers, and how many of their loops become op::Recurrent.
SEQUENCE_MODELS = {
    "lstm": (lambda: [layers.LSTM(24, return_sequences=True), layers.LSTM(70, use_bias=False)], 2),
    "gru": (lambda: [layers.Bidirectional(layers.GRU(12, return_sequences=True, bias_initializer="normal"))], 2),
    "plain": (lambda: [layers.SimpleRNN(9, go_backwards=True, bias_initializer="normal")], 1),
    "other_cells": (lambda: [layers.LSTM(8, "relu", return_sequences=True), layers.GRU(8, reset_after=False)], 0),
    "masked": (lambda: [layers.Masking(), layers.LSTM(9)], 0),
    "causal": (lambda: [layers.Conv1D(6, 3, padding="causal", dilation_rate=2), layers.LayerNormalization()], 0),
}


@pytest.mark.parametrize("name", SEQUENCE_MODELS)
def test_keras_sequence_model(name, tmp_path):
    keras.utils.set_random_seed(0)
    make, recurrent = SEQUENCE_MODELS[name]
    model = keras.Sequential([keras.Input((None, 10)), *make(), layers.Dense(5)])
    padded = noise(3, 7, 10)
    padded[1, 4:] = 0
    for operators in check_keras(model, tmp_path, padded, noise(1, 30, 10)):
        assert operators.count("Recurrent") == recurrent


def test_keras_attention_over_embeddings(tmp_path):
    keras.utils.set_random_seed(0)
    ids = keras.Input((None,), dtype="int32")
    x = layers.Embedding(50, 16)(ids)
    y = layers.Dense(4, "gelu")(layers.MultiHeadAttention(2, 8)(x, x) + x)
    check_keras(keras.Model(ids, y), tmp_path, np.arange(18, dtype=np.int32).reshape(2, 9))


def test_a_model_that_keeps_state_is_refused(tmp_path):
    module = tf.Module()
    module.total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32)], autograph=False)
    def add(x):
        module.total.assign_add(x)
        return module.total + 0

    tf.saved_model.save(module, tmp_path, add)
    with pytest.raises(oarlock.UnsupportedError, match=r"AssignAddVariableOp.*keeps no state"):
        oarlock.Model(tmp_path)


def save_v1(folder, units=3, as_text=False, use_resource=False):
    """A training graph, with dropout and an optimiser. Returns an input and its result."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4], "x")
        keep = v1.placeholder_with_default(1.0, [], "keep")
        weights = v1.get_variable("dense/weights", initializer=noise(4, units), use_resource=use_resource)
        y = tf.nn.softmax(tf.nn.dropout(x @ weights, 1 - keep), name="y")
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y * y))
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder))
        signature = v1.saved_model.predict_signature_def({"features": x}, {"classes": y})
        builder.add_meta_graph_and_variables(session, ["serve"], {"predict": signature})
        builder.save(as_text)
        return noise(2, 4), session.run(y, {x: noise(2, 4)})


@pytest.mark.parametrize(("as_text", "use_resource"), [(False, False), (True, True)])
def test_saved_model_of_tensorflow_1(tmp_path, as_text, use_resource):
    x, y = save_v1(tmp_path / "model", as_text=as_text, use_resource=use_resource)
    assert_close([oarlock.Model(tmp_path / "model").run({"features": x})["classes"]], [y])


def test_variables_that_do_not_fit_are_named(tmp_path):
    save_v1(tmp_path / "model")
    save_v1(tmp_path / "other", units=5)
    with pytest.raises(oarlock.InvalidModelError, match=r"'dense/weights'.*\[4, 3\].*\[4, 5\]"):
        oarlock.Model(tmp_path / "model", tmp_path / "other")


def test_a_damaged_checkpoint_is_an_error(tmp_path):
    save_v1(tmp_path / "model")
    for file in (tmp_path / "model" / "variables").iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 8])
        with pytest.raises(oarlock.InvalidModelError, match="truncated"):
            oarlock.Model(tmp_path / "model")
        file.write_bytes(whole)
