from bench import ray_cluster

# isort: split
import os
import signal
import time

import numpy as np
import oarlock
import oarlock.ray
import onnx
import pytest
import ray
from numpy.testing import assert_allclose, assert_array_equal

from tests.bindings import models, programs
from tests.onnx import graphs
from tests.support import paddle_files

X = graphs.noise(50, 3)


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster.two_nodes(cpus_each=3) as started:
        yield started


@pytest.fixture(autouse=True)
def fail_instead_of_hanging():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the cluster hangs"))
    signal.alarm(300)
    yield
    signal.alarm(0)


def rows_of(**columns):
    count = len(next(iter(columns.values())))
    return ray.data.from_items(
        [{"id": i, **{name: columns[name][i] for name in columns}} for i in range(count)], override_num_blocks=4
    )


def in_order(dataset):
    return sorted(dataset.take_all(), key=lambda row: row["id"])


def test_outputs_take_the_place_of_inputs_and_actors_need_no_files(cluster, tmp_path):
    onnx.save(models.dense(), tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    results = oarlock.ray.run(
        rows_of(features=X.tolist()), tmp_path / "m.onnx", columns={"x": "features"}, batch_size=8
    )
    for file in tmp_path.iterdir():
        file.unlink()
    rows = in_order(results)
    assert [list(row) for row in rows] == [["id", "y"]] * len(X)
    assert_allclose([row["y"] for row in rows], models.dense_result(X), atol=1e-5)


def test_actors_leave_room_to_read_the_rows(cluster):
    rows = ray.data.range(len(X)).map(lambda row: {**row, "x": X[row["id"]]})
    results = oarlock.ray.run(rows, models.dense().SerializeToString(), actors=2, cpus_per_actor=3)
    assert_allclose([row["y"] for row in in_order(results)], models.dense_result(X), atol=1e-5)


def test_an_actor_has_a_thread_for_each_cpu(cluster):
    class Telling(oarlock.ray.Predictor):
        def __call__(self, batch):
            return {**super().__call__(batch), "threads": np.full(len(batch["id"]), self.model.threads)}

    model = models.dense().SerializeToString()
    for cpus in (1, 2):
        results = rows_of(x=X).map_batches(
            Telling,
            fn_constructor_args=[lambda threads: oarlock.Model(model, threads=threads)],
            compute=ray.data.ActorPoolStrategy(size=1),
            num_cpus=cpus,
        )
        assert {row["threads"] for row in results.take_all()} == {cpus}


def test_rows_of_unlike_shapes_and_outputs_with_no_batch_axis(cluster):
    model = graphs.parse("g (float[n, h, 2] x) => (int64[3, k] y) { r = Relu(x)  y = NonZero(r) }").SerializeToString()
    samples = [graphs.noise(1 + i // 4, 2) + i % 3 - 1 for i in range(12)]
    rows = in_order(oarlock.ray.run(rows_of(x=samples), model, row_by_row=True, keep_inputs=True, batch_size=3))
    for row, sample in zip(rows, samples, strict=True):
        assert_array_equal(row["x"], sample)
        assert_array_equal(row["y"], np.nonzero(sample[np.newaxis] > 0))


def predict(model, batch, **options):
    """What an actor makes of one batch."""

    def call():
        return oarlock.ray.Predictor(lambda threads: oarlock.Model(model, threads=threads), **options)(batch)

    return ray.get(ray.remote(call).remote())


def objects(samples):
    return np.fromiter(samples, object)


@pytest.mark.parametrize("batch", ["n", 1, 4])
def test_each_row_gets_its_own_result_whatever_the_batch_axis(cluster, batch):
    source = f"""g (float[{batch}, w] x) => (float[] y, float[] top) {{
        y = Softmax(x)  top = ReduceMax <axes = [1], keepdims = 0> (x) }}"""
    model = graphs.parse(source, opset=17).SerializeToString()
    for samples in (objects(X[i, : 1 + i % 3] for i in range(17)), X[:6], X[:1]):
        results = predict(model, {"x": samples})
        assert_array_equal(results["top"], np.float32([sample.max() for sample in samples]), strict=True)
        for result, sample in zip(results["y"], samples, strict=True):
            assert_allclose(result, np.exp(sample) / np.exp(sample).sum(), rtol=1e-5)


def test_a_row_is_one_sequence(cluster):
    operators = [
        paddle_files.operator("relu", {"X": "x"}, {"Out": "y"}),
        paddle_files.operator("sequence_pool", {"X": "x"}, {"Out": "sum"}, pooltype="SUM"),
    ]
    model = paddle_files.graph(operators, {"x": (-1, 3)}, ["y", "sum"], sequences=["x", "y"])
    samples = objects([X[:2], X[2:7], X[7:8]])
    results = predict(model, {"x": samples})
    for sample, y, total in zip(samples, results["y"], results["sum"], strict=True):
        assert_array_equal(y, np.maximum(sample, 0))
        assert_allclose(total, sample.sum(0), atol=1e-5)


def test_a_mistake_names_its_cause(cluster):
    dense = models.dense().SerializeToString()
    for options, cause in [
        ({"columns": {"z": "x"}}, "no input named 'z'"),
        ({"threads": 2}, "cpus_per_actor"),
        ({"outputs": ["z"]}, "'z'"),
    ]:
        with pytest.raises(oarlock.InvalidArgumentError, match=cause):
            oarlock.ray.run(rows_of(x=X), dense, **options)
    flat = graphs.parse("g (float[n, 3] x) => (float[] y) { y = Flatten <axis = 0> (x) }").SerializeToString()
    for model, batch, cause in [
        (dense, {"z": X}, "no column 'x'"),
        (dense, {"x": X, "y": X}, "would replace"),
        (dense, {"x": objects([X[0], None])}, "no value"),
        (flat, {"x": X}, "row_by_row"),
    ]:
        with pytest.raises(ray.exceptions.RayTaskError, match=cause):
            predict(model, batch)


def test_the_manual(cluster, monkeypatch):
    monkeypatch.chdir(programs.DEMO_MODEL.parent)
    names = {}
    for snippet in programs.snippets("ray.md", "python"):
        exec(snippet, names)
    assert names["digits"] == [1] * 100


def live_actor(node):
    """The record of a Predictor on this node."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for actor in ray._private.state.actors().values():
            if (
                "Predictor" in actor["ActorClassName"]
                and actor["State"] == "ALIVE"
                and actor["Address"]["NodeID"] == node.node_id
            ):
                return actor
        time.sleep(0.1)
    raise TimeoutError


def test_every_row_comes_out_once_though_a_worker_and_then_its_node_are_killed(cluster):
    count, size = 640, 160
    model = models.slow()
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.ClearField("shape")

    def matrices(batch):
        # Squaring leaves a matrix as it is if it has a 1 at the top left and nothing below the first row.
        x = np.zeros((len(batch["id"]), size, size), np.float32)
        x[:, 0, 0], x[:, 0, 1] = 1, batch["id"]
        return {**batch, "x": x}

    # A node has room for only one of these actors.
    rows = ray.data.range(count, override_num_blocks=count // 8).map_batches(matrices)
    results = oarlock.ray.run(rows, model.SerializeToString(), batch_size=8, actors=2, cpus_per_actor=2)
    [node] = cluster.worker_nodes
    seen = []
    for batch in results.iter_batches(batch_size=8, prefetch_batches=0):
        assert_array_equal(batch["x40"][:, 0, 1], batch["id"])
        seen += batch["id"].tolist()
        if len(seen) == count // 10:
            first = live_actor(node)
            os.kill(first["Pid"], signal.SIGKILL)
        if len(seen) == count // 2:
            second = live_actor(node)
            cluster.remove_node(node, allow_graceful=False)
            ray_cluster.add_node(cluster, 3)
    assert sorted(seen) == list(range(count))
    assert second["Pid"] != first["Pid"] and second["NumRestarts"] == 1
