import shutil
import zipfile
from pathlib import Path

import oarlock
import pytest

from tests.bindings import cases, programs
from tests.ocr import toys
from tools.dev import dotnet
from tools.dev.paths import ROOT

SOURCES = sorted(Path(__file__).with_name("csharp").glob("*.cs"))
SAMPLE = ROOT / "samples" / "csharp"


def output_of(*command, cwd):
    return programs.output_of(*command, cwd=cwd, env=dotnet.variables())


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return dotnet.pack(["linux-x64"], tmp_path_factory.mktemp("feed"))


@pytest.fixture(scope="module", params=["dotnet", "mono"])
def command(request, package, tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"a {request.param} project")
    if request.param == "dotnet":
        return [dotnet.build_program(package, folder, SOURCES)]
    shutil.copytree(SOURCES[0].parent, folder, dirs_exist_ok=True)
    shutil.unpack_archive(package, folder / "package", "zip")
    # Mono's own launchers fail if their path has a space.
    mono = dotnet.PREFIX / "lib" / "mono"
    compiler = [f"/p:CscToolPath={mono / '4.5'}", "/p:CscToolExe=csc.exe"]
    output_of("mono", mono / "xbuild" / "14.0" / "bin" / "xbuild.exe", *compiler, "classic.proj", cwd=folder)
    return ["mono", folder / "out" / "Checks.exe"]


def test_the_shared_table(command, tmp_path):
    cases.check_driver(command, tmp_path, dotnet.variables())


def test_check(command, check, model_folder):
    output_of(*command, check, cwd=model_folder)


def test_another_version_of_the_library_is_reported(command, tmp_path):
    *runtime, program = command
    copy = shutil.copytree(program.parent, tmp_path / "out")
    programs.library_of_another_version(copy / "runtimes" / "linux-x64" / "native")
    message = output_of(*runtime, copy / program.name, "ReportsVersions", cwd=tmp_path)
    assert "99.0.0" in message and oarlock.__version__ in message


def test_the_sample(package, model_folder, tmp_path):
    program = dotnet.build_program(package, tmp_path, list(SAMPLE.glob("Classify.*")))
    assert "shows a 7" in output_of(program, "digits.merged", SAMPLE / "digit.bmp", cwd=model_folder)


def test_the_guide(package, model_folder, tmp_path):
    (tmp_path / "Program.cs").write_text("".join(programs.snippets("csharp.md", "csharp")))
    program = dotnet.build_program(package, tmp_path, [])
    assert output_of(program, cwd=model_folder) == "".join(programs.snippets("csharp.md", "text"))


def test_the_ocr_guide(package, model_folder, tmp_path):
    (tmp_path / "Program.cs").write_text("".join(programs.snippets("ocr.md", "csharp")))
    assert output_of(dotnet.build_program(package, tmp_path, []), cwd=model_folder).splitlines() == toys.PAGE_TEXT


def test_the_package_has_documentation(package):
    assert {"lib/net10.0/Oarlock.xml", "lib/netstandard2.0/Oarlock.xml"} <= set(zipfile.ZipFile(package).namelist())


@programs.slow
def test_every_runtime_gets_a_library_for_its_processor(tmp_path):
    archive = zipfile.ZipFile(dotnet.pack(list(dotnet.RUNTIMES), tmp_path))

    def machine(name):
        data = archive.read(name)
        offset = 18 if data.startswith(b"\x7fELF") else int.from_bytes(data[60:64], "little") + 4
        return int.from_bytes(data[offset : offset + 2], "little")

    assert {name: machine(name) for name in archive.namelist() if name.startswith("runtimes/")} == {
        "runtimes/linux-x64/native/libpaddle_capi_shared.so": 62,
        "runtimes/linux-x64/native/libpaddle_ocr.so": 62,
        "runtimes/linux-arm64/native/libpaddle_capi_shared.so": 183,
        "runtimes/linux-arm64/native/libpaddle_ocr.so": 183,
        "runtimes/win-x64/native/paddle_capi_shared.dll": 0x8664,
        "runtimes/win-x64/native/paddle_ocr.dll": 0x8664,
        "runtimes/win-x86/native/paddle_capi_shared.dll": 0x14C,
        "runtimes/win-x86/native/paddle_ocr.dll": 0x14C,
    }
