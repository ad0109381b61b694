"""The entry of the GPU bundle. Runs the named parts, or all of them, and keeps their output in a folder of logs."""

import argparse
import importlib.util
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent
PYTHON = shlex.quote(sys.executable)
SANITIZER = "compute-sanitizer --error-exitcode 1 "
TILINGS = f"{PYTHON} bench/cuda/layers.py --ragged | {{}}bin/cuda_tilings --check"


def find_libraries():
    """The bundle is not in site-packages, where the module would find the wheels that came with PyTorch."""
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else []
    folders = [str(Path(root, name, "lib")) for root in roots for name in ("cu13", "cudnn")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [*folders, os.environ.get("LD_LIBRARY_PATH")]))


def suites(module, prefix="", libraries="never"):
    return {
        precision: f"OARLOCK_MODULE_PATH={module} OARLOCK_TEST_DEVICE=cuda OARLOCK_TEST_PRECISION={precision} "
        f"OARLOCK_CUDA_LIBRARIES={libraries} LD_LIBRARY_PATH=bin:$LD_LIBRARY_PATH {prefix}bin/test_backends"
        for precision in ("fp32", "tf32", "fp16")
    }


# The commands of a part run at the same time.
PARTS = {
    "suite": {**suites("oarlock/lib"), "tilings": TILINGS.format("")},
    "compute75": suites("compute75"),
    "sanitizer": {**suites("oarlock/lib", SANITIZER), "tilings": TILINGS.format(SANITIZER)},
    "models": {"all": f"{PYTHON} -m unittest tests.cuda.on_device"},
    "libraries": suites("oarlock/lib", libraries="always"),
    "layers": {"all": f"{PYTHON} -m unittest tests.cuda.on_device_libraries"},
    "bench": {"all": f"{PYTHON} -m bench.cuda.compare"},
}


def run(name, command, log):
    start = time.monotonic()
    with log.open("w") as file:
        status = subprocess.run(command, shell=True, cwd=BUNDLE, stdout=file, stderr=subprocess.STDOUT).returncode
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip("= ")]
    shown = lines[-50:] if name.endswith("all") else [] if name.endswith("tilings") else lines[-2:]
    print(
        f"{'FAILED' if status else 'passed'} in {time.monotonic() - start:.0f} s: {name}",
        *shown,
        sep="\n    ",
        flush=True,
    )
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--logs", type=Path, default=BUNDLE / "logs")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)
    find_libraries()
    results = []
    for part in args.parts:
        jobs = {f"{part}-{name}": command for name, command in PARTS[part].items()}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results += pool.map(run, jobs, jobs.values(), [args.logs / f"{name}.log" for name in jobs])
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
