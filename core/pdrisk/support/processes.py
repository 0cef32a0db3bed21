"""Sharing long tasks between this process and helpers, which wait for the next job and end when it does.

A helper takes seconds to load its libraries. This process works meanwhile, and gives a task only to
a helper that is ready, so a short job never waits for one. Under joblib's `Parallel` this process
would only wait, which on two cores adds 2 to 7 s and 0.5 GB to a first job, and the helpers would
outlive it if it were killed.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager, suppress
from itertools import chain, islice
from multiprocessing import Pipe, current_process
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from operator import length_hint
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
    # Unlike a generator, a list's iterator may be shared by threads.
    waiting, raised = iter(list(enumerate(tasks))), list[BaseException]()

    def watch_unless_failed(news: Any) -> None:
        if raised:
            raise Stopped
        watch(news)

    def work(run: Runner, *claimed: tuple[int, Task]) -> None:
        for place, task in chain(claimed, waiting):
            watch_unless_failed(None)
            keep(place, run(task, watch_unless_failed))

    def help_out(helper: _Helper) -> None:
        with _noted_in(raised), helper.ended_on_failure():
            while length_hint(waiting) and not raised:
                if helper.is_ready():
                    work(helper.run)
            _idle.append(helper)

    threads = [
        threading.Thread(target=help_out, args=[helper])
        for helper in _taken(min(processes, len(tasks)) - 1, prepare)
    ]
    first = list(islice(waiting, 1))  # the user is watching it, so it starts at once
    for thread in threads:
        thread.start()
    with _noted_in(raised):
        work(lambda task, watch: task(watch), *first)
        for thread in threads:
            thread.join()
    for thread in threads:  # again, in case Ctrl+C cut the wait short
        thread.join()
    if raised:
        raise raised[0]


def warm_helpers(count: int, prepare: Task) -> None:
    """Ahead of a job, so that they load their libraries while this process loads its own."""
    _idle.extend(_taken(count, prepare))


def dismiss_helpers() -> None:
    while _idle:
        _idle.pop().end()


def _taken(count: int, prepare: Task) -> list["_Helper"]:
    helpers = []
    for _ in range(0 if current_process().daemon else count):  # a pool's worker may have no child
        try:
            helper = _idle.pop()
            helper.prepare(prepare)
        except (IndexError, InputError):  # there is none, or it has been ended meanwhile
            helper = _Helper()
            helper.prepare(prepare)
        helpers.append(helper)
    return helpers


@contextmanager
def _noted_in(raised: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        raised.append(error)


class _Helper:
    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._ours, self._theirs = Pipe()
        self._pool = ProcessPoolExecutor(
            1, initializer=_hold, initargs=(self._theirs,), env=_ONE_THREAD
        )
        # A process of `multiprocessing` waits for its children before any `atexit` could end them.
        self.end = Finalize(self, _end, (self._pool, self._ours, self._theirs), exitpriority=20)

    def prepare(self, task: Task) -> None:
        with _working_folder_ignored(), self.ended_on_failure():
            self._prepared = self._pool.submit(task, _tell_parent)

    def is_ready(self) -> bool:
        """It waits a moment first."""
        return bool(wait([self._prepared], _LOOK_EVERY).done)

    def run(self, task: Task, watch: Watch) -> Any:
        result, ours = self._pool.submit(task, _tell_parent), self._ours
        while not result.done() or ours.poll():
            watch(ours.recv() if ours.poll() else None)
            if not ours.poll():
                wait([result], _LOOK_EVERY)
        return result.result()

    @contextmanager
    def ended_on_failure(self) -> Iterator[None]:
        """A task that is stopped half way ends with its process."""
        try:
            yield
        except BaseException as error:
            self.end()
            if isinstance(error, BrokenExecutor):
                raise InputError(
                    "A training process was ended, most likely for lack of memory. Close other "
                    "programs or use fewer cores, and start it again."
                ) from error
            raise


def _end(pool: Any, *lines: Connection) -> None:
    pool.shutdown(kill_workers=True)
    for line in lines:
        line.close()


_idle: list[_Helper] = []
if hasattr(os, "register_at_fork"):  # they answer to the process that started them
    os.register_at_fork(after_in_child=_idle.clear)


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
