"""Builds the NuGet package, and programs that use it. The .NET SDK and Mono are installed on first use."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from exports import generator
from tools.dev import conda, cross, environment, notices, targets
from tools.dev.paths import BUILD, DEPS, ROOT
from tools.dev.process import call

PREFIX = DEPS / "dotnet"
# Each .NET runtime identifier, with our target for it.
RUNTIMES = {"linux-x64": "linux-x64", "linux-arm64": "linux-arm64", "win-x64": "windows-x64", "win-x86": "windows-x86"}

PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework></PropertyGroup>
  <ItemGroup><PackageReference Include="Oarlock" Version="*" /></ItemGroup>
</Project>
"""


@cache
def variables() -> dict[str, str]:
    """An environment with `dotnet` and `mono` on its path."""
    conda.provision(PREFIX, ["dotnet-sdk=10.0.401", "mono=6.12.0.199"])
    base, home = environment.base(), PREFIX / "lib" / "dotnet"
    return {
        **base,
        "PATH": f"{home}:{base['PATH']}:{PREFIX / 'bin'}",
        "DOTNET_ROOT": str(home),
        "DOTNET_CLI_HOME": str(DEPS / "cache" / "dotnet"),
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
        "DOTNET_NOLOGO": "1",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",  # The machine may have no ICU.
    }


def pack(runtimes: Sequence[str], destination: Path) -> Path:
    """Returns the package."""
    work = BUILD / "nupkg"
    shutil.rmtree(work, ignore_errors=True)
    for runtime in runtimes:
        target = targets.SHIPPED[RUNTIMES[runtime]]
        folder = work / "runtimes" / runtime / "native"
        folder.mkdir(parents=True)
        installed = cross.install(target.name)
        for name in ("paddle_capi_shared", "paddle_ocr"):
            shutil.copy(installed / (f"bin/{name}.dll" if target.is_windows else f"lib/lib{name}.so"), folder)
        (work / "runtimes" / f"THIRD_PARTY_NOTICES.{runtime}.txt").write_text(notices.text(target), encoding="utf-8")
    version = generator.read_api().strings["PADDLE_VERSION"]
    options = (f"-p:Version={version}", f"-p:NativeFolder={work / 'runtimes'}", "--artifacts-path", work / "artifacts")
    run("pack", ROOT / "bindings" / "csharp", *options, "-o", destination, env=variables())
    return destination / f"Oarlock.{version}.nupkg"


def build_program(package: Path, folder: Path, sources: Sequence[Path]) -> Path:
    """Makes `folder` a console project that installs `package`, and returns the program. Run it in variables()."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        shutil.copy(source, folder)
    if not any(folder.glob("*.csproj")):
        (folder / "Program.csproj").write_text(PROJECT)
    # A cache of its own, because the user's may hold an earlier build of the same version.
    env = {**variables(), "NUGET_PACKAGES": str(folder / ".packages")}
    run("build", folder, "-c", "Release", "--source", package.parent, "-o", folder / "out", env=env)
    return folder / "out" / next(folder.glob("*.csproj")).stem


def run(*arguments: str | Path, env: dict[str, str]) -> None:
    call("dotnet", *arguments, "--disable-build-servers", "-p:NuGetAudit=false", env=env, quiet=True)
