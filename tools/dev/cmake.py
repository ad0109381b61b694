"""Configures and builds the presets of CMakePresets.json with the pinned tools."""

from collections.abc import Sequence
from pathlib import Path

from tools.dev import environment, protobuf, targets
from tools.dev.paths import BUILD, DEPS, ENV, PYTHON, ROOT
from tools.dev.process import JOBS, call
from tools.dev.targets import of_preset


def configure(preset: str = "native", options: Sequence[str] = ()) -> Path:
    """Returns the build folder. Does nothing if it is already configured in this way."""
    target = of_preset(preset)
    target.require_compilers()
    options = [*_tool_options(target), *options]
    folder = BUILD / preset
    stamp = folder / "dev-options.txt"
    wanted = "\n".join(
        [*options, *(file.read_text() for file in (ROOT / "CMakePresets.json", *target.toolchain_files))]
    )
    if not stamp.exists() or stamp.read_text() != wanted:
        stamp.unlink(missing_ok=True)
        # Afresh, so that no earlier option lingers. The compiler cache makes that cheap.
        call("cmake", "--fresh", "--preset", preset, *options, env=target.environment(), quiet=True)
        stamp.write_text(wanted)
    return folder


def build(preset: str = "native", targets: Sequence[str] = ("all",), options: Sequence[str] = ()) -> Path:
    """Returns the build folder."""
    folder = configure(preset, options)
    call("cmake", "--build", folder, "--target", *targets, env=of_preset(preset).environment())
    return folder


def test(preset: str, options: Sequence[str] = ()) -> None:
    """Builds and runs the C++ tests."""
    folder = build(preset, ["all", "tests"], options)
    arguments = ("--output-on-failure", "--no-tests=error", "--parallel", str(JOBS))
    call("ctest", "--test-dir", folder, *arguments, env=of_preset(preset).environment())


def install(folder: Path, prefix: Path, component: str = "") -> None:
    only = ["--component", component] if component else []
    call("cmake", "--install", folder, "--prefix", prefix, "--strip", *only, env=environment.base(), quiet=True)


def _tool_options(target: targets.Target) -> list[str]:
    options = [f"-DCMAKE_PREFIX_PATH={ENV}", f"-DOarlockProtobuf_DIR={protobuf.provision(target)}"]
    if target is targets.NATIVE:
        options += [f"-DCMAKE_BUILD_RPATH={ENV / 'lib'}", f"-DPython_EXECUTABLE={PYTHON}"]
    # With paths relative to the checkout, every checkout that shares the dependency folder shares the cache.
    launcher = f"{ENV / 'bin' / 'ccache'};cache_dir={DEPS / 'cache' / 'ccache'};base_dir={ROOT}"
    if target.uses_zig:
        launcher += ";compiler_type=clang"
    return options + [f"-DCMAKE_{language}_COMPILER_LAUNCHER={launcher}" for language in ("C", "CXX")]
