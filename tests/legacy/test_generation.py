"""Greedy and beam search, against a search in Python over the same recurrent language model."""

import numpy as np
import pytest

from tests.legacy.calls import Slot
from tests.legacy.networks import Network, assert_rows, random, softmax, split

WORDS, END, LONGEST = 7, 2, 6
TABLE, RECURRENT, OUTPUT = random(WORDS, 5), random(5, 5), 2 * random(5, WORDS, seed=3)
FIRST, SOURCES, SOURCE_STARTS = random(4, 5), random(8, 5), [0, 1, 4, 6, 8]


def generator(beam, results):
    network = Network()
    boot, source = network.data(5), network.data(5)
    config = dict(max_num_frames=LONGEST, eos_layer_name="end", num_results_per_sample=results, beam_size=beam)
    with network.group(generator=config) as group:
        embedded = network.project(network.memory(WORDS, "word", boot_with_const_id=1), "table", 5, TABLE)
        context = network.add("max", [network.memory(5, boot_layer_name=source)])
        recurrent = network.add("fc", [network.memory(5, "h", boot_layer_name=boot)], 5, weights=[RECURRENT])
        network.add("addto", [embedded, context, recurrent], act="tanh", name="h")
        network.add(
            "maxid", [network.add("fc", ["h"], WORDS, weights=[OUTPUT], act="softmax")], beam_size=beam, name="word"
        )
        network.add("eos_id", ["word"], eos_id=END, name="end")
    return network.machine(network.gather(group, "word"), network.gather(group, "h"))


def search(first, source, beam):
    """The ended paths, best first. A path is a list of (word, score, state)."""

    def total(path):
        return sum(score for _, score, _ in path)

    live, ended, floor = [[]], [], 0
    while live:
        longer = []
        for path in live:
            word, _, state = path[-1] if path else (1, 0, first)
            state = np.tanh(TABLE[word] + source.max(0) + state @ RECURRENT)
            scores = np.log(softmax(state @ OUTPUT))
            for word in np.argsort(-scores)[:beam]:
                (ended if word == END or len(path) + 1 == LONGEST else longer).append(
                    [*path, (word, scores[word], state)]
                )
        live = sorted(longer, key=total, reverse=True)[:beam]
        if live:
            ended = [path for path in ended if total(path) >= total(live[-1])]
            floor = min([floor, *map(total, ended)])
            live = [] if len(ended) >= beam and floor >= total(live[0]) else live
    return sorted(ended, key=total, reverse=True)


def expected_paths(beam, results):
    return [search(*sample, beam)[:results] for sample in zip(FIRST, split(SOURCES, SOURCE_STARTS), strict=True)]


@pytest.mark.parametrize("beam", [1, 2, 4])
def test_the_best_path(beam):
    words, states = generator(beam, 1).forward(FIRST, Slot(SOURCES, SOURCE_STARTS))
    paths = [found[0] for found in expected_paths(beam, 1)]
    assert len({len(path) for path in paths}) > 1, "the samples should end at different steps"
    assert split(words.ids, words.starts) == [[word for word, _, _ in path] for path in paths]
    assert_rows(states, [state for path in paths for _, _, state in path], words.starts)


def test_several_results_are_marked():
    words, _ = generator(4, 3).forward(FIRST, Slot(SOURCES, SOURCE_STARTS))
    samples = expected_paths(4, 3)
    marked = [[n for path in paths for n in (len(path), *(step[0] for step in path), -1)] for paths in samples]
    assert split(words.ids, words.starts) == marked
    scores = [score for paths in samples for path in paths for score in (*(step[1] for step in path), -1)]
    assert_rows(words, scores, words.starts)
    totals = [[sum(step[1] for step in path) for path in paths] for paths in samples]
    np.testing.assert_allclose(words.prob, totals, rtol=1e-5)
