import functools
import os
import subprocess
from pathlib import Path

import oarlock
import onnx
import pytest

from tests.bindings import programs
from tests.embedding import formats


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """Runs one of the C programs, and returns the figures that it prints. The library itself must print nothing."""
    folder = tmp_path_factory.mktemp("hosts")

    @functools.cache
    def build(name):
        source = Path(__file__).with_name("programs") / f"{name}.c"
        flags = ["-std=c99", "-O1", "-Wall", "-Werror", "-rdynamic", f"-I{oarlock.get_include()}"]
        programs.output_of(os.environ["CC"], *flags, source, "-o", folder / name, "-ldl", "-lm", "-pthread")
        return folder / name

    def run(name, *arguments, cwd=None, **variables):
        env = {**os.environ, "LIBRARY": f"{oarlock.get_lib()}/libpaddle_capi_shared.so", **variables}
        command = [build(name), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=900, env=env, cwd=cwd)
        assert done.returncode == 0 and not done.stderr, done.stderr
        figures = {key: float(value) for key, value in map(str.split, done.stdout.splitlines())}
        print(*arguments[:1], figures)
        return figures

    return run


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "network.onnx"
    onnx.save(formats.convolutional(), path)
    return path


@pytest.fixture(params=formats.WRITERS)
def dense_layer(request, tmp_path):
    """Its path, for each format."""
    (tmp_path / "model").mkdir()
    return formats.WRITERS[request.param](tmp_path / "model")
