"""Trained models on each target, against the runtime of their own format on this machine."""

import os

import pytest

if not os.environ.get("OARLOCK_MODELS"):
    pytest.skip("set OARLOCK_MODELS to a folder of models", allow_module_level=True)

from bench import models
from bench.runtimes import load_original
from tests.parity.interfaces import assert_same
from tests.parity.test_models import SIZES, trained


def check(tree, folder, graph, inputs):
    expected = load_original(graph)(inputs)
    _, outputs = tree.run_model(folder, graph, inputs.values(), [array.dtype for array in expected])
    assert_same(outputs, expected)


@pytest.mark.parametrize("name", SIZES)
def test_trained_model(tree, tmp_path, name):
    path, picture = models.TRAINED[name]
    check(tree, tmp_path, trained(path), picture(*SIZES[name][-1]))


def test_folder_with_a_file_for_each_weight(tree, tmp_path):
    check(tree, tmp_path, trained("paddle/fit_a_line/__model__"), {"x": models.noise(7, 13)})
