import os
import sys
import zipfile

import pytest

from tests.bindings import cases, programs
from tests.bindings.test_cases import DRIVERS
from tests.ocr import toys
from tools.dev import wheel
from tools.dev.paths import PYTHON, ROOT

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
# What a user's shell would have: nothing that points into the checkout.
ENV = {
    **{
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "CMAKE", "OARLOCK", "CC", "CXX"))
    },
    "PATH": os.pathsep.join(os.environ["PATH"].split(os.pathsep)[2:]),
}


def output_of(*command, **options):
    return programs.output_of(*command, env=ENV, **options)


def install(folder, requirement):
    output_of(PYTHON, "-m", "venv", folder)
    output_of(folder / "bin" / "pip", "install", "--no-compile", requirement, "pillow")
    return folder / "bin"


def check_demo(scripts, model_folder):
    sample = ROOT / "samples" / "python" / "classify.py"
    assert "shows a 7" in output_of(scripts / "python", sample, "digits.merged", "digit.png", cwd=model_folder)
    report = output_of(scripts / "oarlock", "run", "digits.merged", "digit.png", "--top", "1", cwd=model_folder)
    assert report.splitlines()[1].split()[0] == "7"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return wheel.build(VERSION, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def scripts(built, tmp_path_factory):
    return install(tmp_path_factory.mktemp("a user's 环境"), built)


def test_the_wheel_is_manylinux_and_typed(built):
    assert built.name.endswith(f"{wheel.PLATFORM}.whl")
    assert "requires no external shared libraries" in " ".join(
        output_of(wheel.python(VERSION), "-m", "auditwheel", "-v", "show", built).split()
    )
    names = set(zipfile.ZipFile(built).namelist())
    assert {"oarlock/py.typed", "oarlock/_native.pyi", "oarlock/THIRD_PARTY_NOTICES.txt"} <= names


def test_nothing_is_loaded_from_outside_the_package_and_the_system(scripts):
    [package] = scripts.parent.glob("lib/*/site-packages/oarlock")
    for binary in (package / "bin" / "oarlock", *package.glob("_native*.so")):
        found = [line.partition("=> ")[2] for line in output_of("ldd", binary).splitlines() if "=>" in line]
        assert found and all(path.startswith((str(package), "/lib", "/usr/lib")) for path in found), found
        assert not any("libstdc++" in path or "libz" in path or "libpng" in path for path in found)


def test_the_demo_model_runs(scripts, model_folder):
    check_demo(scripts, model_folder)


def test_the_package_and_its_command_read_text(scripts, model_folder):
    script = "import oarlock, PIL.Image; ocr = oarlock.Ocr('det.onnx', 'rec.onnx', 'dict.txt')\n"
    script += "print(len(ocr.read(PIL.Image.open('page.png'))))"
    assert output_of(scripts / "python", "-c", script, cwd=model_folder) == "3\n"
    arguments = ("ocr", "page.png", "--det", "det.onnx", "--rec", "rec.onnx", "--dict", "dict.txt")
    assert output_of(scripts / "oarlock", *arguments, cwd=model_folder).splitlines() == toys.PAGE_TEXT


def test_a_c_program_builds_against_the_wheel(scripts, tmp_path):
    script = "import oarlock; print(oarlock.get_include(), oarlock.get_lib(), sep='\\n')"
    include, lib = output_of(scripts / "python", "-c", script, cwd=tmp_path).splitlines()
    assert lib.startswith(str(scripts.parent))
    driver = programs.compile_c(DRIVERS / "driver.c", tmp_path / "driver", include=include, lib=lib)
    cases.check_driver([driver], tmp_path, ENV)


@programs.slow
def test_pip_installs_the_last_commit_from_git(model_folder, tmp_path):
    check_demo(install(tmp_path, f"git+{ROOT.as_uri()}"), model_folder)
