"""Configures and builds the presets of CMakePresets.json with the pinned tools."""

from collections.abc import Sequence
from pathlib import Path

from tools.dev import environment, protobuf
from tools.dev.paths import BUILD, DEPS, ENV, PYTHON, ROOT
from tools.dev.process import call


def configure(preset: str = "native", options: Sequence[str] = ()) -> Path:
    """Returns the build folder. Does nothing if it is already configured in this way."""
    env = environment.base()
    # With paths relative to the checkout, every checkout that shares the dependency folder shares the cache.
    launcher = f"{ENV / 'bin' / 'ccache'};cache_dir={DEPS / 'cache' / 'ccache'};base_dir={ROOT}"
    options = [
        f"-DCMAKE_PREFIX_PATH={ENV}",
        f"-DCMAKE_BUILD_RPATH={ENV / 'lib'}",
        f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}",
        f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}",
        f"-DOarlockProtobuf_DIR={protobuf.provision('native')}",
        f"-DPython_EXECUTABLE={PYTHON}",
        *options,
    ]
    folder = BUILD / preset
    stamp = folder / "dev-options.txt"
    wanted = "\n".join([*options, (ROOT / "CMakePresets.json").read_text()])
    if not stamp.exists() or stamp.read_text() != wanted:
        stamp.unlink(missing_ok=True)
        call("cmake", "--preset", preset, *options, env=env, quiet=True)
        stamp.write_text(wanted)
    return folder


def build(preset: str = "native", targets: Sequence[str] = ("all",), options: Sequence[str] = ()) -> Path:
    """Returns the build folder."""
    folder = configure(preset, options)
    call("cmake", "--build", folder, "--target", *targets, env=environment.base())
    return folder


def install(folder: Path, prefix: Path) -> None:
    call("cmake", "--install", folder, "--prefix", prefix, env=environment.base(), quiet=True)
