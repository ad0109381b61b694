"""client.py LIBRARY runs the case through ctypes, in a process that has loaded no C++ runtime."""

import ctypes as c
import sys
from array import array
from pathlib import Path

library = c.CDLL(sys.argv[1])


def call(name, *arguments, result=c.c_void_p):
    function = library[f"paddle_{name}"]
    function.restype = result
    return function(*arguments)


values = Path("input.bin").read_bytes()
expected = array("f", Path("expected.bin").read_bytes())
model, x, y = c.c_void_p(), c.c_void_p(), c.c_void_p()
assert call("model_load", b"model.onnx", None, None, c.byref(model)) is None
shape = c.c_void_p(call("tensor_info_shape", c.c_void_p(call("model_input", model, 0))))
assert call("tensor_create", 0, shape, 4, c.byref(x)) is None
c.memmove(call("tensor_data", x), values, len(values))
assert call("model_run", model, c.byref(x), 1, c.byref(y), 1, None) is None
got = call("tensor_data", y, result=c.POINTER(c.c_float))[: call("tensor_element_count", y, result=c.c_uint64)]
assert all(abs(a - b) < 1e-4 for a, b in zip(got, expected, strict=True))
