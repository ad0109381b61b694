"""Faults that take many calls to show. `./dev soak` runs them at full length, and `./dev test` briefly."""

import os

from tests.embedding import formats

IS_FULL = bool(os.environ.get("OARLOCK_SLOW_TESTS"))
SHAPES = 10_000
CYCLES, FORKS, PAUSES = (1000, 200, 50) if IS_FULL else (50, 10, 5)


def test_eight_threads_over_distinct_shapes(host, network):
    figures = host("soak", "shapes", network, SHAPES)
    assert figures["mismatches"] == 0
    assert figures["most_kb"] <= 1.05 * figures["first_kb"]


def test_each_call_from_a_fresh_thread(host, network):
    figures = host("soak", "fresh_threads", network, SHAPES if IS_FULL else 1000)
    assert figures["mismatches"] == 0
    assert figures["most_kb"] <= 1.05 * figures["first_kb"]


def assert_cycles_leave_nothing(host, path, *shape):
    figures = host("soak", "cycles", path, CYCLES, *shape)
    # The C library's caches of freed blocks account for a little.
    assert figures["last_heap_bytes"] <= figures["first_heap_bytes"] + 8192
    assert figures["last_kb"] <= figures["first_kb"] + 256


def test_the_library_is_unloaded_with_its_threads(host, network):
    assert_cycles_leave_nothing(host, network, 1, 3, 100, 100)


def test_no_format_keeps_anything_after_unloading(host, dense_layer):
    assert_cycles_leave_nothing(host, dense_layer, *formats.X.shape)


def test_children_are_forked_and_the_process_exits_during_runs(host, network):
    assert host("soak", "forks", network, FORKS) == {"children": FORKS}


def test_models_share_workers_that_sleep_between_calls(host, network):
    figures = host("soak", "idle", network, PAUSES)
    assert figures["threads"] == 2
    assert figures["cpu_percent"] < 1
