"""Sharing long tasks between this process and helpers, which end when it does.

A helper takes seconds to load its libraries. This process works meanwhile, and gives a task only to
a helper that is ready, so a short job never waits for one. Under joblib's `Parallel` this process
would only wait, which on two cores adds 2 to 7 s and 0.5 GB to a first job, and the helpers would
outlive it if it were killed.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from pdrisk.errors import InputError, Stopped

# Called often, with a task's news or with None. It raises `Stopped` to end the work.
Watch = Callable[[Any], None]
Task = Callable[[Watch], Any]
Runner = Callable[[Task, Watch], Any]

_LOOK_EVERY = 0.05  # seconds
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_parent: Connection  # in a helper: where its news goes
_sending = threading.Lock()


def across_processes(
    tasks: Sequence[Task],
    processes: int,
    prepare: Task,
    watch: Watch,
    keep: Callable[[int, Any], None],
) -> None:
    """The first task runs here. `keep` is given each one's place and result, from any thread."""
    waiting, raised = deque(enumerate(tasks)), list[BaseException]()

    def watch_unless_failed(news: Any) -> None:
        if raised:
            raise Stopped
        watch(news)

    def work(run: Runner) -> None:
        for place, task in _taken_from(waiting):
            watch_unless_failed(None)
            keep(place, run(task, watch_unless_failed))

    def while_needed(news: Any) -> None:
        if raised or not waiting:
            raise _NotNeeded

    def help_out() -> None:
        with _noted_in(raised), suppress(_NotNeeded), _helper() as run:
            run(prepare, while_needed)
            work(run)

    helpers = [threading.Thread(target=help_out) for _ in range(min(processes, len(tasks)) - 1)]
    with _working_folder_ignored():
        for helper in helpers:
            helper.start()
        with _noted_in(raised):
            work(lambda task, watch: task(watch))
            for helper in helpers:
                helper.join()
        for helper in helpers:  # again, in case Ctrl+C cut the wait short
            helper.join()
    if raised:
        raise raised[0]


class _NotNeeded(Exception):
    """Nothing is left for a helper that is still getting ready."""


def _taken_from(waiting: deque[tuple[int, Task]]) -> Iterator[tuple[int, Task]]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


@contextmanager
def _noted_in(raised: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        raised.append(error)


@contextmanager
def _helper() -> Iterator[Runner]:
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    ours, theirs = Pipe()
    pool = ProcessPoolExecutor(1, initializer=_hold, initargs=(theirs,), env=_ONE_THREAD)

    def run(task: Task, watch: Watch) -> Any:
        result = pool.submit(task, _tell_parent)
        while not result.done() or ours.poll():
            watch(ours.recv() if ours.poll() else None)
            if not ours.poll():
                wait([result], _LOOK_EVERY)
        return result.result()

    with ours, theirs:
        try:
            yield run
        except BrokenProcessPool as error:
            raise InputError(
                "A training process was ended, most likely for lack of memory. Close other "
                "programs or use fewer cores, and start it again."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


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
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the parent too, which ends us

    def end_with_parent() -> None:
        with suppress(OSError):
            line.poll(None)  # the parent sends nothing, so this waits for its end to close
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _tell_parent(news: Any) -> None:
    if news is not None:
        with _sending:
            _parent.send(news)
