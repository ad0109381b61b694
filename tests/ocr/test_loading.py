"""The forms that models and dictionaries come in, and the mistakes that are made with them."""

import numpy as np
import oarlock
import onnx
import pytest

from tests.ocr import toys
from tests.onnx import graphs

# As PaddleOCR exports it.
CONFIG = """Global:
  model_name: toy_rec
Hpi:
  backend_configs:
    paddle_infer:
      trt_dynamic_shapes: &id001
        x:
        - - 1
          - 3
    tensorrt:
      dynamic_shapes: *id001
PreProcess:
  transform_ops:
  - DecodeImage:
      img_mode: BGR
  - RecResizeImg:
      image_shape:
      - 3
      - {height}
      - 320
PostProcess:
  name: CTCLabelDecode
  character_dict:
{entries}
  use_space_char: true
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toys.write(tmp_path)
    return tmp_path


def config(*entries, height=48):
    return CONFIG.format(height=height, entries="\n".join(f"  - {entry}" for entry in entries)).encode()


def read(recognition="rec.onnx", dictionary=None, text="a中 😀", **options):
    [line] = oarlock.Ocr(None, recognition, dictionary, **options).read(toys.line(text))
    return line.text


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("a\n中\n😀", "a中 😀"),
        ("\ufeffa\r\n中\r\n😀\r\n", "a中 😀"),
        ("a\n中\n😀\n\n\n", "a中 😀"),
        ("a\n \nch\n", "a  ch"),
        ("a\n中\n😀\n_\n", "a中_😀"),
    ],
)
def test_a_dictionary_as_people_save_it(folder, saved, expected):
    (folder / "字 典.TXT").write_bytes(saved.encode())
    assert read(dictionary="字 典.TXT") == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["a", "中", "😀"], "a中 😀"),
        (["''''", "'\"'", "'#'"], "'\" #"),
        (["\\", "'-'", "':'"], "\\- :"),
        (['"\\u4E2D"', '"\\U0001F600"', '"\\_"'], "中😀 \xa0"),
        (["\u3000", "'['", "~ # a comment"], "\u3000[ ~"),
    ],
)
def test_the_dictionary_of_an_inference_yml(folder, entries, expected):
    (folder / "any.yml").write_bytes(b"\xef\xbb\xbf" + config(*entries).replace(b"\n", b"\r\n"))
    assert read(dictionary="any.yml") == expected


def test_a_models_own_inference_yml_gives_its_dictionary_and_height(folder):
    (folder / "模型").mkdir()
    onnx.save(toys.recogniser(64, shape="h, w"), folder / "模型" / "inference.onnx")
    (folder / "模型" / "inference.yml").write_bytes(config("x", "y", "z", height=64))
    assert read("模型") == read("模型/inference.onnx") == "xy z"
    assert read("模型", "dict.txt") == "a中 😀"


def test_the_flow_style_of_yaml_and_json(folder):
    (folder / "config.json").write_text('{"PostProcess": {"character_dict": [\n"]", ",", "\\""], "name": "CTC"}}')
    assert read(dictionary="config.json") == '], "'


def test_the_dictionary_in_onnx_metadata_survives_merging():
    onnx.save(toys.recogniser(characters="xyz"), "rec.onnx")
    oarlock.merge("rec.onnx", output="rec.merged")
    assert read() == read("rec.merged") == "xy z"


def test_everything_from_memory(folder):
    detection, orientation, recognition, dictionary = (
        (folder / name).read_bytes() for name in ("det.onnx", "cls.onnx", "rec.onnx", "dict.txt")
    )
    ocr = oarlock.Ocr(detection, recognition, dictionary, orientation=orientation)
    assert [line.text for line in ocr.read(toys.page())] == toys.PAGE_TEXT
    with pytest.raises(oarlock.InvalidArgumentError, match="all paths or all bytes"):
        oarlock.Ocr("det.onnx", recognition)


@pytest.mark.parametrize(("height", "shape"), [(32, "32, w"), (48, "h, w")])
def test_the_height_is_the_models(height, shape):
    onnx.save(toys.recogniser(height, shape), "rec.onnx")
    assert read(dictionary="dict.txt", text="a中" * 20) == "a中" * 20


def test_the_height_can_be_given():
    onnx.save(toys.recogniser(96, "h, w"), "rec.onnx")
    assert read(dictionary="dict.txt", line_height=96) == "a中 😀"


def with_output_reshaped(model, shape):
    model.graph.node[-1].output[0] = "inner"
    model.graph.node.append(onnx.helper.make_node("Reshape", ["inner", "new_shape"], ["y"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64(shape), "new_shape"))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


def test_models_that_take_only_one_size():
    detector = with_output_reshaped(toys.detector(), [1, 1, 256, 640])
    for axis, size in zip(detector.graph.input[0].type.tensor_type.shape.dim, [1, 3, 256, 640], strict=True):
        axis.dim_value = size
    onnx.save(detector, "det.onnx")
    onnx.save(with_output_reshaped(toys.recogniser(48, "48, 400"), [1, 100, 5]), "rec.onnx")
    onnx.save(toys.orienter(32, 100), "cls.onnx")
    ocr = oarlock.Ocr("det.onnx", "rec.onnx", "dict.txt", orientation="cls.onnx")
    assert [line.text for line in ocr.read(toys.page())] == toys.PAGE_TEXT


def test_the_first_generation_gives_labels_and_then_rows_of_probabilities():
    model = with_output_reshaped(toys.recogniser(32), [-1, 5])
    model.graph.node.append(onnx.helper.make_node("ArgMax", ["y"], ["labels"], axis=1))
    model.graph.output.insert(0, onnx.helper.make_tensor_value_info("labels", onnx.TensorProto.INT64, None))
    onnx.save(model, "rec.onnx")
    assert read(dictionary="dict.txt") == "a中 😀"


def test_a_script_that_runs_from_the_right_is_put_in_reading_order(folder):
    (folder / "dict.txt").write_text("ب\n1\n2\n", encoding="utf-8")
    assert read(dictionary="dict.txt", text="中😀a") == "ب12"
    assert read(dictionary="dict.txt", text="中😀") == "12"


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"a\nb\n", r"'dict.txt' does not fit the recognition model 'rec.onnx': it has 2 entries, .* need 3"),
        (b"a\nb\nc\nd\ne\n", "it has 5 entries"),
        (b"", "it has 0 entries"),
        ("a\n中\n文\n".encode("gbk"), "line 2 of 'dict.txt' is not UTF-8"),
        ("a\nb\nc\n".encode("utf-16"), "line 1 of 'dict.txt' is not UTF-8"),
        (config("a", "b", "'c"), "a quotation is not closed"),
        (config("a", "b", '"\\q"'), "damaged at line 26"),
    ],
)
def test_a_wrong_dictionary_is_named(folder, saved, message):
    (folder / "dict.txt").write_bytes(saved)
    with pytest.raises(oarlock.InvalidArgumentError, match=message):
        read(dictionary="dict.txt")


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"dictionary": None}, oarlock.InvalidArgumentError, "'rec.onnx' needs a dictionary"),
        ({"dictionary": "no\x1bne.txt"}, oarlock.FileError, r"no\\x1bne.txt"),
        ({"dictionary": "."}, oarlock.FileError, "folder"),
        ({"orientation": "none.onnx"}, oarlock.FileError, "the orientation model 'none.onnx'"),
        ({"detection": "dict.txt"}, oarlock.InvalidModelError, "the detection model 'dict.txt'"),
        ({"detection": "rec.onnx"}, oarlock.InvalidArgumentError, "the detection model 'rec.onnx'"),
        ({"recognition": "det.onnx"}, oarlock.InvalidArgumentError, "'det.onnx' is of another kind"),
        ({"orientation": "rec.onnx"}, oarlock.InvalidArgumentError, "'rec.onnx' is of another kind"),
        ({"recognition": "cls.onnx"}, oarlock.InvalidArgumentError, "'cls.onnx' is of another kind"),
        ({"recognition": "other.onnx"}, oarlock.InvalidArgumentError, "must have one input"),
        ({"box_threshold": 60}, oarlock.InvalidArgumentError, "box_threshold must be from 0 to 1"),
        ({"unclip_ratio": float("nan")}, oarlock.InvalidArgumentError, "unclip_ratio"),
        ({"max_side": 640, "min_side": 736}, oarlock.InvalidArgumentError, "min_side must be from 1 to 640"),
        ({"batch_size": -1}, oarlock.InvalidArgumentError, "batch_size"),
    ],
)
def test_a_mistake_is_named_at_load_time(changes, error, message):
    onnx.save(graphs.parse("g (float[n, 3] x) => (float[n, 3] y) { y = Relu(x) }"), "other.onnx")
    with pytest.raises(error, match=message):
        oarlock.Ocr(**{"detection": "det.onnx", "recognition": "rec.onnx", "dictionary": "dict.txt", **changes})
