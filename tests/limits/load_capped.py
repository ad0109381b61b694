"""Loads and runs the model on standard input in 1 GB of address space. Prints the CPU seconds and the error."""

import resource
import sys
import time

import numpy as np
import oarlock

file = sys.stdin.buffer.read()
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (4, 4))  # Starting Python counts too.
start, outcome = time.process_time(), "no error"
try:
    model = oarlock.Model(file, threads=1)
    if "--load-only" not in sys.argv:
        model.run({info.name: np.ones([size or 1 for size in info.shape or ()], info.dtype) for info in model.inputs})
except oarlock.Error as error:
    outcome = f"{type(error).__name__}: {str(error)[-300:]}"
print(time.process_time() - start, outcome)
