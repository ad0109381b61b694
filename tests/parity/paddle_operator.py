"""Has PaddlePaddle build, run and save a program of one operator, and compares our result with its own."""

from dataclasses import dataclass, field

import numpy as np
import oarlock
import paddle

from tests.parity.interfaces import assert_same


@dataclass(frozen=True)
class Weight:
    """An input that is saved with the model. Bare arrays are fed."""

    array: np.ndarray


@dataclass(frozen=True)
class Case:
    type: str
    inputs: dict
    attributes: dict = field(default_factory=dict)
    output: str = "Out"
    count: int = 1  # Of tensors in that output.
    unread: tuple = ()  # Outputs that Paddle insists on.

    def __str__(self):
        settings = [f"{name}={value}".replace(" ", "") for name, value in self.attributes.items()]
        return "-".join([self.type, *self.inputs, *settings])


def check(case, folder):
    with paddle.pir_utils.OldIrGuard(), paddle.static.scope_guard(paddle.static.Scope()):
        program = paddle.static.Program()
        with paddle.static.program_guard(program, paddle.static.Program()):
            block = program.global_block()
            feeds = {}

            def declare(name, value):
                if not isinstance(value, Weight):
                    feeds[name] = value
                    return paddle.static.data(name, value.shape, value.dtype)
                paddle.static.global_scope().var(name).get_tensor().set(value.array, paddle.CPUPlace())
                return block.create_var(name=name, shape=value.array.shape, dtype=value.array.dtype, persistable=True)

            inputs = {
                slot: [
                    declare(f"{slot}{i}", one) for i, one in enumerate(value if isinstance(value, list) else [value])
                ]
                for slot, value in case.inputs.items()
            }
            results = [block.create_var(name=f"result{i}") for i in range(case.count)]
            outputs = {case.output: results, **{slot: [block.create_var(name=slot)] for slot in case.unread}}
            # Running statistics are updated in place.
            outputs |= {f"{slot}Out": inputs[slot] for slot in inputs if f"{slot}Out" in outputs}
            block.append_op(type=case.type, inputs=inputs, outputs=outputs, attrs=dict(case.attributes))
            executor = paddle.static.Executor(paddle.CPUPlace())
            expected = executor.run(program, feed=dict(feeds), fetch_list=results)
            fed = [block.var(name) for name in feeds]
            paddle.static.save_inference_model(str(folder / "model"), fed, results, executor, program=program)

    for device in ["cpu", "reference"]:
        actual = oarlock.Model(folder / "model.pdmodel", device=device).run(feeds)
        assert_same(list(actual.values()), expected)
