"""Writes and shows the fuzzers' inputs, which case.h describes. `python -m tests.fuzz.cases FILE` shows one."""

import struct
import sys
from pathlib import Path

import numpy as np

from bench.wire import field

FIELDS = {1: "graph", 2: "weights", 3: "file", 4: "array", 5: "output", 6: "variant", 7: "call"}


def array(name, value):
    items = len(value) if isinstance(value, list) else 0
    value = np.asarray((value or [[]])[0] if isinstance(value, list) else value)
    kept = value.ravel()[: 16 if value.dtype.kind == "f" else 128]
    return field(1, name) + field(2, value.shape) + field(3, kept.tobytes()) + field(4, items)


def case(graph, weights=b"", named=(), arrays=(), outputs=(), variant=0, calls=()):
    """`named` and `arrays` map names to contents. Each call is a name and its numbers."""
    return (
        field(1, graph)
        + field(2, [weights] if weights else [])
        + field(3, [field(1, name) + field(3, content) for name, content in dict(named).items()])
        + field(4, [array(*pair) for pair in dict(arrays).items()])
        + field(5, list(outputs))
        + field(6, variant)
        + field(7, [field(1, name) + field(2, numbers) for name, *numbers in calls])
    )


def parse(message):
    """Pairs of a number and a value. Raises ValueError or IndexError if it is no message."""
    fields, at = [], 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
            if message[at - 1] < 128:
                return value - (value >> 63 << 64)

    while at < len(message):
        number, kind = divmod(varint(), 8)
        if kind == 0 and number > 0:
            fields.append((number, varint()))
            continue
        size = varint() if kind == 2 else {1: 8, 5: 4}.get(kind, -1)
        if number <= 0 or not 0 <= size <= len(message) - at:
            raise ValueError
        content, at = message[at : at + size], at + size
        fields.append((number, content if kind == 2 else struct.unpack("<f" if kind == 5 else "<d", content)[0]))
    return fields


def show(value):
    if not isinstance(value, bytes):
        return str(value)
    if value.isascii() and value.decode().replace("\n", "").isprintable() and not value.startswith(b"\n"):
        return repr(" ".join(value.decode().split()))
    try:
        return "{" + " ".join(f"{number}:{show(inner)}" for number, inner in parse(value)) + "}"
    except (ValueError, IndexError):
        return f"<{value[:48].hex()}{'...' * (len(value) > 48)}>"


if __name__ == "__main__":
    for number, content in parse(Path(sys.argv[1]).read_bytes()):
        print(FIELDS.get(number, number), show(content))
