"""The programs that Fluid's StaticRNN and DynamicRNN wrote, against PaddlePaddle 2.6, which still runs them."""

import paddle
import pytest
from paddle.base.core import VarDesc

from bench.models import noise
from tests.parity.fluid.loops import DynamicRnn
from tests.parity.paddle_operator import Weight, building, sequences

LENGTHS = [3, 1, 5, 3]


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("has_states", [False, True])
def test_static_rnn(reverse, has_states, tmp_path):
    with building() as program:
        x, first, weight = (
            program.declare(name, value)
            for name, value in {"x": noise(5, 3, 4), "first": noise(3, 4), "w": Weight(noise(4, 4))}.items()
        )
        body = program.main._create_block()
        step, previous = (body.create_var(name=name, shape=[3, 4], dtype="float32") for name in ["x", "previous"])
        state = paddle.tanh(step + paddle.matmul(previous if has_states else first, weight))
        results = [paddle.assign(state), state * first]
        program.main._rollback()
        block = program.main.global_block()
        outputs = [block.create_var(name=one.name, shape=[5, 3, 4], dtype="float32") for one in results]
        program.add(
            "recurrent",
            {"inputs": [x], "initial_states": [first] * has_states, "parameters": [weight, first]},
            {"outputs": outputs, "step_scopes": [block.create_var(type=VarDesc.VarType.STEP_SCOPES)]},
            has_states=has_states,
            ex_states=[previous.name] * has_states,
            states=[state.name] * has_states,
            sub_block=body,
            reverse=reverse,
            is_train=False,
        )
        program.check(outputs, tmp_path)


@pytest.mark.parametrize("lengths", [LENGTHS, [1], [2, 2]], ids=str)
def test_dynamic_rnn_with_a_memory_and_a_static_input(lengths, tmp_path):
    count, context_lengths = len(lengths), [2, 4, 1, 3][: len(lengths)]
    with building() as program:
        rnn = DynamicRnn(program, program.declare("x", sequences(noise(sum(lengths), 4), lengths)))
        weight = program.declare("w", Weight(noise(4, 4)))
        context = program.declare("context", sequences(noise(sum(context_lengths), 4), context_lengths))
        context = rnn.ranked("reorder_lod_tensor_by_rank", context)
        first = rnn.ranked("reorder_lod_tensor_by_rank", program.declare("first", noise(count, 4)))
        states = paddle.tensor.array_write(first, rnn.step)
        with rnn.loop.block():
            previous = rnn.ranked("shrink_rnn_memory", paddle.tensor.array_read(states, rnn.step))
            pooled = paddle.static.nn.sequence_pool(rnn.ranked("shrink_rnn_memory", context), "sum", is_test=True)
            state = paddle.tanh(
                paddle.tensor.array_read(rnn.inputs, rnn.step) + pooled + paddle.matmul(previous, weight)
            )
            rnn.finish_step(state)
            paddle.tensor.array_write(state, rnn.step, states)
        y = rnn.ranked("array_to_lod_tensor", rnn.outputs)
        program.check([y, paddle.static.nn.sequence_pool(y, "last", is_test=True)], tmp_path)


@pytest.mark.parametrize("pools", [False, True])
def test_dynamic_rnn_whose_steps_are_sequences(pools, tmp_path):
    inner = [2, 1, 3, 1, 1, 4, 2, 2, 1, 3, 1, 2]
    with building() as program:
        rnn = DynamicRnn(program, program.declare("x", sequences(noise(sum(inner), 4), LENGTHS, inner)))
        with rnn.loop.block():
            step = paddle.tanh(paddle.tensor.array_read(rnn.inputs, rnn.step))
            rnn.finish_step(paddle.static.nn.sequence_pool(step, "max", is_test=True) if pools else step)
        program.check([rnn.ranked("array_to_lod_tensor", rnn.outputs)], tmp_path)
