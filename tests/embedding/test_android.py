import struct

import pytest

from tools.dev.paths import BUILD

PT_LOAD = 1


def load_alignments(library):
    """Of the segments of a 64-bit ELF file."""
    data = library.read_bytes()
    table, size, count = struct.unpack_from("<Q14xHH", data, 32)
    segments = (struct.unpack_from("<I44xQ", data, table + size * index) for index in range(count))
    return [alignment for kind, alignment in segments if kind == PT_LOAD]


def test_every_64_bit_library_suits_16_kb_pages():
    libraries = list(BUILD.glob("*android-arm64*/**/*.so"))
    if not libraries:
        pytest.skip("there is no build of the preset android-arm64-v8a, which needs the NDK")
    assert [library.name for library in libraries if min(load_alignments(library)) < 16384] == []
