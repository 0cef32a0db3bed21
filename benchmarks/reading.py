"""Time and memory of reading a large synthetic cohort, against pandas reading it as text.

Run with `python benchmarks/reading.py`. Each measurement has a fresh process to itself.
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from pdrisk.cohort.reading.read import read_table
from pdrisk.cohort.reading.table import Source

COLUMNS = 140


def write_cohort(path: Path, rows: int, decimals: int) -> None:
    """With six decimals nearly every measurement is distinct, which is the hard case."""
    rng = np.random.default_rng(0)
    columns = {
        "id": [f"P{row:07}" for row in range(rows)],
        "start": np.datetime64("2015-01-01") + rng.integers(0, 3000, rows),
        "outcome": rng.integers(0, 2, rows),
    }
    columns |= {f"flag_{i}": rng.choice(["yes", "no", ""], rows) for i in range(17)}
    for i in range(COLUMNS - len(columns)):
        values = rng.normal(100, 20, rows).round(decimals)
        columns[f"lab_{i}"] = np.where(rng.random(rows) < 0.05, np.nan, values)
    pd.DataFrame(columns).to_csv(path, index=False)


def with_pandas(path: Path) -> object:
    return pd.read_csv(path, dtype=str)


def with_pdrisk(path: Path) -> object:
    return read_table(Source.at(path))


def measure(read: Callable[[Path], object], path: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak gigabytes."""
    process, peak = psutil.Process(), 0
    wall, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read, path)
        while wait([reading], timeout=0.01).not_done:
            peak = max(peak, process.memory_info().rss)
        reading.result()
    return time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def main() -> None:
    print("   rows decimals  pandas s  pdrisk s  wall ratio  CPU ratio  peak GB")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "cohort.csv"
        for rows, decimals in product((10_000, 100_000), (1, 6)):
            write_cohort(path, rows, decimals)
            theirs, ours = (
                pool.submit(measure, read, path).result() for read in (with_pandas, with_pdrisk)
            )
            print(
                f"{rows:7} {decimals:8} {theirs[0]:9.2f} {ours[0]:9.2f} "
                f"{ours[0] / theirs[0]:11.1f} {ours[1] / theirs[1]:10.1f} {ours[2]:8.2f}"
            )


if __name__ == "__main__":
    main()
