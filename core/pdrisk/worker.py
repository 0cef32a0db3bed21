"""The worker process. It reads a job's folder from each line of its input, and answers when done."""

import json
import os
import queue
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pdrisk.compare.comparison import Comparison
from pdrisk.compare.running import compare_into
from pdrisk.jobs.work import train_into
from pdrisk.models import MODELS
from pdrisk.progress import silent
from pdrisk.storage.job_folder import JobFolder
from pdrisk.support.parallel import default_jobs
from pdrisk.support.processes import warm_helpers
from pdrisk.training.libraries import get_ready
from pdrisk.training.validation import MOST_PROCESSES


def _do(folder: JobFolder) -> None:
    if folder.job().kind == "compare":
        compare_into(Comparison(folder.path), default_jobs())
    else:
        train_into(folder, default_jobs())


def _listen(requests: Iterable[bytes], folders: queue.SimpleQueue[JobFolder]) -> None:
    for line in requests:
        folders.put(JobFolder(Path(json.loads(line))))
    os._exit(0)  # the server has gone, and nobody is left to watch or stop the job


def main() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a child process must not inherit the requests
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # a library that prints must not be taken for an answer
    if hasattr(os, "nice"):
        os.nice(5)  # the dashboard comes first
    folders: queue.SimpleQueue[JobFolder] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, folders), daemon=True).start()
    warm_helpers(min(default_jobs(), MOST_PROCESSES) - 1, partial(get_ready, list(MODELS)[:1]))
    for name in MODELS:  # the default comes first
        if folders.empty():
            get_ready([name], silent)
    while True:
        folder = folders.get()
        # The folder's end marker tells the user; the message itself may quote the cohort.
        with suppress(Exception):
            _do(folder)
        answers.write(b"\n")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
