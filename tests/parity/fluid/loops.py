"""Fluid programs with loops, for PaddlePaddle 2 to build."""

import numpy as np
import paddle
from paddle.base.core import VarDesc

from bench.models import noise
from tests.parity.paddle_operator import Weight, sequences


def typed(program, kind, inputs, dtype="float32", type=VarDesc.VarType.LOD_TENSOR, **attributes):
    """The result of an operator that leaves its type to the caller."""
    result = program.main.current_block().create_var(dtype=dtype, type=type)
    program.add(kind, inputs, {"Out": [result]}, **attributes)
    return result


class DynamicRnn:
    """The operators that Fluid's DynamicRNN put around a loop."""

    def __init__(self, program, x):
        self.program = program
        self.table = typed(
            program, "lod_rank_table", {"X": x}, dtype=None, type=VarDesc.VarType.LOD_RANK_TABLE, level=0
        )
        self.step = paddle.zeros([1], "int64")
        self.steps = self.ranked("max_sequence_len", dtype="int64")
        self.goes_on = paddle.less_than(self.step, self.steps)
        self.inputs = self.ranked("lod_tensor_to_array", x, type=VarDesc.VarType.LOD_TENSOR_ARRAY)
        self.outputs = paddle.tensor.create_array("float32")
        self.loop = paddle.static.nn.control_flow.While(self.goes_on, is_test=True)

    def ranked(self, kind, x=None, **options):
        inputs = {"RankTable": self.table} | ({} if x is None else {"X": x})
        result = typed(self.program, kind, inputs | ({"I": self.step} if "shrink" in kind else {}), **options)
        if x is not None:
            result.desc.set_shape([-1, *x.shape[1:]])
        return result

    def finish_step(self, output):
        paddle.tensor.array_write(output, self.step, self.outputs)
        paddle.increment(self.step)
        self.program.add("less_than", {"X": self.step, "Y": self.steps}, {"Out": [self.goes_on]})


def beam_search(program, length, ending):
    """Decodes from a table of the next word's scores, in which word 0 ends a sentence."""
    table = noise(12, 12)
    table[:, 0] += ending
    table -= np.log(np.exp(table).sum(1, keepdims=True))
    ones = [1, 1, 1]
    words = program.declare("table", Weight(table))
    step, last = (paddle.full([1], count, "int64") for count in [0, length])
    ids = paddle.tensor.array_write(program.declare("ids", sequences(np.array([[3], [5], [8]]), ones, ones)), step)
    totals = paddle.tensor.array_write(program.declare("totals", sequences(np.abs(noise(3, 1)), ones, ones)), step)
    goes_on = paddle.less_than(step, last)
    with paddle.static.nn.control_flow.While(goes_on).block():
        previous = {
            "pre_ids": paddle.tensor.array_read(ids, step),
            "pre_scores": paddle.tensor.array_read(totals, step),
        }
        following = program.add("lookup_table", {"W": words, "Ids": previous["pre_ids"]}, "Out")["Out"]
        best = program.add("top_k", {"X": following}, "Out Indices", k=4)
        sums = program.add("elementwise_add", {"X": best["Out"], "Y": previous["pre_scores"]}, "Out")
        candidates = {"ids": best["Indices"], "scores": sums["Out"]}
        slots = "selected_ids selected_scores parent_idx"
        chosen = program.add("beam_search", previous | candidates, slots, level=0, beam_size=3, end_id=0)
        chosen["selected_ids"][0].desc.set_dtype(paddle.int64)
        chosen["selected_scores"][0].desc.set_dtype(paddle.float32)
        paddle.increment(step)
        paddle.tensor.array_write(chosen["selected_ids"][0], step, ids)
        paddle.tensor.array_write(chosen["selected_scores"][0], step, totals)
        is_over = paddle.is_empty(chosen["selected_ids"][0])
        paddle.assign(paddle.logical_and(paddle.less_than(step, last), paddle.logical_not(is_over)), goes_on)
    arrays = {"Ids": ids, "Scores": totals}
    decoded = program.add("beam_search_decode", arrays, "SentenceIds SentenceScores", beam_size=3, end_id=0)
    return decoded["SentenceIds"] + decoded["SentenceScores"]
