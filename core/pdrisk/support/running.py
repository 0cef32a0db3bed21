"""The dashboard that serves the home folder, so that starting it again opens the same one."""

import sys
import time
import webbrowser
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from pdrisk.errors import InputError
from pdrisk.support.files import make_folder, write_whole
from pdrisk.support.locations import home_folder

_LOOK_EVERY = 0.2  # seconds


def is_first() -> bool:
    """Whether no other process serves this home folder. If so, this one does until it ends."""
    home = make_folder(home_folder())
    if not (lock := _lock(home)).is_locked:
        try:
            lock.acquire(blocking=False)
            (home / "address").unlink(missing_ok=True)
        except Timeout:
            return False
        except OSError:  # a read-only home can still be looked at
            pass
    return True


@cache
def _lock(home: Path) -> FileLock:
    return FileLock(home / "lock", mode=0o600, thread_local=False)


def announce(address: str) -> None:
    with suppress(InputError):  # on a full disk, the printed address still works
        if is_first():
            write_whole(home_folder() / "address", address)


def other_dashboard() -> str | None:
    """Its address, which is waited for if it is still starting. None if this one is the first."""
    while not is_first():
        with suppress(OSError):
            return (home_folder() / "address").read_text(encoding="utf-8")
        time.sleep(_LOOK_EVERY)
    return None


def open_browser(address: str) -> None:
    """By way of an owner-only file, where every account can read a command line."""
    if sys.platform == "win32":  # there they cannot, and a hospital's browser may refuse files
        webbrowser.open(address)
        return
    page = home_folder() / "open.html"
    with suppress(InputError):
        write_whole(page, f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
        webbrowser.open(page.resolve().as_uri())
