"""Models of PP-OCR's form for a script of coloured blocks, whose right answers follow from how it is drawn.

A line is a black bar with a block for each character: red, green, blue, and yellow for a space. The blocks leave the
bottom of the bar black, which tells which way up it is.
"""

import numpy as np
import onnx

from tests.onnx import graphs
from tests.support.picture_files import bitmap, png

CHARACTERS = "a中😀"
COLOURS = dict(zip(f"{CHARACTERS} ", [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)], strict=True))
LINE_HEIGHT, BLOCK, GAP = 16, 12, 6
PAGE_LINES = [("a中 😀", 40, 24), ("aa😀中中a", 160, 22), ("中a", 48, 90)]
PAGE_TEXT = [text for text, _, _ in PAGE_LINES]


def line(text):
    pixels = np.zeros((LINE_HEIGHT, GAP + len(text) * (BLOCK + GAP), 3), np.uint8)
    for index, character in enumerate(text):
        left = GAP + index * (BLOCK + GAP)
        pixels[:BLOCK, left : left + BLOCK] = COLOURS[character]
    return pixels


def page(lines=PAGE_LINES, width=320, height=128):
    """RGB pixels, with each (text, x, y) on white."""
    pixels = np.full((height, width, 3), 255, np.uint8)
    for text, x, y in lines:
        drawn = line(text)
        pixels[y : y + drawn.shape[0], x : x + drawn.shape[1]] = drawn
    return pixels


def rotated(pixels, degrees):
    """Anticlockwise about the centre."""
    centre = (np.array(pixels.shape[:2]) - 1) / 2
    y, x = np.indices(pixels.shape[:2]) - centre[:, None, None]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rows = np.rint(centre[0] + x * sin + y * cos).astype(int).clip(0, pixels.shape[0] - 1)
    columns = np.rint(centre[1] + x * cos - y * sin).astype(int).clip(0, pixels.shape[1] - 1)
    return pixels[rows, columns]


def detector():
    """Whatever is not white is text."""
    return graphs.parse(
        "detector (float[n, 3, h, w] x) => (float[n, 1, h, w] y) { z = Conv(x, weights, bias) y = Sigmoid(z) }",
        weights=np.full((1, 3, 1, 1), -5, np.float32),
        bias=np.float32([25]),
    )


def orienter(height=48, width=192):
    """A line is upright if its top half is the more colourful."""
    top_less_bottom = np.where(np.arange(height) < height // 2, 1, -1)[:, None] * np.ones((2, 1, width))
    return graphs.parse(
        f"""orienter (float[n, 3, {height}, {width}] x) => (float[n, 2] y) {{
            hues = Conv(x, differences) colour = Abs(hues) logits = Conv(colour, weights)
            flat = Flatten(logits) y = Softmax(flat)
        }}""",
        differences=np.float32([[1, -1, 0], [0, 1, -1]])[:, :, None, None] / 10,
        weights=np.float32([top_less_bottom, -top_less_bottom]),
    )


def recogniser(height=48, shape=None, characters=None, classes=5):
    """Names the hue in the middle of every fourth column. `shape` is the input's declared height and width."""
    weights = np.zeros((classes, 3, height, 4), np.float32)
    for index, colour in enumerate(list(COLOURS.values())[: classes - 1], 1):
        bgr = np.float32(colour[::-1]) / 255
        weights[index, :, height // 2, 0] = 15 * (bgr - bgr.mean())
    model = graphs.parse(
        f"""recogniser (float[n, 3, {shape or f"{height}, w"}] x) => (float[n, t, {classes}] y) {{
            logits = Conv <strides = [{height}, 4]> (x, weights, bias)
            columns = Squeeze(logits, axis)
            steps = Transpose <perm = [0, 2, 1]> (columns)
            y = Softmax(steps)
        }}""",
        weights=weights,
        bias=np.float32([8] + [0] * (classes - 1)),
        axis=np.int64([2]),
    )
    if characters:
        onnx.helper.set_model_props(model, {"author": "nobody", "character": "\n".join(characters)})
    return model


def write(folder):
    """det.onnx, cls.onnx, rec.onnx and dict.txt, with the page as page.png, page.bmp and the bare bytes of page.rgb."""
    for name, model in (("det", detector()), ("cls", orienter()), ("rec", recogniser())):
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "dict.txt").write_text("".join(f"{character}\n" for character in CHARACTERS), encoding="utf-8")
    (folder / "page.bmp").write_bytes(bitmap(page()))
    (folder / "page.rgb").write_bytes(page().tobytes())
    (folder / "page.png").write_bytes(png(page()))
