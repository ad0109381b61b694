"""An install tree, used as its users would use it."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tools.dev.targets import Target

PROGRAMS = Path(__file__).parent / "programs"


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=1200, **options)
    assert result.returncode == 0, f"exit status {result.returncode} from {command}\n{result.stdout}{result.stderr}"
    return result.stdout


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
        return self.root / ("bin/paddle_capi_shared.dll" if self.target.is_windows else "lib/libpaddle_capi_shared.so")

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

    def run(self, work, *command, variables=None):
        env = {**self.target.environment(), "LD_LIBRARY_PATH": str(self.lib), "WINEPATH": str(self.shared.parent)}
        return output_of(*self.target.emulator, *command, cwd=work, env=env | (variables or {}))

    def run_model(self, work, model, inputs, emulator=()):
        """Returns the name of the device and the outputs, for float32 inputs in the model's order."""
        with (work / "inputs.bin").open("wb") as file:
            for array in inputs:
                np.array([array.ndim, *array.shape], np.int64).tofile(file)
                array.astype(np.float32, casting="no").tofile(file)
        program = self.build(work, "run_model.c")
        device = self.run(work, *emulator, program, model, "inputs.bin", "outputs.bin")
        outputs = []
        with (work / "outputs.bin").open("rb") as file:
            for rank in iter(lambda: np.fromfile(file, np.int64, 1).tolist(), []):
                shape = np.fromfile(file, np.int64, rank[0])
                outputs.append(np.fromfile(file, np.float32, shape.prod()).reshape(shape))
        return device.strip(), outputs
