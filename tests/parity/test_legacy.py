"""Upstream's own network configs, and its sequence generation test with the results that it expects."""

import re

import numpy as np
import pytest

from bench import models
from tests.legacy.calls import LegacyError, Machine, Slot
from tests.legacy.networks import Network, split


def upstream(path):
    try:
        return models.trained(f"paddle-legacy/{path}")
    except models.MissingModel as missing:
        pytest.skip(str(missing), allow_module_level=True)


GENERATION = upstream("rnn_gen_test_model_dir")
SAMPLES = 15


def generate(network, source, beam, results):
    config = dict(max_num_frames=10, eos_layer_name="end", num_results_per_sample=results, beam_size=beam)
    network.parameters = {"wordvec": np.empty(25), "transtable": np.empty(25)}
    with network.group(generator=config) as group:
        network.memory(2, boot_layer_name=source)
        scores = network.project(network.memory(5, "word", boot_with_const_id=0), "table", 5, "wordvec")
        scores = network.project(scores, "fc", 5, "transtable")
        scores = network.project(scores, "trans_fc", 5, "wordvec", act="exponential")
        network.add("eos_id", [network.add("maxid", [scores], beam_size=beam, name="word")], eos_id=4, name="end")
    return network.gather(group, "word")


def run_generator(network, **starts):
    machine = Machine(network.config()).load(GENERATION / "t1")
    return machine.forward(Slot(ids=range(SAMPLES), **starts), Slot(np.zeros((SAMPLES, 2)), **starts))[0]


def numbers_in(name):
    return [float(word) for word in (GENERATION / name).read_text().split()]


def flat_generator(beam):
    network = Network()
    network.data(1)
    generate(network, network.data(2), beam, beam)
    return run_generator(network)


def test_greedy_generation():
    result = flat_generator(1)
    printed = [n for sample, words in enumerate(split(result.ids, result.starts)) for n in (sample, *words)]
    assert printed == numbers_in("r1.test.nobeam")


def test_beam_search():
    result, printed = flat_generator(2), []
    for sample, marked in enumerate(split(result.ids, result.starts)):
        printed.append(sample)
        for rank, score in enumerate(result.prob[sample]):
            length = marked[0]
            printed += [rank, score, *marked[1 : length + 1]]
            marked = marked[length + 2 :]
        assert marked == []
    assert printed == pytest.approx(numbers_in("r1.test.beam"), abs=1e-6)


@pytest.mark.parametrize("beam", [1, 2])
def test_generation_inside_a_group(beam):
    network = Network()
    network.data(1)
    source = network.data(2)
    with network.group() as outer:
        words = generate(network, network.step(source, 2), beam, 1)
    network.gather(outer, words)
    result = run_generator(network, starts=[0, SAMPLES], sub_starts=range(SAMPLES + 1))
    assert [0, *result.ids] == numbers_in("r1.test.nest")
    assert (result.starts, result.sub_starts) == ([0, 4 * SAMPLES], list(range(0, 4 * SAMPLES + 1, 4)))


# A config does not say what its inputs hold. Unless they are listed here, they are two sequences of one dense row.
NESTED = {"last_first_seq", "test_expand_layer", "test_sequence_pooling", "test_sub_nested_seq_select_layer"}
FEEDS = {
    "projections": {"test": Slot(ids=[3, 7], starts=[0, 1, 2])},
    "test_multiplex_layer": {"index": Slot(ids=[2, 0])},
    "test_fc": {"data": np.ones((100, 100)), "mask": Slot(np.eye(100), sparse="binary")},  # It transposes the batch.
    "test_roi_pool_layer": {"rois": np.array([[1, 0, 0, 99, 99, 0, 0, 0, 0, 0]])},
    # Its declared sizes contradict its 21 classes, so these are for eight priors.
    "test_detection_output_layer": {
        "priorbox": np.tile([0.1, 0.1, 0.5, 0.5, 0.1, 0.1, 0.2, 0.2], (1, 8)),
        "input_loc": np.zeros((1, 8 * 4)),
        "input_conf": np.zeros((1, 8 * 21)),
    },
}
# Inputs that the outputs need but the config does not list.
UNLISTED = {
    "test_seq_slice_layer": ["starts", "ends"],
    "test_sub_nested_seq_select_layer": ["input"],
    "test_pooling3D_layer": ["data_3d_1"],
}


def feeds(path):
    config = path.read_text()
    sizes = dict(re.findall(r'name: "(.*)"\s+type: "data"\s+size: (\d+)', config))
    for name in dict.fromkeys(re.findall(r'input_layer_names: "(.*)"', config)):
        values = np.random.default_rng(0).uniform(0.1, 1, (2, int(sizes[name])))
        yield FEEDS.get(path.stem, {}).get(name, Slot(values, [0, 1, 2], [0, 1, 2] if path.stem in NESTED else None))
    for name in UNLISTED.get(path.stem, []):
        yield np.zeros((2, int(sizes[name])))


@pytest.mark.parametrize("path", sorted(upstream("protostr").glob("*.protostr")), ids=lambda path: path.stem)
def test_a_config_runs_or_is_refused_only_for_training(path):
    try:
        machine = Machine(path.read_bytes())
    except LegacyError as refusal:
        causes = str(refusal).splitlines()[1:]
        assert causes, refusal
        assert all("only for training" in cause for cause in causes), refusal
        return
    for output in machine.randomize().forward(*feeds(path)):
        assert output.ids or output.value.size > 0
        assert output.ids or np.isfinite(output.value).all()
