"""Tasks shared between this process and a helper."""

import multiprocessing
import os
import sys
import threading
import time

import psutil
import pytest

from pdrisk.errors import InputError, Stopped
from pdrisk.support.processes import across_processes, dismiss_helpers


@pytest.fixture(autouse=True)
def own_helpers():
    dismiss_helpers()
    yield
    dismiss_helpers()


def ready(watch):
    pass


def never_ready(watch):
    time.sleep(600)


def endless(watch):
    while True:
        watch("still going")
        time.sleep(0.01)


def helpers():
    children = psutil.Process().children()
    return [one for one in children if "popen_loky" in " ".join(one.cmdline())]


def test_a_helper_takes_a_task_sends_its_news_and_stays_for_the_next_job():
    def job():
        results, news, helped = {}, [], threading.Event()

        def keep(place, result):
            results[place] = result
            helped.set()

        tasks = [lambda watch: helped.wait(60), lambda watch: (watch("hello"), os.getpid())[1]]
        across_processes(tasks, 2, ready, news.append, keep)
        assert results[0] is True and "hello" in news
        return results[1]

    first = job()
    assert job() == first == helpers()[0].pid
    dismiss_helpers()
    assert not helpers()


def test_a_short_job_does_not_wait_for_its_helper():
    results = {}
    tasks = [lambda watch: os.getpid()] * 3
    across_processes(tasks, 2, never_ready, lambda news: None, results.__setitem__)
    assert list(results.values()) == [os.getpid()] * 3


@pytest.mark.parametrize(
    ("task", "error"),
    [(lambda watch: 1 / 0, ZeroDivisionError), (lambda watch: os._exit(1), InputError)],
)
def test_a_failure_in_the_helper_ends_the_work_here_too(task, error):
    with pytest.raises(error):
        across_processes([endless, task], 2, ready, lambda news: None, print)


def test_a_stop_ends_the_helper():
    def stop_once_it_works(news):
        if news and threading.current_thread() is not threading.main_thread():
            raise Stopped

    with pytest.raises(Stopped):
        across_processes([endless, endless], 2, ready, stop_once_it_works, print)
    assert not helpers()


def short_job():
    across_processes([ready, ready], 2, ready, lambda news: None, lambda place, result: None)


@pytest.mark.parametrize("daemon", [False, True])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_users_own_process_can_do_a_job_and_end(daemon):
    short_job()
    method = "fork" if sys.platform == "linux" else "spawn"
    process = multiprocessing.get_context(method).Process(target=short_job, daemon=daemon)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
