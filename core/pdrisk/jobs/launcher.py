"""Handing jobs, one at a time, to a worker process that is kept warm."""

import json
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress

from filelock import FileLock, Timeout

from pdrisk.errors import InputError, unwritable
from pdrisk.storage.job_folder import End, JobFolder

_LOOK_EVERY = 0.05  # seconds


class Launcher:
    """One for each server. Making it starts the worker, so its imports are done before a click.

    The launcher holds each job's lock until the worker answers or dies. If the server dies, the
    locks go with it and the worker sees its input close.
    """

    def __init__(self) -> None:
        self._waiting: deque[tuple[JobFolder, FileLock]] = deque()
        self._busy, self._closed = threading.Event(), threading.Event()
        self._changed = threading.Event()
        self.worker = self._start_worker()
        self._dispatcher = threading.Thread(target=self._dispatch, daemon=True)
        self._dispatcher.start()

    def submit(self, folder: JobFolder) -> None:
        """Queue a new job, or one that did not finish."""
        lock = folder.lock()
        try:
            lock.acquire(timeout=0.5)
            folder.reopen()
        except Timeout as error:
            raise InputError(
                "This job is already queued or running. Wait for it to end."
            ) from error
        except OSError as error:
            lock.release()
            raise unwritable(folder.path, error) from error
        self._waiting.append((folder, lock))
        self._changed.set()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._dispatcher.join()
        self.worker.kill()
        self.worker.wait()

    @staticmethod
    def _start_worker() -> subprocess.Popen[bytes]:
        # -P: a user's own files in the working folder must not shadow a library.
        # -W: the worker ends abruptly by design, and joblib's tidying after it is no news.
        command = [sys.executable, "-P", "-W", "ignore:resource_tracker", "-m", "pdrisk.worker"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def _dispatch(self) -> None:
        while not self._closed.is_set():
            # A waiting job is stopped by a file, so only then is there anything to look for.
            self._changed.wait(_LOOK_EVERY if self._waiting else None)
            self._changed.clear()
            for folder, lock in list(self._waiting):
                if folder.should_stop():
                    self._waiting.remove((folder, lock))
                    with suppress(InputError):
                        folder.mark_end(End(outcome="stopped"))
                    lock.release()
            if self._waiting and not (self._busy.is_set() or self._closed.is_set()):
                self._busy.set()
                threading.Thread(
                    target=self._hand_over, args=self._waiting.popleft(), daemon=True
                ).start()

    def _hand_over(self, folder: JobFolder, lock: FileLock) -> None:
        with suppress(OSError):
            if self.worker.poll() is not None:
                self.worker = self._start_worker()
            assert self.worker.stdin and self.worker.stdout
            self.worker.stdin.write(json.dumps(str(folder.path.resolve())).encode() + b"\n")
            if not self.worker.stdout.readline():
                self.worker.wait()
        lock.release()
        self._busy.clear()
