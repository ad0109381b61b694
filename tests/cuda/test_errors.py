"""Asking for CUDA where it cannot be had says why, and never falls back to the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import oarlock
import pytest

from tests.bindings import models

MODEL = models.dense().SerializeToString()
MODULE = Path(os.environ.get("OARLOCK_MODULE_PATH") or oarlock.get_lib()) / "liboarlock_cuda.so"
needs_module = pytest.mark.skipif(not MODULE.exists(), reason="the CUDA module is not built")


def compile_library(path, source, *options):
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", *options, "-xc", "-", "-o", path]
    subprocess.run(command, input=source.encode(), check=True)


@pytest.mark.parametrize("device", ["cuda:", "cuda:-1", "cuda:one", "cuda:0x"])
def test_a_malformed_device(device):
    with pytest.raises(oarlock.InvalidArgumentError, match="must be cuda, or cuda:N"):
        oarlock.Model(MODEL, device=device)


def test_a_precision_that_cuda_lacks():
    with pytest.raises(oarlock.UnsupportedError, match="it can run fp32, tf32 and fp16"):
        oarlock.Model(MODEL, device="cuda", precision="int8")


def test_a_missing_module(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_MODULE_PATH", str(tmp_path))
    with pytest.raises(oarlock.DeviceError, match=r"liboarlock_cuda\.so' is missing; install"):
        oarlock.Model(MODEL, device="cuda")
    with pytest.raises(oarlock.DeviceError, match="is missing"):
        oarlock.pinned_zeros((2, 3))


def test_a_damaged_module(tmp_path, monkeypatch):
    (tmp_path / MODULE.name).write_text("This is no library.")
    monkeypatch.setenv("OARLOCK_MODULE_PATH", str(tmp_path))
    with pytest.raises(oarlock.DeviceError, match="cannot load the module"):
        oarlock.Model(MODEL, device="cuda")


def test_a_module_of_another_release(tmp_path, monkeypatch):
    compile_library(tmp_path / MODULE.name, "static unsigned v = 999; void* oarlock_cuda_module(void) { return &v; }")
    monkeypatch.setenv("OARLOCK_MODULE_PATH", str(tmp_path))
    with pytest.raises(oarlock.DeviceError, match="interface version 999"):
        oarlock.Model(MODEL, device="cuda")


@needs_module
@pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="this machine has a driver")
def test_no_driver():
    with pytest.raises(oarlock.DeviceError, match="needs an NVIDIA driver"):
        oarlock.Model(MODEL, device="cuda")


@needs_module
def test_an_old_driver(tmp_path):
    compile_library(tmp_path / "libcuda.so.1", "int cuDriverGetVersion(int* v) { *v = 12020; return 0; }")
    script = "import oarlock, sys; oarlock.Model(sys.stdin.buffer.read(), device='cuda')"
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", script], input=MODEL, env=environment, capture_output=True)
    assert b"DeviceError: the NVIDIA driver is too old: it supports CUDA 12.2" in result.stderr


@needs_module
def test_the_module_exports_one_function_and_links_no_cuda_library():
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--format=posix", MODULE], text=True)
    assert [line.split()[0] for line in symbols.splitlines()] == ["oarlock_cuda_module"]
    needed = [
        line
        for line in subprocess.check_output(["readelf", "--dynamic", MODULE], text=True).splitlines()
        if "NEEDED" in line
    ]
    assert needed
    assert [line for line in needed if "libcu" in line or "libstdc++" in line] == []
