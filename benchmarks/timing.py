"""What the benchmarks share."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

from pdrisk import api
from pdrisk.intake.build import load_cohort


def timed(work, repeats: int = 1):
    """The least wall seconds, and the last result."""
    least = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        least = min(least, time.perf_counter() - started)
    return least, result


@contextmanager
def memory_watch(process: psutil.Process):
    """Gives a function that tells the peak gigabytes so far of a process with its children."""
    sizes, done = [0], threading.Event()

    def look() -> float:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(member.memory_info().rss for member in family))
        return max(sizes) / 1e9

    def watch() -> None:
        while not done.wait(0.1):
            look()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield look
    finally:
        done.set()


def timed_with_memory(work):
    """Wall seconds, peak gigabytes, and the result."""
    with memory_watch(psutil.Process()) as peak:
        seconds, result = timed(work)
        return seconds, peak(), result


def synthetic(patients: int, variables: int | None, seed: int = 0, name: str = "pd-cardio"):
    """A cohort, and each of its rows' true risk."""
    demo = api.demo(name, patients, variables, seed)
    cohort = load_cohort(demo.export(), demo.export_spec)
    return cohort, demo.true_risk[cohort.patients.row]


def say(what: str, theirs: float, ours: float, note: str = "") -> None:
    print(
        f"{what:58} theirs {theirs:8.3f} s  ours {ours:8.3f} s  {theirs / ours:6.1f}x  {note}",
        flush=True,
    )
