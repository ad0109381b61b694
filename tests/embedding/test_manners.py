"""What the library leaves alone in its host: files, signals, cores, the floating-point mode and memory."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
import oarlock
import onnx
import pytest

from tests.bindings import models, programs
from tests.embedding import formats


def assert_is_the_layer(model):
    np.testing.assert_allclose(model.run({"x": formats.X})["y"], formats.Y, atol=1e-5)


@pytest.mark.parametrize("damage", [lambda size: b"\xff" * size, lambda size: b""], ids=["overwritten", "truncated"])
def test_a_loaded_model_does_not_need_its_files(dense_layer, damage):
    merged = dense_layer.parent.parent / "model.merged"
    oarlock.merge(dense_layer, output=merged)
    loaded = [oarlock.Model(dense_layer), oarlock.Model(merged)]
    for file in [merged, *dense_layer.parent.iterdir()]:
        file.write_bytes(damage(file.stat().st_size))
    for model in loaded:
        assert_is_the_layer(model)


def test_a_load_from_memory_opens_no_file_and_keeps_no_buffer(host, dense_layer, tmp_path):
    oarlock.merge(dense_layer, output=tmp_path / "model.merged")
    assert host("manners", "from_memory", tmp_path / "model.merged", *formats.X.shape) == {"opened": 0}


@pytest.mark.parametrize("is_killed", [False, True], ids=["the disk is full", "it is killed"])
@pytest.mark.parametrize("old", [{}, {"model.merged": b"precious"}], ids=["new", "existing"])
def test_a_merge_that_stops_half_way_leaves_no_trace(network, tmp_path, old, is_killed):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    for name, content in old.items():
        (tmp_path / name).write_bytes(content)
    command = ["oarlock", "merge", network, "-o", tmp_path / "model.merged"]
    done = subprocess.run(command, capture_output=True, preexec_fn=limit_files, restore_signals=False)
    assert done.returncode == -signal.SIGXFSZ if is_killed else b"cannot write" in done.stderr
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == old


def test_signals_stay_the_hosts_and_nothing_is_pinned_or_printed(host, network):
    assert host("manners", "signals_and_cores", network) == {"threads": 3}


def test_the_hosts_rounding_and_traps_change_nothing_and_are_restored(host, network):
    assert host("manners", "float_mode", network) == {"is_same": 1}


def test_every_worker_treats_denormal_numbers_as_zero():
    ports = [models.port("x", ["n", 512])], [models.port("y")]
    product = models.model([("MatMul", ["x", "w"], "y")], *ports, w=np.full((512, 512), 1e-40, np.float32))
    x = np.full((4096, 512), 1e20, np.float32)
    assert not oarlock.Model(product.SerializeToString(), threads=4).run({"x": x})["y"].any()
    assert np.float32(1e-40) * x[0, 0] > 0


V1 = {"proc/self/cgroup": "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n"}
V2 = {"proc/self/cgroup": "0::/a/b\n"}


def v1_quota(group, quota):
    folder = f"sys/fs/cgroup/cpu{group}"
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 12),
        (V2 | {"sys/fs/cgroup/a/b/cpu.max": "max 100000\n"}, 12),
        (V2 | {"sys/fs/cgroup/a/b/cpu.max": "250000 100000\n"}, 3),
        (V2 | {"sys/fs/cgroup/a/b/cpu.max": "800000 100000\n", "sys/fs/cgroup/a/cpu.max": "20000 100000\n"}, 1),
        (V2 | {"sys/fs/cgroup/cpu.max": "6400000 100000\n"}, 12),
        (V1 | v1_quota("", -1), 12),
        (V1 | v1_quota("", 400000), 4),
        (V1 | v1_quota("", -1) | v1_quota("/a/b", 500000) | v1_quota("/other", 100000), 5),
    ],
)
def test_the_default_threads_follow_the_container(host, network, tmp_path, files, threads):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert host("manners", "default_threads", network, CORES="12", FAKE_ROOT=str(tmp_path)) == {"threads": threads}


def test_the_default_threads_follow_the_affinity_mask(network):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert oarlock.Model(network).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_trimming_gives_scratch_memory_back(host, network):
    figures = host("manners", "trim", network)
    scratch = figures["used_kb"] - figures["loaded_kb"]
    assert scratch > 50_000
    assert figures["trimmed_kb"] - figures["loaded_kb"] < scratch / 20


def test_sessions_share_the_weights_and_closing_frees_them(host, tmp_path):
    weights = np.ones((4096, 2048), np.float32)
    ports = [models.port("x", ["n", 4096])], [models.port("y")]
    onnx.save(models.model([("MatMul", ["x", "w"], "y")], *ports, w=weights), tmp_path / "large.onnx")
    figures, weights_kb = host("manners", "sessions", tmp_path / "large.onnx", 4096), weights.nbytes / 1024
    assert 0.9 < (figures["in_use_kb"] - figures["empty_kb"]) / weights_kb < 1.3
    assert (figures["closed_kb"] - figures["empty_kb"]) / weights_kb < 0.2


def test_python_exits_while_daemon_threads_run_and_log(network):
    script = """import sys, threading, time, numpy, oarlock
model = oarlock.Model(sys.argv[1], threads=2)
oarlock.set_log_callback(lambda level, message: None, 0)
def work(most):
    for turn in range(10**9):
        model.run({"x": numpy.zeros((1, 3, most, 1 + turn % most), numpy.float32)})
for most in (2, 50, 200):
    threading.Thread(target=work, args=(most,), daemon=True).start()
time.sleep(0.1)
print("done")"""
    for _ in range(3):
        assert programs.output_of(sys.executable, "-c", script, network) == "done\n"
