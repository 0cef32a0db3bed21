"""Download buttons whose files agree with the screen."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime import forward_msg_queue
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.scriptrunner import StopException

from pdrisk.report.spreadsheet import workbook_bytes
from pdrisk.support.plain_text import csv_bytes

Make = Callable[[], str | bytes]
PATIENCE = 30  # seconds
_DROP = "_drop_deferred_id"  # private to Streamlit


@dataclass
class _Request:
    shown: Make
    is_drawn: bool = True
    clicked: bool = False
    make: Future[Make] = field(default_factory=Future)

    def click(self) -> None:
        self.clicked = True

    def file(self) -> str | bytes:
        """Streamlit calls this on a thread of its own."""
        return self.make.result(PATIENCE)()


def download(label: str, make: Make, name: str, **options: Any) -> None:
    """The file is made only once it is asked for. `options` are `st.download_button`'s.

    The click may be what ends the typing in a field, and `make` is then out of date. So the file
    waits for the redrawing that the click causes, and comes from that one's `make`.
    """
    request = _next_request(name, make)
    look: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:"} | options
    st.download_button(
        label, request.file, name, key=f"download-{name}", on_click=request.click, **look
    )


def list_downloads(rows: Callable[[], pd.DataFrame], about: Sequence[str], stem: str) -> None:
    download("Download for Excel", lambda: workbook_bytes(rows(), about), f"{stem}.xlsx")
    download("Download CSV", lambda: csv_bytes(rows()), f"{stem}.csv")


def _requests() -> dict[str, _Request]:
    return st.session_state.setdefault("download_requests", {})


def _next_request(name: str, make: Make) -> _Request:
    """First answers the one that is waiting, if there is one."""
    requests = _requests()
    if name in requests and requests[name].clicked:
        requests.pop(name).make.set_result(make)
    request = requests.setdefault(name, _Request(make))
    request.shown, request.is_drawn = make, True
    return request


@contextmanager
def downloads_answered() -> Iterator[None]:
    """Around a screen. The browser may still show a button that has gone: it gives its last file."""
    requests = _requests()
    for request in requests.values():
        request.is_drawn = False

    def answer() -> None:
        for name, request in list(requests.items()):
            if not request.is_drawn:
                requests.pop(name).make.set_result(request.shown)

    try:
        yield
    except StopException:
        answer()
        raise
    answer()


def keep_replaced_buttons(files: MediaFileManager) -> None:
    """Streamlit forgets a button as soon as it has drawn the next, which the browser has yet to show.

    A click that ends the typing in a field falls into just that gap, and would fail.
    """
    drop, replaced_at = getattr(files, _DROP, None), dict[str, float]()

    def drop_later(file_id: str) -> None:
        now = time.monotonic()
        if drop and now - replaced_at.setdefault(file_id, now) >= PATIENCE:
            del replaced_at[file_id]
            drop(file_id)

    setattr(files, _DROP, drop_later)


def keep_made_files(files: MediaFileManager) -> None:
    """Streamlit deletes a file two drawings after making it, though the browser has yet to fetch it."""
    make, clear_out = files.execute_deferred, files.remove_orphaned_files
    made_at = -math.inf

    def make_and_note(file_id: str) -> str:
        nonlocal made_at
        address = make(file_id)
        made_at = time.monotonic()
        return address

    def clear_out_later() -> None:
        if time.monotonic() - made_at >= PATIENCE:
            clear_out()

    vars(files).update(execute_deferred=make_and_note, remove_orphaned_files=clear_out_later)


def keep_unsent_answers() -> None:
    """A new drawing empties the queue to the browser, where a made file's address may be waiting."""
    vars(forward_msg_queue)["_LIFECYCLE_MSG_TYPES"] |= {"backend_operation_response"}
