"""The legacy C calls, through ctypes."""

import ctypes
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import oarlock

library = ctypes.CDLL(str(Path(oarlock.get_lib()) / "libpaddle_capi_shared.so"))
library.paddle_error_message.restype = c_char_p


class LegacyError(Exception):
    def __init__(self, code):
        super().__init__(library.paddle_error_message().decode())
        self.code = code


def call(name, *arguments):
    if code := getattr(library, f"paddle_{name}")(*arguments):
        raise LegacyError(code)


class Handle:
    def __init__(self, kind, maker="create_none", *arguments):
        function = getattr(library, f"paddle_{kind}_{maker}")
        function.restype = c_void_p
        self.kind, self._as_parameter_ = kind, c_void_p(function(*arguments))

    def __del__(self):
        call(f"{self.kind}_destroy", self)


def sized(values, dtype):
    array = np.ascontiguousarray(values, dtype)
    return array.ctypes.data_as(c_void_p), c_uint64(array.size)


def vector(values):
    return Handle("ivector", "create", *sized(values, np.int32), c_bool(True), c_bool(False))


def matrix(values, sparse):
    values = values.reshape(len(values), -1)
    shape = [c_uint64(size) for size in values.shape]
    if not sparse:
        handle = Handle("matrix", "create", *shape, c_bool(False))
        call("matrix_set_value", handle, sized(values, np.float32)[0])
        return handle
    rows, columns = np.nonzero(values)
    handle = Handle("matrix", "create_sparse", *shape, c_uint64(0), c_bool(sparse == "binary"), c_bool(False))
    offsets = np.searchsorted(rows, np.arange(len(values) + 1))
    entries = [] if sparse == "binary" else values[rows, columns]
    arrays = *sized(offsets, np.int32), *sized(columns, np.int32), *sized(entries, np.float32)
    call("matrix_sparse_copy_from", handle, *arrays)
    return handle


@dataclass
class Slot:
    value: np.ndarray = None
    starts: list = None
    sub_starts: list = None
    ids: list = None
    prob: np.ndarray = None
    frame: tuple = None
    sparse: str = None  # "binary" or "values"

    def put(self, arguments, index):
        if self.value is not None:
            call("arguments_set_value", arguments, index, matrix(self.value, self.sparse))
        if self.ids is not None:
            call("arguments_set_ids", arguments, index, vector(self.ids))
        if self.frame:
            call("arguments_set_frame_shape", arguments, index, *map(c_uint64, self.frame))
        for level, starts in enumerate((self.starts, self.sub_starts)):
            if starts is not None:
                call("arguments_set_sequence_start_pos", arguments, index, c_uint32(level), vector(starts))


def as_slot(given):
    return given if isinstance(given, Slot) else Slot(given)


def get_matrix(getter, *arguments):
    handle, height, width = Handle("matrix"), c_uint64(), c_uint64()
    call(getter, *arguments, handle)
    if library.paddle_matrix_get_shape(handle, byref(height), byref(width)):
        return None
    values = np.empty((height.value, width.value), np.float32)
    call("matrix_get_value", handle, values.ctypes.data_as(c_void_p))
    return values


def get_ints(getter, *arguments):
    handle, size, first = Handle("ivector"), c_uint64(), POINTER(c_int)()
    call(getter, *arguments, handle)
    if library.paddle_ivector_get_size(handle, byref(size)):
        return None
    call("ivector_get", handle, byref(first))
    return first[: size.value]


def read_slots(arguments):
    count = c_uint64()
    call("arguments_get_size", arguments, byref(count))
    return [
        Slot(
            get_matrix("arguments_get_value", arguments, index),
            *(get_ints("arguments_get_sequence_start_pos", arguments, index, c_uint32(level)) for level in (0, 1)),
            get_ints("arguments_get_ids", arguments, index),
            get_matrix("arguments_get_prob", arguments, index),
        )
        for index in map(c_uint64, range(count.value))
    ]


class Machine:
    def __init__(self, config=None, *, merged=None, origin=None):
        self._as_parameter_ = c_void_p()
        made = byref(self._as_parameter_)
        if merged is not None:
            call("gradient_machine_create_for_inference_with_parameters", made, merged, c_uint64(len(merged)))
        elif origin is not None:
            call("gradient_machine_create_shared_param", origin, config, len(config), made)
        else:
            call("gradient_machine_create_for_inference", made, config, len(config))

    def __del__(self):
        call("gradient_machine_destroy", self)

    def load(self, folder):
        call("gradient_machine_load_parameter_from_disk", self, str(folder).encode())
        return self

    def randomize(self):
        call("gradient_machine_randomize_param", self)
        return self

    def forward(self, *slots):
        inputs, outputs = Handle("arguments"), Handle("arguments")
        call("arguments_resize", inputs, c_uint64(len(slots)))
        for index, slot in enumerate(slots):
            as_slot(slot).put(inputs, c_uint64(index))
        call("gradient_machine_forward", self, inputs, outputs, c_bool(False))
        return read_slots(outputs)

    def layer(self, name):
        outputs = Handle("arguments")
        call("gradient_machine_get_layer_output", self, name.encode(), outputs)
        return read_slots(outputs)[0]
