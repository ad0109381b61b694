"""The whole pipeline, on models whose right answers are known."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oarlock
import onnx
import pytest
from numpy.testing import assert_allclose

from tests.bindings import programs
from tests.cli import command
from tests.ocr import toys
from tests.ocr.toys import PAGE_LINES, PAGE_TEXT, rotated
from tests.onnx import graphs
from tests.support.picture_files import png

MODELS = ["--det", "det.onnx", "--cls", "cls.onnx", "--rec", "rec.onnx", "--dict", "dict.txt"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toys.write(tmp_path)
    return tmp_path


def load(**options):
    return oarlock.Ocr("det.onnx", "rec.onnx", "dict.txt", **{"orientation": "cls.onnx", **options})


def texts(lines):
    return [line.text for line in lines]


def grown_box(text, x, y, ratio=1.5):
    height, width = np.subtract(toys.line(text).shape[:2], 1)
    margin = round(width * height * ratio / (2 * (width + height)))
    left, top, right, bottom = x - margin, y - margin, x + width + margin, y + height + margin
    return (left, top), (right, top), (right, bottom), (left, bottom)


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2}, {"batch_size": 1}, {"device": "reference"}])
def test_a_page_gives_its_lines_in_reading_order(options):
    lines = load(**options).read(toys.page())
    assert texts(lines) == PAGE_TEXT
    assert [line.box for line in lines] == [grown_box(*line) for line in PAGE_LINES]
    assert all(0.7 < line.score <= 1 and 0.99 < line.box_score <= 1 and line.angle == 0 for line in lines)


def test_every_layout_of_pixels_gives_the_same_lines():
    ocr, rgb = load(), rotated(toys.page(), 4)
    rgba = np.dstack([rgb, np.full(rgb.shape[:2], 7, np.uint8)])
    expected = ocr.read(rgb)
    assert sorted(texts(expected)) == sorted(PAGE_TEXT)
    assert ocr.read(rgb[:, :, ::-1], format="bgr") == expected
    assert ocr.read(rgba) == expected
    assert ocr.read(rgba[:, :, [2, 1, 0, 3]], format="bgra") == expected
    assert ocr.read(rgb[::-1].copy()[::-1]) == expected
    assert ocr.read(np.hstack([rgb, rgb])[:, : rgb.shape[1]]) == expected


def test_a_grey_picture_is_read_as_its_colour_copy():
    ocr, grey = load(min_score=0), rotated(toys.page(), 4)[:, :, 2].copy()
    assert len(ocr.read(grey)) == 3
    assert [line[2:] for line in ocr.read(grey)] == [line[2:] for line in ocr.read(np.dstack([grey] * 3))]


@pytest.mark.parametrize(
    ("degrees", "angle"), [(0, 0), (7, 0), (-30, 0), (40, 0), (90, 270), (100, 270), (180, 180), (200, 180), (270, 90)]
)
def test_a_line_is_read_at_any_angle(degrees, angle):
    [line] = load().read(rotated(toys.page([("a中😀 中", 80, 120)], 256, 256), degrees))
    assert (line.text, line.angle) == ("a中😀 中", angle)
    assert_allclose(np.mean(line.box, axis=0), 127.5, atol=1.5)


def test_without_orientation_an_upside_down_line_is_read_backwards():
    assert texts(load(orientation=None).read(toys.page([("a中😀", 40, 40)])[::-1, ::-1])) == ["😀中a"]


def test_a_picture_classifier_tells_the_orientation_too():
    onnx.save(toys.orienter(80, 160), "cls.onnx")
    assert texts(load().read(toys.page())) == PAGE_TEXT
    assert sorted(texts(load().read(toys.page()[::-1, ::-1]))) == sorted(PAGE_TEXT)


def test_without_detection_a_picture_is_one_line():
    [line] = oarlock.Ocr(None, "rec.onnx", "dict.txt").read(toys.line("😀aa"))
    assert (line.text, line.box, line.box_score) == ("😀aa", ((0, 0), (59, 0), (59, 15), (0, 15)), 1)


def test_the_score_is_the_mean_probability_of_the_characters():
    # Pure red gives logits of 8 for the blank, then 20, -10, -10, and 10 for the space.
    odds = np.exp([8, 20, -10, -10, 10])
    [line] = oarlock.Ocr(None, "rec.onnx", "dict.txt").read(np.full((48, 100, 3), (255, 0, 0), np.uint8))
    assert line.text == "a"
    assert_allclose(line.score, odds[1] / odds.sum(), rtol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 3), (200, 300)])
def test_an_empty_picture_has_no_lines(shape):
    assert load().read(np.full(shape, 255, np.uint8)) == []


def test_a_line_may_touch_the_edges():
    assert texts(load().read(toys.line("a中😀中a"))) == ["a中😀中a"]


def test_a_large_picture_is_shrunk_for_the_detector_alone():
    lines = load(max_side=320).read(toys.page().repeat(5, axis=0).repeat(5, axis=1))
    assert texts(lines) == [PAGE_TEXT[1], PAGE_TEXT[0], PAGE_TEXT[2]]  # Their tops are now 10 pixels apart.
    assert_allclose(lines[2].box, np.multiply(grown_box(*PAGE_LINES[2]), 5))


def test_no_line_is_lost_from_a_page_of_very_many():
    drawn = [("a中😀"[(x + y) % 3] * 2, 16 + 64 * x, 16 + 40 * y) for y in range(40) for x in range(30)]
    assert texts(load().read(toys.page(drawn, 1952, 1632))) == [text for text, _, _ in drawn]


def test_the_thresholds_and_the_ratio_apply():
    smudged = toys.page()
    smudged[90:106, 200:260] = 0
    assert texts(load().read(smudged)) == PAGE_TEXT
    assert texts(load(min_score=0).read(smudged)) == [*PAGE_TEXT, ""]
    assert load(pixel_threshold=1).read(smudged) == []
    assert load(unclip_ratio=0.5).read(smudged)[0].box == grown_box(*PAGE_LINES[0], ratio=0.5)
    smudged[90:106, 200:260] = 212  # About even odds of being text.
    assert len(load(min_score=0).read(smudged)) == 3
    assert len(load(min_score=0, box_threshold=0.35).read(smudged)) == 4


def test_many_threads_read_at_once():
    ocr = load(threads=2)
    pictures = [rotated(toys.page(), degrees) for degrees in range(-6, 6)]
    expected = [ocr.read(picture) for picture in pictures]
    with ThreadPoolExecutor(6) as pool:
        trimming = [pool.submit(ocr.trim) for _ in range(3)]
        assert list(pool.map(ocr.read, pictures * 5)) == expected * 5
    assert all(future.exception() is None for future in trimming)


def test_a_read_can_be_stopped():
    ocr, token = load(), oarlock.CancelToken()
    token.cancel()
    with pytest.raises(oarlock.CancelledError):
        ocr.read(toys.page(), cancel=token)
    with pytest.raises(TimeoutError):
        ocr.read(np.tile(toys.page(), (20, 10, 1)), timeout=0.002)
    assert texts(ocr.read(toys.page())) == PAGE_TEXT


def test_wrong_pictures_and_a_closed_reader_are_refused():
    with load() as ocr:
        for wrong in (np.zeros((0, 5, 3), np.uint8), np.zeros((5, 5), np.float32)):
            with pytest.raises(oarlock.InvalidArgumentError, match="picture"):
                ocr.read(wrong)
    with pytest.raises(oarlock.InvalidArgumentError, match="closed"):
        ocr.read(toys.page())


def test_the_c_sample():
    printed = programs.output_of("read_text", "page.bmp", "det.onnx", "cls.onnx", "rec.onnx", "dict.txt")
    assert [row.split("\t")[2] for row in printed.splitlines()] == PAGE_TEXT


def test_the_command_prints_the_text_and_draws_the_boxes():
    assert command.text("ocr", "page.png", *MODELS, "--draw", "boxes.png").splitlines() == PAGE_TEXT

    expected = toys.page()
    for (left, top), _, (right, bottom), _ in (grown_box(*line) for line in PAGE_LINES):
        expected[[top, bottom], left : right + 1] = expected[top : bottom + 1, [left, right]] = (255, 0, 0)
    onnx.save(graphs.parse("g (uint8[1, h, w, 3] x) => (uint8[1, h, w, 3] y) { y = Identity(x) }"), "copy.onnx")
    command.text("run", "copy.onnx", "boxes.png", "-o", "boxes.npz")
    assert_allclose(np.load("boxes.npz")["y"][0], expected)


def test_the_command_reads_a_folder_past_a_bad_file(folder):
    (folder / "扫描 1").mkdir()
    for name, data in {"a.png": png(toys.page()), "b.png": b"?", "c.png": png(toys.page([]))}.items():
        (folder / "扫描 1" / name).write_bytes(data)
    first, bad, empty = command.bad_news("ocr", "扫描 1", *MODELS, "--draw", "out")["files"]
    assert "error" in bad and empty["lines"] == []
    assert [line["text"] for line in first["lines"]] == PAGE_TEXT
    assert first["lines"][0]["box"] == [list(corner) for corner in grown_box(*PAGE_LINES[0])]
    assert sorted(file.name for file in (folder / "out").iterdir()) == ["a.png", "c.png"]


@pytest.mark.parametrize(
    ("arguments", "message"), [([*MODELS, "--draw", "./page.png"], "overwrite"), (MODELS[2:], "--det")]
)
def test_the_command_names_a_mistake(arguments, message):
    assert message in command.failure("ocr", "page.png", *arguments)
