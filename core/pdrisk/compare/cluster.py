"""Cells on a Dask cluster. Its workers get the cohort and give back results; no disk is shared."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.cell import Cell, failed_cell, run_cell
from pdrisk.compare.plan import Plan
from pdrisk.errors import InputError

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
