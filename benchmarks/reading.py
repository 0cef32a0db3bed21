"""Reading and checking a large cohort against pandas reading it as text, and scoring against
reading. Each reading has a fresh process to itself.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import synthetic, timed, timed_with_memory
from pdrisk import api
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source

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


def measure(path: Path, ours: bool) -> tuple[float, float]:
    read = partial(api.read_cohort, outcome="outcome") if ours else partial(pd.read_csv, dtype=str)
    return timed_with_memory(lambda: read(path))[:2]


def scoring(path: Path) -> None:
    model = api.train(synthetic(7539, 139)[0], effort="quick").model
    path.write_bytes(api.demo("pd-cardio", 100_000, 139, seed=1).export().main.data)
    reading, _ = timed(lambda: read_table(Source.at(path)), 2)
    patients = api.read_patients(model, path)
    scored, _ = timed(lambda: api.predict(model, patients), 2)
    whole, _ = timed(lambda: api.predict(model, path), 2)
    print(
        f"100,000 new patients: read in {reading:.1f} s; scored by the default model in {scored:.1f} s "
        f"({scored / reading:.1f}x); read, checked and scored in {whole:.1f} s ({whole / reading:.1f}x)"
    )


def main() -> None:
    print("   rows decimals  pandas s  pdrisk s  ratio  peak GB")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "cohort.csv"
        for decimals, rows in product((1, 6), (10_000, 30_000, 100_000)):
            write_cohort(path, rows, decimals)
            (theirs, _), (ours, peak) = (
                pool.submit(measure, path, side).result() for side in (False, True)
            )
            print(
                f"{rows:7} {decimals:8} {theirs:9.2f} {ours:9.2f} {ours / theirs:6.1f} {peak:8.2f}"
            )
        scoring(path)
