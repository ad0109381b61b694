"""Draws each model's speed against its fastest rival."""

import math
from collections.abc import Sequence
from html import escape
from itertools import groupby

from bench.report import Row

LABELS, BARS, MARGIN, LINE = 190, 480, 50, 18


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def draw(rows: Sequence[Row]) -> str:
    """As SVG. A row without a rival is left out."""
    ratios = [(row, ratio) for row in rows if (ratio := row.ratio("latency_ms"))]
    longest = math.ceil(max((ratio for _, ratio in ratios), default=1))
    bars, y = [], 2 * LINE
    for group, members in groupby(ratios, lambda pair: pair[0].group):
        y += LINE + 6
        bars.append(_text(8, y, group, 'font-weight="bold"'))
        for row, ratio in members:
            y += LINE
            length = BARS * ratio / longest
            bars.append(_text(20, y, row.model))
            bars.append(f'<rect x="{LABELS}" y="{y - 11}" width="{length:.0f}" height="13" fill="#3274a1"/>')
            bars.append(_text(LABELS + length + 5, y, f"{ratio:.2f}"))
    scale = []
    for times in range(1, longest + 1):
        x = LABELS + BARS * times / longest
        scale.append(f'<path d="M{x:.0f} {2 * LINE + 6}V{y + 6}" stroke="{"#555" if times == 1 else "#ddd"}"/>')
        scale.append(_text(x, 2 * LINE, f"{times}x", 'text-anchor="middle"'))
    size = f'width="{LABELS + BARS + MARGIN}" height="{y + LINE}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
            f'<rect {size} fill="white"/>',
            _text(LABELS, LINE, "The fastest rival's time over Oarlock's"),
            *scale,
            *bars,
            "</svg>\n",
        ]
    )
