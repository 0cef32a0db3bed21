"""Running independent pieces of one job side by side."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TypeVar

from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def in_threads(tasks: Sequence[Callable[[], Result]], jobs: int) -> list[Result]:
    """Threads: the arithmetic releases the GIL, and they start at once and share the cohort.

    Every task brings its own seed, so the results do not depend on `jobs`.
    """
    if jobs == 1 or len(tasks) < 2:
        return [task() for task in tasks]
    from joblib import Parallel, delayed

    return Parallel(jobs, backend="threading", batch_size=1)(delayed(task)() for task in tasks)


def in_blocks(tasks: Sequence[Callable[[], Result]], jobs: int) -> list[Result]:
    """`in_threads` for NumPy's matrix products, whose own threads would crowd ours out."""
    with threadpool_limits(1, "blas") if len(tasks) > 1 else nullcontext():
        return in_threads(tasks, jobs)


def default_jobs() -> int:
    """The cores that this process may use, up to eight."""
    from joblib import cpu_count

    return min(8, int(cpu_count()))
