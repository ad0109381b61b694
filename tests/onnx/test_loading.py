"""How ONNX files are read: where their tensors are, their functions, and what is refused."""

import numpy as np
import oarlock
import onnx
import pytest
from oarlock import onnx_backend
from onnx import TensorProto, helper, numpy_helper

from tests.bindings import models
from tests.onnx.graphs import noise, one_node, parse

X = noise(2, 40)
W = noise(40, 50)


def load(model, **options):
    return oarlock.Model(model.SerializeToString(), **options)


def product():
    return parse("g (float[N, 40] x) => (float[N, 50] y) { y = MatMul(x, w) }", w=W)


def assert_is_product(model):
    np.testing.assert_allclose(model.run({"x": X})["y"], X @ W, atol=1e-4)


def save_externally(folder, **options):
    path = folder / "model.onnx"
    onnx.save(product(), path, save_as_external_data=True, size_threshold=0, **options)
    return path


@pytest.mark.parametrize("size", [3, 3000])
@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint16", "int64", "uint32", "bool"])
def test_tensor_is_read_from_each_field(dtype, raw, size):
    values = noise(size) > 0 if dtype == "bool" else noise(size, dtype=np.dtype(dtype))
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    stored = helper.make_tensor("value", code, [size], values.tobytes() if raw else values, raw)
    model, _ = one_node("Constant", [], value=stored)
    np.testing.assert_array_equal(load(model).run({})["out0"], values, strict=True)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensor(indices):
    parts = [numpy_helper.from_array(np.array(part)) for part in ([7, 9], indices)]
    model, _ = one_node("Constant", [], sparse_value=helper.make_sparse_tensor(*parts, [2, 3]))
    assert load(model).run({})["out0"].tolist() == [[0, 7, 0], [0, 0, 9]]


@pytest.mark.parametrize("one_file", [False, True])
def test_external_data(tmp_path, one_file):
    assert_is_product(oarlock.Model(save_externally(tmp_path, all_tensors_to_one_file=one_file)))


def test_external_data_is_merged(tmp_path):
    oarlock.merge(save_externally(tmp_path, location="data"), output=tmp_path / "merged")
    assert_is_product(oarlock.Model((tmp_path / "merged").read_bytes()))


def test_external_data_stays_in_the_folder(tmp_path):
    model = onnx.load(save_externally(tmp_path, location="data"), load_external_data=False)
    (tmp_path / "inner").mkdir()
    for location in ("../data", str(tmp_path / "data")):
        model.graph.initializer[0].external_data[0].value = location
        (tmp_path / "inner/model.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(oarlock.InvalidModelError, match="folder"):
            oarlock.Model(tmp_path / "inner/model.onnx")


def test_short_or_missing_external_data_is_named(tmp_path):
    path = save_externally(tmp_path, location="weights.bin")
    (tmp_path / "weights.bin").write_bytes(bytes(100))
    with pytest.raises(oarlock.InvalidModelError, match=r"weights\.bin.*truncated"):
        oarlock.Model(path)
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(oarlock.FileError, match=r"weights\.bin"):
        oarlock.Model(path)


def test_truncated_model_says_so():
    model = product()
    del model.opset_import[1:]
    whole = model.SerializeToString()
    for size in [*range(3, 200), *range(len(whole) - 100, len(whole))]:
        with pytest.raises(oarlock.InvalidModelError, match="truncated"):
            oarlock.Model(whole[:size])


def test_tensor_that_contradicts_its_shape():
    model = product()
    model.graph.initializer[0].dims[1] = 2**20
    with pytest.raises(oarlock.InvalidModelError, match="'w' holds 8000 bytes"):
        load(model)


def test_functions_pass_attributes_on():
    model = parse("""
        g (float[N, 40] x) => (float[N, 40] y, float[N, 40] z) {
          y = local.Twice<slope = 0.5>(x)
          z = local.Twice(x)
        }
        <domain: "local", opset_import: ["local": 1]>
        Twice <slope> (a) => (c) {
          b = local.Leaky<leak: float = @slope>(a)
          c = local.Leaky<leak: float = @slope>(b)
        }
        <domain: "local", opset_import: ["": 21]>
        Leaky <leak: float = 0.25> (a) => (b) { b = LeakyRelu<alpha: float = @leak>(a) }
    """)
    outputs = load(model).run({"x": X})
    np.testing.assert_array_equal(outputs["y"], np.where(X < 0, X / 4, X))
    np.testing.assert_array_equal(outputs["z"], np.where(X < 0, X / 16, X))


def test_function_that_calls_itself():
    model = parse("""
        g (float x) => (float y) { y = local.Again(x) }
        <domain: "local", opset_import: ["local": 1]> Again (a) => (b) { b = local.Again(a) }
    """)
    with pytest.raises(oarlock.InvalidModelError, match="recursive"):
        load(model)


def test_nodes_out_of_order():
    model = parse("g (float[N, 40] x) => (float[N, 50] y) { y = MatMul(a, w) a = Neg(b) b = Neg(x) }", w=W)
    assert_is_product(load(model))


def test_cycle():
    with pytest.raises(oarlock.InvalidModelError, match="nothing defines"):
        load(parse("g (float x) => (float y) { y = Add(x, a) a = Neg(y) }"))


def test_weight_that_is_also_listed_as_an_input():
    model = product()
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, W.shape))
    assert [info.name for info in load(model).inputs] == ["x"]


