"""An install tree, used as its users would use it."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.parity import tensor_stream
from tools.dev.targets import Target

PROGRAMS = Path(__file__).parent / "programs"


def _run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, timeout=1200, **options)
    output = (result.stdout[-4000:] + result.stderr).decode(errors="replace")
    assert result.returncode == 0, f"exit status {result.returncode} from {command}\n{output}"
    return result


def output_of(*command, **options):
    return _run(*command, **options).stdout.decode()


@dataclass(frozen=True)
class Tree:
    target: Target
    root: Path

    @staticmethod
    def copy_of(target, installed, root):
        return Tree(target, shutil.copytree(installed, root))

    @property
    def include(self):
        return self.root / "include"

    @property
    def lib(self):
        return self.root / "lib"

    @property
    def shared(self):
        return self.library("paddle_capi_shared")

    def library(self, name):
        return self.root / (f"bin/{name}.dll" if self.target.is_windows else f"lib/lib{name}.so")

    @property
    def static_dependencies(self):
        return ["-static", "-lstdc++", "-lpthread"] if self.target.is_windows else ["-lpthread", "-ldl", "-lm"]

    def gnu(self, tool):
        """Debian's gcc or g++ for the target, which on Linux is not the compiler that built the libraries."""
        if not self.target.triple:
            return tool
        return f"{self.target.triple}-{tool}" + ("-posix" if self.target.is_windows else "")

    def build(self, work, source, *link, compiler=None):
        program = work / "program.exe"
        link = link or ("-lpaddle_capi_shared",)
        paths = (f"-I{self.include}", f"-I{work}", f"-L{self.lib}")
        output_of(compiler or self.gnu("gcc"), *paths, PROGRAMS / source, *link, "-o", program)
        return program

    def build_with_cmake(self, project, folder):
        options = [f"-DCMAKE_C_COMPILER={self.gnu('gcc')}", f"-DCMAKE_PREFIX_PATH={self.root}"]
        if self.target.triple:
            options.append(f"-DCMAKE_SYSTEM_NAME={'Windows' if self.target.is_windows else 'Linux'}")
        output_of("cmake", "-G", "Ninja", "-S", project, "-B", folder, *options)
        output_of("cmake", "--build", folder)

    def run(self, work, *command, stdin=b""):
        env = {**self.target.environment(), "LD_LIBRARY_PATH": str(self.lib), "WINEPATH": str(self.shared.parent)}
        return _run(*self.target.emulator, *command, cwd=work, env=env, input=stdin)

    def run_model(self, work, model, inputs, output_dtypes=("float32",), emulator=()):
        """Returns the name of the device, and the outputs."""
        program = self.build(work, tensor_stream.PROGRAM)
        result = self.run(work, *emulator, program, model, stdin=tensor_stream.encode(inputs))
        return result.stderr.decode().splitlines()[-1], tensor_stream.decode(result.stdout, output_dtypes)
