"""ONNX's node cases, each with one mistake: a wrong attribute, size, type or index gives a result or a plain error."""

import copy
import random

import numpy as np
import oarlock
import pytest
from oarlock import onnx_backend
from onnx import AttributeProto, helper

from tests.parity.onnx_cases import IN_SCOPE, arrays, as_given, with_free_axes, with_weights

NUMBERS = [-(2**63), -(2**62), -13, -5, -2, -1, 0, 1, 2, 3, 7, 13, 2**62, 2**63 - 1]
REALS = [float("nan"), float("inf"), -1e30, -1.0, 0.0, 1e-30, 2.5, 1e30]
CASES = [case for case in IN_SCOPE if len(case.model.graph.node) == 1 and case.model.graph.node[0].op_type != "Loop"]


def spoil_node(node, rng):
    attribute = rng.choice(node.attribute) if node.attribute and rng.random() < 0.7 else None
    if attribute is None:
        names = node.input if node.input and rng.random() < 0.8 else node.output
        rng.choice([names.pop, names.reverse, lambda: names.append(names[0]), lambda: names.insert(0, "")])()
    elif attribute.ints and rng.random() < 0.7:
        attribute.ints[rng.randrange(len(attribute.ints))] = rng.choice(NUMBERS)
    elif attribute.type == AttributeProto.INTS:
        attribute.ints.extend([1] * rng.choice([1, 2, 13]))
    elif rng.random() < 0.2:
        node.attribute.remove(attribute)
    else:
        attribute.i, attribute.f = rng.choice(NUMBERS), rng.choice(REALS)


def spoil_array(array, rng):
    array = np.array(array)
    choice = rng.random()
    if choice < 0.5 and array.size:
        wrong = np.array(rng.choice(REALS if array.dtype.kind == "f" else NUMBERS))
        array.flat[rng.randrange(array.size)] = wrong.astype(array.dtype)
        return array
    if choice < 0.6:
        return array.astype(rng.choice([np.float32, np.float64, np.int8, np.int64, np.bool_]))
    shape = list(array.shape)
    position = rng.randint(0, len(shape))
    shape[position : position + rng.choice([0, 1, 1, 1])] = rng.choice([[], [0], [1], [2], [5]])
    return np.resize(array, shape)


def spoil(case, rng):
    model = copy.deepcopy(case.model)
    inputs = arrays(case.data_sets[0][0])
    tensors = [index for index, value in enumerate(model.graph.input) if value.type.HasField("tensor_type")]
    if not tensors or rng.random() < 0.35:
        spoil_node(model.graph.node[0], rng)
    else:
        index = rng.choice(tensors)
        array = inputs[index] = spoil_array(inputs[index], rng)
        described = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        model.graph.input[index].type.CopyFrom(described)
    model, inputs = rng.choice([as_given, with_weights, with_free_axes])(model, inputs)
    if tensors and rng.random() < 0.1:
        model.graph.input[rng.choice(tensors)].type.tensor_type.ClearField("shape")
    return model, inputs


def error_from(case, seed):
    rng = random.Random(f"{case.name} {seed}")
    with np.errstate(all="ignore"):
        model, inputs = spoil(case, rng)
    try:
        onnx_backend.prepare(model, rng.choice(["CPU", "CPU", "REFERENCE"]), threads=1).run(inputs)
    except oarlock.Error as error:
        return error
    return None


@pytest.mark.parametrize("operator", sorted({case.model.graph.node[0].op_type for case in CASES}))
def test_mistake_is_never_a_fault_of_the_engine(operator):
    for case in (case for case in CASES if case.model.graph.node[0].op_type == operator):
        for seed in range(4):
            assert not isinstance(error_from(case, seed), oarlock.InternalError), (case.name, seed)
