"""Run the libFuzzer targets under ASan and UBSan, and print what each did and found.

Seeds are the small models that the tests make. The corpus, the findings and the logs are kept in build/fuzzing.
"""

import argparse
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.dev import cmake, environment
from tools.dev.paths import BUILD, PYTHON, ROOT
from tools.dev.process import DevError, say

TARGETS = ("legacy", "paddle", "paddle_json", "onnx", "caffe", "tensorflow", "merged", "calls")
WORK = BUILD / "fuzzing"


@dataclass
class Outcome:
    wall_seconds: float
    cpu_seconds: float
    executions: int
    edges: int
    findings: dict[str, str]  # From each summary to the file of a case that causes it.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; the default is all")
    parser.add_argument("--seconds", type=int, default=900, help="CPU time for each target; the default is 900")
    parser.add_argument("--jobs", type=int, default=len(TARGETS), help="how many run at once; the default is all")
    parser.add_argument("--new-seeds", action="store_true", help="make the seeds again, as after adding operators")


def run(args: argparse.Namespace) -> None:
    if unknown := set(args.targets) - set(TARGETS):
        raise DevError(f"there is no target {unknown.pop()}")
    if args.new_seeds or not (WORK / "seeds").exists():
        make_seeds()
    program = cmake.build("fuzz", ["fuzz"]) / "bin" / "fuzz"
    targets = args.targets or TARGETS
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = dict(zip(targets, pool.map(lambda name: fuzz(program, name, args.seconds), targets), strict=True))

    print(f"{'target':12}{'wall s':>8}{'CPU s':>8}{'executions':>12}{'edges':>8}{'findings':>10}")
    for name, one in outcomes.items():
        times = f"{one.wall_seconds:8.0f}{one.cpu_seconds:8.0f}"
        print(f"{name:12}{times}{one.executions:12}{one.edges:8}{len(one.findings):10}")
    findings = {summary: file for one in outcomes.values() for summary, file in one.findings.items()}
    for summary, file in sorted(findings.items()):
        print(file, summary)
    if findings:
        raise DevError(f"{len(findings)} findings; `{program} FILE` repeats one")


def make_seeds() -> None:
    cmake.build()
    parity = "tests/parity/test_"
    frameworks = "tests/parity/frameworks/test_"
    suites = [
        (PYTHON, environment.base(), "tests/onnx tests/import tests/formats tests/legacy"),
        (
            environment.RIVALS_PYTHON,
            environment.rivals(),
            f"{parity}onnx_backend.py {parity}onnx_operators.py {parity}paddle_operators.py "
            f"{parity}paddle_functions.py {parity}paddle_graphs.py",
        ),
        (
            environment.PADDLE2_PYTHON,
            environment.paddle2(),
            f"-p sqlite3 tests/parity/fluid {parity}paddle_functions.py {parity}paddle_graphs.py",
        ),
        (
            environment.FRAMEWORKS_PYTHON,
            environment.frameworks(),
            f"{frameworks}caffe_layers.py {frameworks}tensorflow_operators.py",
        ),
    ]
    for python, variables, arguments in suites:
        say(f"making seeds with {arguments}")
        # Whether the tests pass is the business of `./dev test`. Without OARLOCK_MODELS they read no outside file.
        env = {**variables, "OARLOCK_SEEDS": str(WORK / "seeds")}
        env.pop("OARLOCK_MODELS", None)
        command = [
            str(python),
            "-m",
            "pytest",
            "-q",
            "--tb=no",
            "-rN",
            "--disable-warnings",
            "-p",
            "tests.fuzz.seeds",
            *arguments.split(),
        ]
        subprocess.run(command, env=env, cwd=ROOT, check=False)


def fuzz(program: Path, target: str, seconds: int) -> Outcome:
    corpus, findings, log = WORK / "corpus" / target, WORK / "findings" / target, WORK / f"{target}.log"
    shutil.rmtree(findings, ignore_errors=True)
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    # The program has limits of its own on time and memory, which hold in its children too. Leaks are sought at its end.
    options = f"--target={target} -max_len=50000 -timeout=0 -rss_limit_mb=0 -reload=0 -detect_leaks=0"
    command = [str(program), *options.split(), f"--findings={findings}", f"-artifact_prefix={findings}/", str(corpus)]
    # Only the AVX2 kernels are instrumented. With a small cache, small images take the paths of large ones.
    env = {"OARLOCK_MAX_ISA": "avx2", "OARLOCK_L2_KILOBYTES": "32", **os.environ}
    with log.open("wb") as output:
        if (seeds := WORK / "seeds" / target).exists():
            # Only those that reach new code join the corpus.
            subprocess.run([*command, str(seeds), "-merge=1"], stdout=output, stderr=output, env=env, check=False)
            shutil.rmtree(seeds)
        start = time.monotonic()
        process = subprocess.Popen([*command, f"--seconds={seconds}"], stdout=output, stderr=output, env=env)
        _, status, usage = os.wait4(process.pid, 0)
    text = log.read_text(errors="replace")
    found = {summary: file for file, summary in re.findall(r"^FINDING (\S*) (?:SUMMARY: )?(.*)", text, re.MULTILINE)}
    if not found and (status != 0 or "RESTART" in text):
        found[f"the {target} target failed"] = str(log)
    counts = re.findall(r"^EXECUTIONS (\d+)", text, re.MULTILINE)
    edges = max(map(int, re.findall(r" cov: (\d+)", text)), default=0)
    executions = int(counts[-1]) if counts else 0
    return Outcome(time.monotonic() - start, usage.ru_utime + usage.ru_stime, executions, edges, found)
