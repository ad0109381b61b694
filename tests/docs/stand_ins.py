"""Small files with the names that the manual's snippets use for the reader's own."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import oarlock

from tests.bindings import programs
from tests.formats import caffe
from tests.legacy import networks
from tests.ocr import toys
from tests.onnx import graphs
from tests.support import paddle_files
from tools.dev.paths import BUILD, ROOT

PROGRAM = "#include <paddle/capi.h>\n#include <stdio.h>\nint main(void) { return puts(paddle_version()) < 0; }\n"
SAVED_MODEL = """meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "y" op: "Relu" input: "x" }
  }
  signature_def { key: "serving_default" value {
    inputs { key: "x" value { name: "x:0" dtype: DT_FLOAT } } outputs { key: "y" value { name: "y:0" dtype: DT_FLOAT } }
  } }
}"""
# What `needs=models` adds, by its place in the folder of models.
TRAINED = {"models": ".", "lac": "paddle/lac_seg_lod", "DS_CNN_S.pb": "tensorflow/kws_ds_cnn_s/DS_CNN_S.pb"}


def write(folder):
    shutil.copy(programs.DEMO_MODEL, folder)
    shutil.copy(programs.DEMO_PICTURE, folder)
    shutil.copytree(ROOT / "samples", folder / "samples")
    (folder / "build").symlink_to(BUILD)
    for name in ("app.c", "main.c"):
        (folder / name).write_text(PROGRAM)
    paddle_files.write(folder / "folder", {"saved_model.pbtxt": SAVED_MODEL.encode()})
    for writer in (_pictures, _onnx, _paddle, _caffe, _legacy, toys.write):
        writer(folder)


def link_trained_models(folder):
    for name, path in TRAINED.items():
        (folder / name).symlink_to(Path(os.environ["OARLOCK_MODELS"], path).resolve())


def _pictures(folder):
    pixels = b"P6 64 48 255\n" + graphs.noise(48, 64, 3, dtype=np.uint8).tobytes()
    subprocess.run(["cjpeg", "-outfile", folder / "photo.jpg"], input=pixels, check=True)
    (folder / "photos").mkdir()
    for name in ("a.jpg", "b.jpg"):
        shutil.copy(folder / "photo.jpg", folder / "photos" / name)


def _onnx(folder):
    text = """g (float[n, 3, 224, 224] x) => (float[n, 32] y) {
        c = Conv <strides = [4, 4]> (x, w)  r = Relu(c)  p = GlobalAveragePool(r)  y = Flatten(p) }"""
    (folder / "model.onnx").write_bytes(graphs.parse(text, w=graphs.noise(32, 3, 4, 4)).SerializeToString())


def _paddle(folder):
    weights = {"w": graphs.noise(3, 10)}
    pooling = {"pooling_type": "avg", "global_pooling": True, "ksize": [1, 1], "strides": [1, 1], "paddings": [0, 0]}
    operators = [
        paddle_files.operator("pool2d", {"X": "x"}, {"Out": "concat_0.tmp_0"}, **pooling),
        paddle_files.operator("mul", {"X": "concat_0.tmp_0", "Y": "w"}, {"Out": "y"}),
    ]
    graph = paddle_files.graph(operators, {"x": (-1, 3, -1, -1)}, ["y"], weights)
    for place in (folder, folder / "detector"):
        paddle_files.write(place, {"inference.pdmodel": graph, "inference.pdiparams": paddle_files.combined(weights)})


def _caffe(folder):
    text = caffe.inputs({"data": np.zeros((1, 4))})
    text += caffe.layer("InnerProduct", ["data"], ["fc"], "inner_product_param { num_output: 2 }")
    caffe.write(folder, text, {"fc": [graphs.noise(2, 4), graphs.noise(2)]}).rename(folder / "deploy.prototxt")


def _legacy(folder):
    shutil.copy(ROOT / "samples" / "legacy" / "classifier.config", folder / "network.txt")
    sizes = {"hidden.w": 32, "hidden.b": 8, "classes.w": 24}
    parameters = folder / "pass-00000"
    paddle_files.write(parameters, {name: networks.record(graphs.noise(size)) for name, size in sizes.items()})
    with tarfile.open(folder / "params_pass_9.tar.gz", "w:gz") as tar:
        for name in sizes:
            tar.add(parameters / name, name)
    # A merged model begins with the length of the binary config.
    oarlock.merge(folder / "network.txt", parameters, output=folder / "trainer_config.bin")
    merged = (folder / "trainer_config.bin").read_bytes()
    (folder / "trainer_config.bin").write_bytes(merged[8 : 8 + int.from_bytes(merged[:8], "little")])
