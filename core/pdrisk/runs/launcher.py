"""Handing jobs, one at a time, to a worker process that is kept warm."""

import json
import queue
import subprocess
import sys
import threading
from contextlib import suppress

from filelock import FileLock, Timeout

from pdrisk.errors import InputError
from pdrisk.files import unwritable
from pdrisk.runs.job import JobFolder


class Launcher:
    """One for each server. Making it starts the worker, so its imports are done before a click.

    The launcher holds each job's lock until the worker answers or dies. If the server dies, the
    locks go with it and the worker sees its input close.
    """

    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[tuple[JobFolder, FileLock] | None] = queue.SimpleQueue()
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
        self._waiting.put((folder, lock))

    def close(self) -> None:
        """After the queued jobs."""
        self._waiting.put(None)
        self._dispatcher.join()
        self.worker.communicate()

    @staticmethod
    def _start_worker() -> subprocess.Popen[bytes]:
        # -P: a user's own files in the working folder must not shadow a library.
        command = [sys.executable, "-P", "-m", "pdrisk.worker"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def _dispatch(self) -> None:
        for folder, lock in iter(self._waiting.get, None):
            if self.worker.poll() is not None:
                self.worker = self._start_worker()
            assert self.worker.stdin and self.worker.stdout
            with suppress(OSError):
                self.worker.stdin.write(json.dumps(str(folder.path.resolve())).encode() + b"\n")
                if not self.worker.stdout.readline():
                    self.worker.wait()
            lock.release()
