"""Runs the command, and writes pictures for it."""

import json
import struct
import subprocess
import zlib

import numpy as np

from tests.bindings import programs

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)


def ended_with(status, *arguments):
    done = subprocess.run(["oarlock", *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done


def text(*arguments):
    return programs.output_of("oarlock", *arguments)


def report(*arguments):
    return json.loads(text(*arguments, "--json"))


def bad_news(*arguments):
    return json.loads(ended_with(3, *arguments, "--json").stdout)


def failure(*arguments, status=1):
    done = ended_with(status, *arguments)
    assert done.stdout == ""
    return done.stderr


def png(pixels, exif=None):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    extra = chunk(b"eXIf", exif) if exif else b""
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
