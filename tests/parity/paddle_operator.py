"""Has PaddlePaddle build, run and save a small program, and compares our result with its own."""

from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import oarlock
import paddle

from tests.parity.interfaces import assert_same

IS_PADDLE_3 = not paddle.__version__.startswith("2.")
OWN_SUFFIX = ".json" if IS_PADDLE_3 else ".pdmodel"


@dataclass(frozen=True)
class Weight:
    """An input that is saved with the model. Bare arrays and sequences are fed."""

    array: np.ndarray


@dataclass(frozen=True)
class Case:
    type: str
    inputs: dict
    attributes: dict = field(default_factory=dict)
    output: str = "Out"  # Or several, with spaces between them.
    count: int = 1  # Of tensors in the first output.
    unread: tuple = ()  # Outputs that Paddle insists on.
    has_offsets: bool = True  # Whether results are to have the offsets that Paddle gives them.

    def __str__(self):
        settings = [f"{name}={value}".replace(" ", "") for name, value in self.attributes.items()]
        return "-".join([self.type, *self.inputs, *settings])


def grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def sequences(values, *lengths):
    """Takes the lengths of each level."""
    return oarlock.Sequences(values, [np.cumsum([0, *level]) for level in lengths])


class Program:
    """A program under construction, and what it is fed."""

    def __init__(self, suffix):
        self.suffix = suffix
        self.main, self.startup = paddle.static.Program(), paddle.static.Program()
        self.feeds, self.fed = {}, []

    def declare(self, name, value):
        if isinstance(value, Weight):
            paddle.static.global_scope().var(name).get_tensor().set(value.array, paddle.CPUPlace())
            block = self.main.global_block()
            return block.create_var(name=name, shape=value.array.shape, dtype=value.array.dtype, persistable=True)
        array, levels = np.asarray(value), len(getattr(value, "offsets", ()))
        self.feeds[name] = value
        self.fed.append(paddle.static.data(name, array.shape, array.dtype, levels))
        return self.fed[-1]

    def add(self, kind, inputs, outputs, **attributes):
        """`outputs` names slots, or maps them to variables or to a count. Returns the variables of each."""
        block = self.main.current_block()
        outputs = dict.fromkeys(outputs.split(), 1) if isinstance(outputs, str) else outputs
        made = {
            slot: [block.create_var() for _ in range(given)] if isinstance(given, int) else given
            for slot, given in outputs.items()
        }
        block.append_op(type=kind, inputs=inputs, outputs=made, attrs=attributes)
        return made

    def add_case(self, case):
        """Returns its results."""
        inputs = {
            slot: [
                self.declare(f"{slot}{i}", one) for i, one in enumerate(value if isinstance(value, list) else [value])
            ]
            for slot, value in case.inputs.items()
        }
        read = case.output.split()
        outputs = dict.fromkeys([*read, *case.unread], 1) | {read[0]: case.count}
        # Running statistics are updated in place.
        outputs |= {f"{slot}Out": inputs[slot] for slot in inputs if f"{slot}Out" in outputs}
        made = self.add(case.type, inputs, outputs, **case.attributes)
        return [result for slot in read for result in made[slot]]

    def save(self, results, folder):
        executor = paddle.static.Executor(paddle.CPUPlace())
        paddle.static.save_inference_model(str(folder / "model"), self.fed, results, executor, program=self.main)
        return folder / f"model{self.suffix}"

    def check(self, results, folder, has_offsets=True):
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(self.startup)
        feed = {name: _tensor(value) for name, value in self.feeds.items()}
        expected = executor.run(self.main, feed=feed, fetch_list=results, return_numpy=False)
        offsets = [tensor.lod() if has_offsets else [] for tensor in expected]
        if self.suffix == ".pdmodel":
            for result, levels in zip(results, offsets, strict=True):
                result.desc.set_lod_level(len(levels))
        graph = self.save(results, folder)
        for device in ["cpu", "reference"]:
            model = oarlock.Model(graph, device=device)
            actual = list(model.run({port.name: self.feeds[port.name] for port in model.inputs}).values())
            assert_same([np.asarray(value) for value in actual], [np.array(tensor) for tensor in expected])
            assert [getattr(value, "offsets", []) for value in actual] == offsets


def _tensor(value):
    if not isinstance(value, oarlock.Sequences):
        return value
    lengths = [np.diff(level).tolist() for level in value.offsets]
    return paddle.base.create_lod_tensor(value.values, lengths, paddle.CPUPlace())


@contextmanager
def building(suffix=".pdmodel"):
    paddle.enable_static()
    try:
        with (
            paddle.pir_utils.OldIrGuard() if IS_PADDLE_3 and suffix == ".pdmodel" else nullcontext(),
            paddle.static.scope_guard(paddle.static.Scope()),
        ):
            program = Program(suffix)
            with paddle.static.program_guard(program.main, program.startup):
                yield program
    finally:
        paddle.disable_static()


def check(case, folder):
    with building() as program:
        program.check(program.add_case(case), folder, case.has_offsets)
