"""What TensorFlow graphs mean, from small ones written as text. tests/parity/frameworks compares with TensorFlow."""

import numpy as np
import oarlock
import pytest

X = np.float32([[1, -2, 3], [-4, 5, 6]])


def node(name, op, *inputs, **attributes):
    fields = [f'input: "{source}"' for source in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'


def placeholder(name, dtype="DT_FLOAT"):
    return node(name, "Placeholder", dtype=f"type: {dtype}")


def constant(name, values, dtype="DT_FLOAT", shape=()):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return node(name, "Const", value=f"tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} {values} }}")


def load(*parts, **options):
    return oarlock.Model("".join(parts).encode(), **options)


CHAIN = placeholder("x") + constant("k", "float_val: 0.5") + node("half", "Mul", "x", "k") + node("y", "Relu", "half")


def test_outputs_default_to_the_ends():
    axis = constant("axis", "int_val: 0", "DT_INT32")
    model = load(CHAIN, axis, node("rows", "Split", "axis", "x", num_split="i: 2"), node("init", "NoOp"))
    outputs = model.run({"x": X})
    assert list(outputs) == ["y", "rows", "rows:1"]
    np.testing.assert_array_equal(outputs["y"], np.maximum(X / 2, 0))
    np.testing.assert_array_equal(outputs["rows:1"], X[1:])


def test_only_what_the_outputs_need_is_imported():
    training = placeholder("label") + node("loss", "CTCLoss", "y", "label") + node("step", "ApplyAdam", "loss", "gone")
    model = load(CHAIN, training, outputs=["half:0"])
    np.testing.assert_array_equal(model.run({"x": X})["half:0"], X / 2)
    with pytest.raises(oarlock.UnsupportedError, match="'CTCLoss' at node 'loss'"):
        load(CHAIN, training, outputs=["loss"])


def test_an_inner_tensor_becomes_an_input():
    graph = placeholder("file", "DT_STRING") + node("pixels", "DecodeJpeg", "file")
    graph += node("x", "Cast", "pixels", DstT="type: DT_FLOAT") + node("y", "Neg", "x")
    for name, dtype in (("pixels", np.uint8), ("x:0", np.float32)):
        model = load(graph, inputs=[name])
        assert [(info.name, info.dtype) for info in model.inputs] == [(name, dtype)]
        np.testing.assert_array_equal(model.run({name: np.abs(X).astype(dtype)})["y"], -np.abs(X))


def test_a_product_adds_up_in_the_type_that_it_names():
    model = load(placeholder("x", "DT_INT8"), node("y", "BatchMatMulV3", "x", "x", Tout="type: DT_INT32"))
    y = model.run({"x": np.int8([[100]])})["y"]
    assert (y.dtype, y.tolist()) == (np.int32, [[10000]])


def test_other_formats_refuse_the_option():
    with pytest.raises(oarlock.UnsupportedError, match="only a TensorFlow model"):
        oarlock.Model(b'input: "x" layer { name: "y" type: "ReLU" bottom: "x" top: "y" }', inputs=["y"])


def test_a_short_list_of_values_repeats_the_last():
    weights = constant("k", "int_val: -1 int_val: 2", "DT_INT8", [3]) + node("w", "Cast", "k", DstT="type: DT_FLOAT")
    outputs = load(placeholder("x"), weights, node("y", "Mul", "x", "w")).run({"x": X})
    np.testing.assert_array_equal(outputs["y"], X * [-1, 2, 2])


def branches(if_true):
    switch = node("cond/Switch", "Switch", "x", "flag") + node("cond/a", if_true, "cond/Switch:1")
    return placeholder("x") + switch + node("cond/b", "Abs", "cond/Switch") + node("y", "Merge", "cond/b", "cond/a")


def test_a_branch_follows_its_flag():
    model = load(placeholder("flag", "DT_BOOL"), branches("Neg"))
    for flag, expected in ((True, -X), (False, np.abs(X))):
        np.testing.assert_array_equal(model.run({"x": X, "flag": np.array(flag)})["y"], expected)


def test_a_branch_that_is_never_taken_may_hold_anything():
    flag = constant("no", "bool_val: false", "DT_BOOL")
    flag += node("flag", "PlaceholderWithDefault", "no", dtype="type: DT_BOOL")
    np.testing.assert_array_equal(load(flag, branches("Unheard")).run({"x": X})["y"], np.abs(X))
    with pytest.raises(oarlock.UnsupportedError, match="'Unheard'"):
        load(flag, branches("Unheard"), inputs=["flag"])


def function(name, result, *nodes):
    signature = f'signature {{ name: "{name}" input_arg {{ name: "a" }} output_arg {{ name: "r" }} }}'
    body = "".join(nodes).replace("node {", "node_def {")
    return f'library {{ function {{ {signature} {body} ret {{ key: "r" value: "{result}" }} }} }}'


def test_a_while_loop_of_functions():
    test = function("small", "less:z:0", constant("most", "float_val: 100"), node("less", "Less", "a", "most:output:0"))
    step = function("square", "product:z:0", node("product", "Mul", "a", "a"))
    loop = node("y", "While", "x", cond='func { name: "small" }', body='func { name: "square" }')
    model = load(placeholder("x"), loop, test, step)
    assert [model.run({"x": np.array(x, "f")})["y"] for x in (2, 11, 101)] == [256, 121, 101]


def test_a_very_deep_graph_loads():
    chain = (node(f"n{i + 1}", "Identity", f"n{i}") for i in range(20_000))
    np.testing.assert_array_equal(load(placeholder("n0"), *chain).run({"n0": X})["n20000"], X)


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (node("z", "Relu", "y", slope="f: 1"), oarlock.UnsupportedError, "'Relu' at node 'z': the attribute 'slope'"),
        (node("v", "VariableV2") + node("z", "Neg", "v"), oarlock.UnsupportedError, "freeze the graph"),
        (node("z", "f", "y") + function("f", "g:r:0", node("g", "f", "a")), oarlock.InvalidModelError, "recursive"),
        (node("z", "Neg", "nowhere"), oarlock.InvalidModelError, "'z' reads 'nowhere'"),
        (node("a", "Neg", "a") + node("z", "Neg", "a"), oarlock.InvalidModelError, "'a' depends on itself"),
        (node("y", "Neg", "x"), oarlock.InvalidModelError, "two nodes are named 'y'"),
        (node("z", "Add", "y"), oarlock.InvalidModelError, "'z': it needs at least 2 inputs"),
        (constant("c", 'tensor_content: "ab"') + node("z", "Neg", "c"), oarlock.InvalidModelError, "'c': its content"),
        ("node { nmae: 1 }", oarlock.UnsupportedError, "line 5: unknown field 'nmae'"),
    ],
)
def test_what_cannot_be_run_is_named(graph, error, message):
    with pytest.raises(error, match=message):
        load(CHAIN, graph)


@pytest.mark.parametrize("option", ["inputs", "outputs"])
def test_a_misspelt_name_is_the_callers_error(option):
    with pytest.raises(oarlock.InvalidArgumentError, match="no tensor named 'hlaf'"):
        load(CHAIN, **{option: ["hlaf"]})
