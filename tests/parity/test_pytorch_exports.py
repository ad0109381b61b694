"""Transformers and other exports against ONNX Runtime. They need PyTorch and some gigabytes of downloads."""

import os
from collections import Counter

import oarlock
import pytest

from bench import exports, models, runtimes
from tests.parity.interfaces import assert_same

pytestmark = pytest.mark.skipif(not os.environ.get("OARLOCK_LARGE"), reason="runs on request: set OARLOCK_LARGE=1")

SENTENCES = [models.tokens(length, batch) for length, batch in [(128, 1), (37, 3), (1, 1), (300, 2)]]
STEPS = [(1, 64, 1), (1, 9, 3), (12, 0, 2), (5, 20, 1)]


def pictures(*sizes):
    return [models.images("pixel_values", *size) for size in sizes]


def gpt2_steps():
    steps = [models.gpt2_step(*sizes) for sizes in STEPS]
    steps[1]["attention_mask"][1, :4] = 0
    return steps


# The inputs, and how many attention blocks and layer normalisations the architecture has.
LARGE = {
    "minilm": (lambda: SENTENCES, 6, 13),
    "bert": (lambda: SENTENCES, 12, 25),
    "torch_resnet50": (lambda: pictures((224, 224, 1), (161, 250, 3)), 0, 0),
    "vit": (lambda: pictures((224, 224, 1), (224, 224, 3)), 12, 25),
    "detr": (lambda: pictures((480, 640, 1), (250, 333, 2)), 18, 31),
    "whisper_encoder": (lambda: [models.speech(1), models.speech(2)], 4, 9),
    "gpt2_step": (gpt2_steps, 12, 25),
}


def check(graph, cases):
    """Returns how many steps of each operator the model has."""
    original = runtimes.load_original(graph)
    model = oarlock.Model(graph)
    for case in cases:
        inputs = {port.name: case[port.name] for port in model.inputs}
        assert_same(list(model.run(inputs).values()), original(inputs))
    return Counter(step.op for step in model.steps())


@pytest.mark.parametrize("name", LARGE)
def test_large_model(name):
    cases, attentions, norms = LARGE[name]
    steps = check(models.MODELS[name].graph(), cases())
    assert (steps["Attention"], steps["LayerNorm"]) == (attentions, norms)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("exporter", ["traced", "dynamo"])
class TestEverySpelling:
    def test_encoder(self, exporter, attention):
        steps = check(exports.pytorch(f"small_bert-{exporter}-{attention}"), SENTENCES)
        assert (steps["Attention"], steps["LayerNorm"], steps["Softmax"]) == (2, 5, 0)

    def test_decoder(self, exporter, attention):
        cases = [{**step, "input_ids": step["input_ids"] % 2000} for step in gpt2_steps()]
        steps = check(exports.pytorch(f"small_gpt2-{exporter}-{attention}"), cases)
        assert (steps["Attention"], steps["LayerNorm"], steps["Softmax"]) == (1, 3, 0)
