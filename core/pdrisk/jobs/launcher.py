"""Handing jobs, one at a time, to a worker process that is kept warm."""

import json
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress

from filelock import FileLock

from pdrisk.errors import InputError
from pdrisk.storage.job_folder import End, JobFolder

_LOOK_EVERY = 0.05  # seconds


class Launcher:
    """One for each server. Making it starts the worker, so its imports are done before a click.

    The launcher holds each job's lock until the worker answers or dies. If the server dies, the
    locks go with it and the worker sees its input close.
    """

    def __init__(self) -> None:
        self._queue: deque[FileLock] = deque()  # the first is the worker's job
        self._closed = False
        self.worker = self._start_worker()

    def submit(self, folder: JobFolder) -> None:
        """Queue a new job, or one that did not finish."""
        lock = folder.claim()
        self._queue.append(lock)
        threading.Thread(target=self._dispatch, args=(folder, lock), daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self.worker.kill()
        self.worker.wait()

    @staticmethod
    def _start_worker() -> subprocess.Popen[bytes]:
        # -P: a user's own files in the working folder must not shadow a library.
        # -W: the worker ends abruptly by design, and joblib's tidying after it is no news.
        command = [sys.executable, "-P", "-W", "ignore:resource_tracker", "-m", "pdrisk.worker"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def _dispatch(self, folder: JobFolder, lock: FileLock) -> None:
        with suppress(OSError, InputError):
            # A waiting job is stopped by a file, which has to be looked for.
            while self._queue[0] is not lock and not folder.should_stop():
                time.sleep(_LOOK_EVERY)
            if self._queue[0] is not lock or folder.should_stop():
                folder.mark_end(End(outcome="stopped"))
            elif not self._closed:
                self._hand_over(folder)
        lock.release()
        self._queue.remove(lock)

    def _hand_over(self, folder: JobFolder) -> None:
        if self.worker.poll() is not None:
            self.worker = self._start_worker()
        assert self.worker.stdin and self.worker.stdout
        self.worker.stdin.write(json.dumps(str(folder.path.resolve())).encode() + b"\n")
        if not self.worker.stdout.readline():
            self.worker.wait()
