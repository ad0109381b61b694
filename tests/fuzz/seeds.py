"""A pytest plugin that saves each small model that the tests make, with its inputs, as a seed for the fuzzers.

So an operator is fuzzed as soon as it has a test. OARLOCK_SEEDS names the folder.
"""

import hashlib
import json
import os
import struct
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import oarlock
import pytest

from bench.wire import field
from tests.fuzz.cases import case, parse
from tests.legacy import calls as legacy

MOST_BYTES = 40_000
MOST_FOR_ONE_TEST = 6
TARGETS = {"ONNX": "onnx", "Paddle ProgramDesc": "paddle", "Paddle PIR": "paddle_json", "legacy Paddle": "legacy"}
saved = Counter()


def save(target, graph, **parts):
    """One seed in `parts["share"]` is kept."""
    digest = hashlib.sha256(graph + repr(parts.get("calls")).encode()).digest()
    if digest[1] % parts.pop("share", 1) != 0:
        return
    seed = case(graph, variant=digest[0] % 32, **parts)
    key = target, os.environ.get("PYTEST_CURRENT_TEST")
    if len(seed) <= MOST_BYTES and saved[key] < MOST_FOR_ONE_TEST:
        saved[key] += 1
        folder = Path(os.environ["OARLOCK_SEEDS"]) / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / digest[:8].hex()).write_bytes(seed)


def merged_bytes(source, weights):
    with tempfile.TemporaryDirectory() as folder:
        oarlock.merge(source, weights, output=Path(folder) / "merged")
        return (Path(folder) / "merged").read_bytes()


def unpack(merged):
    """The graph, the weights and the named files."""
    if not merged.startswith(b"\x89OARLK"):
        return merged, b"", {}
    parts, at = [b"", b"", {}], 16
    while at < len(merged):
        role, name_size, size = struct.unpack_from("<IIQ", merged, at)
        name, at = merged[at + 16 : at + 16 + name_size], at + 16 + name_size + size
        parts[role] = parts[2] | {name: merged[at - size : at]} if role == 2 else merged[at - size : at]
    return parts


def freer_onnx(graph, arrays):
    """The same model with free sizes, and again with all inputs but the first as weights."""
    import onnx

    model = onnx.load_from_string(graph)
    for declared in model.graph.input:
        for axis in declared.type.tensor_type.shape.dim:
            axis.dim_param = "n"
    yield model.SerializeToString()
    for declared in list(model.graph.input)[1:]:
        if isinstance(value := arrays.get(declared.name), np.ndarray):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
            model.graph.input.remove(declared)
    yield model.SerializeToString()


def leaner_paddle(message, path=(1, 4, 4)):
    """Without the attributes of its blocks' operators that only say where they came from. They are most of a file."""
    kept = b""
    for number, value in parse(message):
        if number == path[0] and len(path) > 1:
            kept += field(number, leaner_paddle(value, path[1:]))
        elif number != path[0] or not value[2:].startswith((b"op_", b"with_quant")):
            kept += field(number, value)
    return kept


def leaner_json(graph):
    lean = json.loads(graph, object_hook=lambda fields: {key: fields[key] for key in fields if key != "OA"})
    return json.dumps(lean, separators=(",", ":")).encode()


def model_calls(inputs, outputs):
    yield from [("model_load", 0, 0), ("model_find", 0, 0, 0), ("session_create", 0, 0), ("steps_create", 0)]
    yield from [("token_create", 0), ("model_steps", 0, 0)]
    yield from (("tensor_for_input", index, 0, index, 0) for index in range(inputs))
    yield from [("model_run", 0, inputs, outputs, 0, inputs, 0, 0), ("steps_read", 0, 0), ("model_trim", 0)]
    yield from [("model_destroy", 0), ("session_run", 0, inputs, outputs, 0, inputs, 1, 1), ("session_trim", 0)]
    yield from [("token_cancel", 0), ("token_reset", 0), ("tensor_wrap", 5, 0, 0, 0), ("tensor_create", 6, 0, -1)]
    yield from [("image_to_tensor", 6, 0, 9, 7, 0, 1, 1, 5, 4, 2, 2, 0, 0, 0), ("tensor_create_list", 7, 0, 5, 6, 2)]
    yield from [("tensor_list_item", 5, 7, 1), ("tensor_destroy", 7), ("session_destroy", 0)]


