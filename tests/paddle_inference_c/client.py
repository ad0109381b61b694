"""libpaddle_inference_c through ctypes. The structs are written from Paddle's layout, not from our headers."""

import ctypes as c
import os

import numpy as np
import oarlock

from exports.generator.libraries import COMPANIONS

API = COMPANIONS["paddle_inference_c"].read_api()
TYPES = ["Float", "Int32", "Int64", "Uint8", "Int8"]  # By their PD_DataType.
DTYPES = [np.dtype(name) for name in ("float32", "int32", "int64", "uint8", "int8")]


def array_of(element):
    return type("Array", (c.Structure,), {"_fields_": [("size", c.c_size_t), ("data", c.POINTER(element))]})


Sizes = array_of(c.c_size_t)
Lod = array_of(c.POINTER(Sizes))


class Info(c.Structure):
    _fields_ = [
        ("name", c.POINTER(array_of(c.c_char))),
        ("shape", c.POINTER(array_of(c.c_int64))),
        ("dtype", c.c_int32),
    ]


def _ctype(name):
    name = API.aliases.get(name, name)
    if name.endswith("*"):
        return c.c_char_p if name == "const char*" else c.c_void_p
    return None if name == "void" else getattr(c, "c_" + name.removesuffix("_t").replace("size", "size_t"))


pd = c.CDLL(os.path.join(oarlock.get_lib(), "libpaddle_inference_c.so"))
for _function in API.functions:
    getattr(pd, _function.name).restype = _ctype(_function.result)
    getattr(pd, _function.name).argtypes = [_ctype(parameter.type) for parameter in _function.parameters]


def items(array):
    return array.data[: array.size]


def take(address, element, kind, convert=lambda item: item):
    taken = [convert(item) for item in items(array_of(element).from_address(address))]
    getattr(pd, f"PD_{kind}Destroy")(address)
    return taken


def texts(address):
    return take(address, c.c_char_p, "OneDimArrayCstr", bytes.decode)


def infos(address):
    return take(address, c.POINTER(Info), "IOInfos", lambda i: (items(i[0].name[0]), items(i[0].shape[0]), i[0].dtype))


def config_for(graph, weights=None):
    config = pd.PD_ConfigCreate()
    if weights:
        pd.PD_ConfigSetModel(config, os.fsencode(graph), os.fsencode(weights))
    else:
        pd.PD_ConfigSetModelDir(config, os.fsencode(graph))
    return config


def config_in_memory(graph, weights=b""):
    config = pd.PD_ConfigCreate()
    pd.PD_ConfigSetModelBuffer(config, graph, len(graph), weights, len(weights))
    return config


class Predictor:
    def __init__(self, config):
        self.handle = pd.PD_PredictorCreate(config)
        pd.PD_ConfigDestroy(config)
        self.inputs = texts(pd.PD_PredictorGetInputNames(self.handle))
        self.outputs = texts(pd.PD_PredictorGetOutputNames(self.handle))

    def __del__(self):
        pd.PD_PredictorDestroy(self.handle)

    def run(self, inputs):
        """The outputs in order, or None."""
        for name, value in inputs.items():
            self._feed(name, value)
        return [self._fetch(name) for name in self.outputs] if pd.PD_PredictorRun(self.handle) else None

    def _feed(self, name, value):
        tensor, array = pd.PD_PredictorGetInputHandle(self.handle, name.encode()), np.asarray(value, order="C")
        pd.PD_TensorReshape(tensor, array.ndim, (c.c_int32 * array.ndim)(*array.shape))
        getattr(pd, f"PD_TensorCopyFromCpu{TYPES[DTYPES.index(array.dtype)]}")(tensor, array.ctypes.data)
        levels = [c.pointer(Sizes(len(row), (c.c_size_t * len(row))(*row))) for row in getattr(value, "offsets", [])]
        pd.PD_TensorSetLod(tensor, c.byref(Lod(len(levels), (c.POINTER(Sizes) * len(levels))(*levels))))
        pd.PD_TensorDestroy(tensor)

    def _fetch(self, name):
        tensor = pd.PD_PredictorGetOutputHandle(self.handle, name.encode())
        kind = pd.PD_TensorGetDataType(tensor)  # That of booleans, -1, is read as the last type.
        array = np.empty(take(pd.PD_TensorGetShape(tensor), c.c_int32, "OneDimArrayInt32"), DTYPES[kind])
        getattr(pd, f"PD_TensorCopyToCpu{TYPES[kind]}")(tensor, array.ctypes.data)
        offsets = take(pd.PD_TensorGetLod(tensor), c.POINTER(Sizes), "TwoDimArraySize", lambda row: items(row[0]))
        pd.PD_TensorDestroy(tensor)
        return oarlock.Sequences(array, offsets) if offsets else array
