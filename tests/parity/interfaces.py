"""Runs a model through each way in that users have."""

import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from bench.runtimes import TOLERANCE, relative_error
from tests.parity import tensor_stream


def assert_same(actual, expected):
    types = [[(array.dtype, array.shape) for array in arrays] for arrays in (actual, expected)]
    assert types[0] == types[1], types
    errors = [relative_error(*pair) for pair in zip(actual, expected, strict=True)]
    assert max(errors) <= TOLERANCE, errors


def call(*command, stdin=b""):
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


@cache
def c_program(name):
    build = Path(os.environ["OARLOCK_BUILD_DIR"])
    source = Path(__file__).with_name("programs") / f"{name}.c"
    program = build / "parity" / name
    program.parent.mkdir(exist_ok=True)
    headers = Path(__file__).parents[2] / "capi" / "include"
    link = ["-L", build / "lib", "-lpaddle_capi_shared", "-Wl,-rpath,$ORIGIN/../lib"]
    call(os.environ["CC"], "-std=c99", "-I", headers, source, "-o", program, *link)
    return program


def through_c(graph, model, inputs):
    sent = tensor_stream.encode(inputs[port.name] for port in model.inputs)
    received = call(c_program("run_model"), graph, stdin=sent)
    return tensor_stream.decode(received, [port.dtype for port in model.outputs])


def through_command(graph, model, inputs, folder):
    for index, array in enumerate(inputs.values()):
        np.save(folder / f"{index}.npy", array)
    named = [f"{name}={folder / f'{index}.npy'}" for index, name in enumerate(inputs)]
    call("oarlock", "run", graph, *named, "-o", folder / "outputs.npz")
    with np.load(folder / "outputs.npz") as saved:
        return [saved[port.name] for port in model.outputs]


def through_legacy_calls(graph, images, folder):
    """The first output, flat, from a model merged by the command."""
    call("oarlock", "merge", graph, "-o", folder / "model.merged")
    merged = (folder / "model.merged").read_bytes()
    output = call(c_program("run_legacy"), len(merged), *images.shape, stdin=merged + images.tobytes())
    return np.frombuffer(output, np.float32)