def legacy_calls(slots, arrays, is_merged):
    """Adds to `arrays` what the calls read."""

    def stored(values, dtype):
        arrays[f"a{len(arrays)}"] = np.asarray(values, dtype).ravel()
        return len(arrays) - 1

    yield from [("machine_create_merged", 0)] if is_merged else [("machine_create", 0), ("machine_randomize", 0)]
    yield from [("arguments_create", 0), ("arguments_create", 1), ("arguments_resize", 0, len(slots))]
    for index, slot in enumerate(map(legacy.as_slot, slots)):
        if slot.value is not None:
            values = slot.value.reshape(len(slot.value), -1)
            rows, columns = np.nonzero(values)
            if slot.sparse:
                offsets = stored(np.searchsorted(rows, np.arange(len(values) + 1)), np.int32)
                count = 0 if slot.sparse == "binary" else len(rows)
                yield "matrix_create_sparse", 0, *values.shape, int(count == 0)
                yield "matrix_sparse_copy_from", 0, offsets, stored(columns, np.int32), count, stored(values, "f4")
            else:
                yield from [("matrix_create", 0, *values.shape), ("matrix_set_value", 0, stored(values, np.float32))]
            yield "arguments_set_value", 0, index, 0
        if slot.ids is not None:
            yield from [("ivector_create", 0, stored(slot.ids, np.int32), 1), ("arguments_set_ids", 0, index, 0)]
        if slot.frame:
            yield "arguments_set_frame", 0, index, *map(int, slot.frame)
        for level, starts in enumerate((slot.starts, slot.sub_starts)):
            if starts is not None:
                yield "ivector_create", 0, stored(starts, np.int32), 0
                yield "arguments_set_starts", 0, index, 0, level
    yield "machine_forward", 0, 0, 1


LATER_LEGACY_CALLS = [
    *[
        ("matrix_create_none", 1),
        ("ivector_create_none", 1),
        ("arguments_get_value", 1, 0, 1),
        ("matrix_get_row", 1, 0),
    ],
    *[
        ("matrix_get_value", 1),
        ("matrix_set_row", 0, 0, 0),
        ("arguments_get_prob", 1, 0, 1),
        ("ivector_write", 0, 1, 1),
    ],
    *[("arguments_get_ids", 1, 0, 1), ("arguments_get_starts", 1, 0, 1), ("ivector_resize", 1, 3)],
    *[("machine_layer", 0, 1, -1), ("machine_release", 0), ("machine_share", 1, 0, 1), ("machine_destroy", 0)],
    ("machine_forward", 1, 0, 1),
]


def save_model(files, merged, model, outputs, arrays):
    graph, weights, named = files
    target = TARGETS.get(model.format) or model.format.split()[0].lower()
    graph = {"paddle": leaner_paddle, "paddle_json": leaner_json}.get(target, bytes)(graph)
    parts = {"weights": weights, "named": named, "outputs": outputs}
    for variant in freer_onnx(graph, arrays) if target == "onnx" else [graph]:
        save(target, variant, arrays=arrays, **parts)
    if merged:
        save("merged", merged, arrays=arrays, outputs=outputs, share=1 if named else 8)
    arrays = arrays | {"picture": np.zeros((2, 3, 4, 5), np.float32)}
    save(
        "calls", graph, arrays=arrays, calls=list(model_calls(len(model.inputs), len(model.outputs))), share=32, **parts
    )
    if target == "onnx":
        fed = {}
        slots = [value for value in arrays.values() if getattr(value, "ndim", 0) > 0 and value.size > 0][:-1]
        calls = [*legacy_calls(slots, fed, is_merged=True), *LATER_LEGACY_CALLS]
        save("calls", graph, arrays=fed, calls=calls, share=64)


@pytest.fixture(autouse=True)
def record_models(monkeypatch):
    load, create, forward = oarlock.Model.__init__, legacy.Machine.__init__, legacy.Machine.forward

    def load_and_record(model, source, weights=None, **options):
        load(model, source, weights, **options)
        if model.parameter_count > MOST_BYTES // 4:
            return
        merged = b""
        if isinstance(source, bytes | bytearray | memoryview):
            files = bytes(source), *((b"", weights) if isinstance(weights, dict) else (bytes(weights or b""), {}))
        else:
            try:
                files = unpack(merged := merged_bytes(source, weights))
            except oarlock.Error:
                return  # It loads only as far as the outputs that were asked for.
        run, outputs = model.run, options.get("outputs") or []

        def run_and_record(inputs, **more):
            results = run(inputs, **more)
            arrays = {
                name: value for name, value in model._plain(inputs).items() if isinstance(value, np.ndarray | list)
            }
            save_model(files, merged, model, [outputs] if isinstance(outputs, str) else list(outputs), arrays)
            return results

        model.run = run_and_record

    def create_and_record(machine, config=None, **more):
        machine.config = config
        create(machine, config, **more)

    def forward_and_record(machine, *slots):
        results = forward(machine, *slots)
        if machine.config:
            arrays = {}
            calls = list(legacy_calls(slots, arrays, is_merged=False))
            save("legacy", machine.config, arrays=arrays, calls=calls)
            arrays["data0"] = np.zeros(1)
            save("calls", machine.config, arrays=arrays, calls=calls + LATER_LEGACY_CALLS, share=4)
        return results

    monkeypatch.setattr(oarlock.Model, "__init__", load_and_record)
    monkeypatch.setattr(legacy.Machine, "__init__", create_and_record)
    monkeypatch.setattr(legacy.Machine, "forward", forward_and_record)