UNSUPPORTED = """
    g (float[N, 40] x, float other) => (float[N, 40] y) {
      inner = Relu(x)
      a = local.First(inner, other)
      b = local.Second(a)
      c = Sigmoid<steepness = 2.0>(x)
      d = Cast<to = 8>(x)
      y = Sum(b, c, d)
    }"""


def test_one_error_lists_everything_unsupported():
    with pytest.raises(oarlock.UnsupportedError) as caught:
        load(parse(UNSUPPORTED))
    for cause in ("local.First", "local.Second", "steepness", "string"):
        assert cause in str(caught.value)
    assert "Sum" not in str(caught.value)


def test_inner_output_needs_only_its_own_nodes_and_inputs():
    model = load(parse(UNSUPPORTED), outputs=["inner"])
    np.testing.assert_array_equal(model.run({"x": X})["inner"], np.maximum(X, 0))
    with pytest.raises(oarlock.InvalidArgumentError, match="no tensor named 'outer'"):
        load(parse(UNSUPPORTED), outputs=["outer"])


def test_opset_from_the_future():
    with pytest.raises(oarlock.UnsupportedError, match="opset 99"):
        load(one_node("Relu", [X], opset=99)[0])


def test_contradiction_names_the_node():
    with pytest.raises(oarlock.InvalidModelError, match="'MatMul' node 'out0': .*inner sizes are 40 and 50"):
        load(one_node("MatMul", [X, W.T])[0])


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("operator", "rest"),
    [
        ("Gather", []),
        ("GatherElements", []),
        ("GatherND", []),
        ("ScatterElements", [X[:1, :1]]),
        ("ScatterND", [X[:1]]),
    ],
)
def test_index_out_of_range_is_an_error_and_the_next_run_works(operator, rest, device):
    source, feed = one_node(operator, [X, [[1]], *rest], fed=2)
    model = load(source, device=device)
    before = model.run(feed)["out0"]
    for index in (2, -3):
        with pytest.raises(oarlock.InvalidArgumentError, match=f"index {index} is out of range"):
            model.run({**feed, "in1": np.array([[index]])})
    np.testing.assert_array_equal(model.run(feed)["out0"], before)


def test_random_values_follow_their_distribution_and_their_seed():
    source, _ = one_node("RandomNormal", [], shape=[100_000], mean=3.0, scale=2.0, seed=1.0)
    model = load(source)
    first, second = model.run({})["out0"], model.run({})["out0"]
    assert (first.mean(), first.std()) == pytest.approx((3, 2), abs=0.03)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.02
    np.testing.assert_array_equal(load(source).run({})["out0"], first)


def test_random_choices_follow_their_chances():
    chances = np.float32([0.1, 0.6, 0.3])
    source, feed = one_node("Bernoulli", [np.tile(chances, (50_000, 1))], seed=1.0)
    assert load(source).run(feed)["out0"].mean(0) == pytest.approx(chances, abs=0.01)
    source, feed = one_node("Multinomial", [np.log(chances)[None]], sample_size=50_000, seed=1.0)
    assert np.bincount(load(source).run(feed)["out0"][0]) / 50_000 == pytest.approx(chances, abs=0.01)


def test_backend_runs_a_node():
    assert onnx_backend.supports_device("CPU")
    assert not onnx_backend.supports_device("ABACUS")
    (total,) = onnx_backend.run_node(helper.make_node("Add", ["a", "b"], ["c"]), [X, X])
    np.testing.assert_array_equal(total, X + X)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize(("kind", "argument"), [("Squeeze", [0, 1]), ("Reshape", [])])
def test_only_one_element_becomes_a_scalar_by_an_argument_that_a_run_gives(kind, argument, device):
    ports = [models.port("x", ["a", "b"]), models.port("argument", ["n"], np.int64)]
    graph = models.model([(kind, ["x", "argument"], "y")], ports, [models.port("y")])
    model = oarlock.Model(graph.SerializeToString(), device=device)
    inputs = {"x": np.float32([[7]]), "argument": np.int64(argument)}
    assert model.run(inputs)["y"].tolist() == 7
    for shape in [(0, 1), (2, 3)]:
        with pytest.raises(oarlock.InvalidArgumentError, match="cannot reshape"):
            model.run(inputs | {"x": np.zeros(shape, np.float32)})
