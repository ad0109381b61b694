"""Runs the command."""

import json
import subprocess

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
