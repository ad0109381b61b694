import numpy as np

from tests.bindings.programs import output_of
from tests.legacy.networks import random, record, softmax
from tools.dev.paths import ROOT


def printed(program, config, folder, parameters):
    for name, values in parameters.items():
        (folder / name).write_bytes(record(values))
    return np.loadtxt(output_of(program, ROOT / "samples" / "legacy" / config, folder).splitlines())


def test_the_classifier_samples(tmp_path):
    parameters = {"hidden.w": random(4, 8), "hidden.b": random(8), "classes.w": random(8, 3)}
    w, bias, classes = parameters.values()
    expected = softmax(np.tanh(np.array([[1, 0, 0, 2], [0, -1, 0, 0]]) @ w + bias) @ classes)
    for program, rows in [("legacy_dense", [0, 1]), ("legacy_sparse", [0, 1]), ("legacy_threads", [0] * 4)]:
        np.testing.assert_allclose(
            printed(program, "classifier.config", tmp_path, parameters), expected[rows], atol=2e-6
        )


def test_the_sequence_sample(tmp_path):
    parameters = {"table": random(20, 8), "states.w": random(8, 8), "classes.w": random(8, 2)}
    table, w, classes = parameters.values()
    rows = printed("legacy_sequence", "sentences.config", tmp_path, parameters)
    for row, sentence in zip(rows, [[4, 17, 8], [2, 11]], strict=True):
        state = np.zeros(8)
        for word in sentence:
            state = np.tanh(table[word] + state @ w)
        np.testing.assert_allclose(row, softmax(state @ classes), atol=2e-6)
