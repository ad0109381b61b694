"""OCR end to end: the weights, the pages, and the comparison with RapidOCR."""

import os


def report() -> str:
    from bench.ocr import compare  # The tests use this package's other modules without RapidOCR.

    cores = sorted(os.sched_getaffinity(0))
    tables = []
    for threads in (1, 2)[: len(cores)]:
        os.sched_setaffinity(0, cores[-threads:])
        tables.append(compare.table(threads))
    return "\n\n".join(tables)
