"""Seeded pages of text, in the font that Pillow carries."""

import random

from PIL import Image, ImageDraw, ImageFont

WORDS = (  # noqa: SIM905
    "the harbour boat river morning timber rope anchor market window paper garden letter bridge winter lantern copper "
    "Invoice Total Monday Station Order March number amount before under between quickly yellow seven 2048 17 365 90"
).split()


def render(width: int, height: int, font_size: int, seed: int = 0, columns: int = 1) -> Image.Image:
    """Dark text on light paper. Most lines fill their column, and some end early."""
    chance = random.Random(seed)
    page = Image.new("RGB", (width, height), (250, 246, 238))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(font_size)
    for top in range(font_size, height - 2 * font_size, 2 * font_size):
        for column in range(columns):
            room = (width / columns - 3 * font_size) * min(1, chance.uniform(0.2, 2))
            words = [chance.choice(WORDS)]
            while pen.textlength(" ".join([*words, word := chance.choice(WORDS)]), font) < room:
                words.append(word)
            pen.text((column * width // columns + font_size, top), " ".join(words), (20, 24, 60), font)
    return page


def turned(page: Image.Image, degrees: float) -> Image.Image:
    """Anticlockwise, on a larger sheet."""
    return page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=page.getpixel((0, 0)))
