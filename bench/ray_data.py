"""Times oarlock.ray on two local nodes, in turns with as many plain processes that run the same batches."""

from bench import ray_cluster

# isort: split
import argparse
import multiprocessing
import statistics
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import oarlock
import oarlock.ray
import ray

WORKERS = 2
BATCH = 16
FLOOR = 0.85


@cache
def model_and_batch(path: Path) -> tuple[oarlock.Model, dict[str, np.ndarray]]:
    model = oarlock.Model(path, threads=1)
    return model, {model.inputs[0].name: np.random.default_rng(0).random((BATCH, 3, 224, 224), np.float32)}


def run_batch(path: Path) -> dict[str, np.ndarray]:
    model, batch = model_and_batch(path)
    return model.run(batch)


def without_ray(path: Path, batches: int) -> Iterator[object]:
    with multiprocessing.get_context("spawn").Pool(WORKERS) as pool:
        yield from pool.imap_unordered(run_batch, [path] * batches)


def rates(results: Iterable[object], batches: int) -> tuple[float, float]:
    """Rows a second once the first quarter is done, and over the whole job with the start of its processes."""
    start = time.perf_counter()
    times = [time.perf_counter() for _ in results]
    assert len(times) == batches
    warm = batches // 4
    return BATCH * (batches - warm - 1) / (times[-1] - times[warm]), BATCH * batches / (times[-1] - start)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev ray --bench", description=__doc__)
    parser.add_argument("model", type=Path, help="one that takes pictures of 3 x 224 x 224")
    parser.add_argument("--batches", type=int, default=96, help=f"of {BATCH} rows")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    [(name, pictures)] = model_and_batch(args.model)[1].items()
    # Either node's store can hold all the rows, so that none go to the disk.
    with ray_cluster.two_nodes(2, store_bytes=2 * args.batches * pictures.nbytes + (1 << 28)):
        rows = ray.data.range(args.batches, override_num_blocks=args.batches)
        rows = rows.map_batches(lambda _: {name: pictures}, batch_size=1).materialize()
        ratios = []
        print(f"{'rows a second':<16}{'running':>10}{'whole job':>12}")
        for _ in range(args.rounds):
            plain = rates(without_ray(args.model, args.batches), args.batches)
            results = oarlock.ray.run(rows, args.model, batch_size=BATCH, actors=WORKERS)
            ours = rates(results.iter_batches(batch_size=BATCH, prefetch_batches=0), args.batches)
            for title, (running, whole) in (("processes", plain), ("oarlock.ray", ours)):
                print(f"{title:<16}{running:>10.1f}{whole:>12.1f}", flush=True)
            ratios.append((ours[0] / plain[0], ours[1] / plain[1]))
    running, whole = map(statistics.median, zip(*ratios, strict=True))
    print(f"{'median ratio':<16}{running:>10.0%}{whole:>12.0%}   (the floor while running is {FLOOR:.0%})")


if __name__ == "__main__":
    main()
