"""Doing the cells that a comparison still lacks, here or on a Dask cluster, and writing its tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from typing import Any

import pandas as pd

from pdrisk.cohort.cohort import Cohort, judged_classes
from pdrisk.compare.cell import Cell, SearchStep, failed_cell, run_cell
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.plan import Plan
from pdrisk.compare.results import pairwise_table
from pdrisk.errors import InputError
from pdrisk.jobs.work import marking_end, recording
from pdrisk.progress import Progress, Pulse, Stage, silent
from pdrisk.storage.job_folder import library_versions
from pdrisk.support.files import write_whole
from pdrisk.support.plain_text import csv_bytes
from pdrisk.support.processes import Watch, across_processes
from pdrisk.training.libraries import get_ready

PATIENCE = 15  # seconds, for the scheduler and then for its first worker


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of a cluster that is fit to run cells."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from error
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or correct the address."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from error
        ours = metadata.version("pdrisk")
        for worker, theirs in client.run(metadata.version, "pdrisk", on_error="return").items():
            if theirs != ours:
                raise InputError(f"The worker {worker} lacks pdrisk {ours}. Install it there.")
        yield client


def run_on_cluster(
    cohort: Cohort,
    plan: Plan,
    places: Sequence[tuple[int, int]],
    keep: Callable[[Cell], None],
    client: Any,
) -> None:
    """Not through joblib's Dask backend, which waits for ever on a cell that kills its worker."""
    from distributed import as_completed

    [sent] = client.scatter([cohort], broadcast=True, hash=False)
    futures = {
        client.submit(run_cell, sent, plan, *place, pure=False, priority=-order): place
        for order, place in enumerate(places)
    }
    for future in as_completed(futures, loop=client.loop):
        if future.status == "error":
            keep(failed_cell(*futures[future], future.exception()))
        elif future.status == "finished":
            keep(future.result())
        else:
            raise InputError(
                "The cluster was lost. Finished results are kept: resume once it is back."
            )


def compare_now(
    comparison: Comparison, jobs: int, client: Any = None, progress: Progress = silent
) -> None:
    """For the command line and Python, where no launcher holds the lock."""
    lock = comparison.folder.claim()
    try:
        compare_into(comparison, jobs, client, progress)
    finally:
        lock.release()


def compare_into(
    comparison: Comparison, jobs: int, client: Any = None, progress: Progress = silent
) -> None:
    """With a Dask `client`, on its cluster. Cells that failed before are tried again."""
    with marking_end(comparison.folder):
        with recording(comparison.folder, progress) as record, comparison.new_steps() as log:

            def watch(step: SearchStep | None) -> None:
                record(Pulse())
                if step:
                    log(step)

            _run_missing(comparison, jobs, client, record, watch)
        cells = comparison.cells()
        if all(cell.error for cell in cells):
            raise InputError(f"Every model failed to train. {cells[0].error}")
        _write_tables(comparison)


def _run_missing(
    comparison: Comparison, jobs: int, client: Any, progress: Progress, watch: Watch
) -> None:
    plan, cohort = comparison.plan, comparison.folder.cohort()
    done = {(cell.contender, cell.repeat) for cell in comparison.cells() if not cell.error}
    places = [place for place in plan.places if place not in done]
    if done and places and comparison.job.libraries != library_versions():
        raise InputError(
            "This comparison was begun with other versions of the software, so its results would "
            "not be comparable with new ones. Start a new comparison."
        )

    def report() -> None:
        progress(Stage(name=plan.extent(len(done)), share=len(done) / len(plan.places)))

    def keep(cell: Cell) -> None:
        comparison.keep(cell)
        done.add((cell.contender, cell.repeat))
        report()

    report()
    if client is not None:
        run_on_cluster(cohort, plan, places, keep, client)
        return
    tasks = [partial(run_cell, cohort, plan, *place) for place in places]
    prepare = partial(get_ready, {one.recipe.model for one in plan.contenders})
    across_processes(tasks, jobs, prepare, watch, lambda place, cell: keep(cell))


def _write_tables(comparison: Comparison) -> None:
    classes, results = comparison.classes, comparison.results()
    each = {classes[event]: comparison.results(event) for event in judged_classes(len(classes))}

    def by_class(tables: list[pd.DataFrame]) -> pd.DataFrame:
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables, keys=list(each), names=["class"]).reset_index("class")

    tables = {
        "leaderboard": by_class([one.leaderboard() for one in each.values()]),
        "cells": by_class([one.table for one in each.values()]),
        "differences": pairwise_table(results.pairwise_tests),
        "convergence": results.convergence(results.whole_repeats).reset_index(),
    }
    for name, table in tables.items():
        if comparison.job.synthetic:
            table = table.assign(synthetic=True)
        write_whole(comparison.folder.path / f"{name}.csv", csv_bytes(table))
