"""Cells on this computer's cores, in processes that end with the job."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.cell import Cell, Step, Watch, run_cell
from pdrisk.compare.plan import Plan
from pdrisk.errors import InputError

_LOOK_EVERY = 0.1  # seconds
_parent: Connection  # in a cell's process: where its steps go


def run_locally(
    cohort: Cohort,
    plan: Plan,
    places: Sequence[tuple[int, int]],
    keep: Callable[[Cell], None],
    watch: Watch,
    jobs: int,
) -> None:
    from joblib import Parallel, delayed, parallel_config
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    jobs = min(jobs, len(places))
    if jobs <= 1:
        for place in places:
            keep(run_cell(cohort, plan, *place, watch))
        return
    try:
        with (
            _lifeline(watch) as line,
            _working_folder_ignored(),
            parallel_config("loky", inner_max_num_threads=1, initializer=_hold, initargs=(line,)),
        ):
            # Without max_nbytes=None, joblib would copy the cohort to a temporary folder.
            pool = Parallel(jobs, batch_size=1, max_nbytes=None, return_as="generator_unordered")
            cells = pool(delayed(run_cell)(cohort, plan, *place, _tell_parent) for place in places)
            for cell in cells:
                try:
                    keep(cell)
                except BaseException as error:
                    cells.throw(error)  # joblib then ends the rest, and raises it again
    except TerminatedWorkerError as error:
        raise InputError(
            "A training process was ended, most likely for lack of memory. Finished results are "
            "kept: close other programs or use fewer cores (--jobs), and resume."
        ) from error


@contextmanager
def _lifeline(watch: Watch) -> Iterator[Connection]:
    """A pipe that brings steps from the processes. They end when it closes, however that happens."""
    ours, theirs = Pipe()
    done, raised = threading.Event(), list[Exception]()

    def listen() -> None:
        with ours:
            try:
                while not done.is_set():
                    watch(ours.recv() if ours.poll(_LOOK_EVERY) else None)
            except Exception as error:
                raised.append(error)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    with theirs:
        try:
            yield theirs
        finally:
            done.set()
            listener.join()
            if raised:  # a stop, say, and the reason why the processes ended
                raise raised[0]


@contextmanager
def _working_folder_ignored() -> Iterator[None]:
    """A user's own files must not shadow a library as a process starts."""
    before = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ["PYTHONSAFEPATH"] = before


def _hold(line: Connection) -> None:
    global _parent
    _parent = line

    def end_with_parent() -> None:
        with suppress(OSError):
            line.poll(None)  # the parent sends nothing, so this waits for its end to close
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _tell_parent(step: Step | None) -> None:
    if step:
        try:
            _parent.send(step)  # short enough to be written in one piece
        except OSError:
            os._exit(0)
