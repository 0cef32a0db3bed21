"""Results that are worked out once. Every tab shares them, so none may be changed."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

import streamlit as st

from pdrisk.progress import Event, Progress, Stage
from pdrisk.storage.run import Run
from pdrisk.ui.click_queue import let_clicks_in

Result = TypeVar("Result")
Key = tuple[object, ...]  # all that the result depends on


# A key is known by its text, so it may hold anything. A run is known by its key.
BY_TEXT: dict[Any, Callable[[Any], str]] = {tuple: repr, Run: lambda run: repr(run.key)}


@st.cache_resource(max_entries=64, show_spinner=False, hash_funcs=BY_TEXT)
def once(key: Key, _work: Callable[[], Result]) -> Result:
    """For a table or a chart."""
    return _work()


@st.cache_resource(max_entries=6, show_spinner=False, hash_funcs=BY_TEXT)
def held(key: Key, _work: Callable[[], Result]) -> Result:
    """For something large, such as a run or a comparison. Only the latest few stay in memory."""
    return _work()


def worked_out_once(key: Key, text: str, work: Callable[[Progress], Result]) -> Result:
    """For slow work, behind a progress bar."""
    if not (kept := shelf(key)):
        bar = st.progress(0, text)

        def progress(event: Event) -> None:
            if isinstance(event, Stage):
                bar.progress(event.share, text)

        kept.append(work(progress))
        bar.empty()
    else:
        st.empty()  # in the bar's place, so that what follows is not drawn afresh
    return kept[0]


_BACKGROUND = ThreadPoolExecutor(2)


class Deferred(Generic[Result]):
    """Slow work that waits until the page is on screen, unless a download needs it sooner."""

    def __init__(self, key: Key, work: Callable[[], Result]) -> None:
        self._kept, self._work = shelf(key), work

    @property
    def is_done(self) -> bool:
        return bool(self._kept) and self._kept[0].done()

    @property
    def _started(self) -> Future[Result]:
        if not self._kept:
            self._kept.append(_BACKGROUND.submit(self._work))
        return self._kept[0]

    def result(self) -> Result:
        return self._started.result()

    def finish(self) -> None:
        """Last on the page, which is then drawn again."""
        if not self.is_done:
            let_clicks_in(past_buttons=True)
            place = st.empty()
            while not wait([self._started], timeout=0.1).done:
                place.empty()  # at which Streamlit turns to any click that is waiting
            st.rerun()


@st.cache_resource(max_entries=8, show_spinner=False)
def shelf(key: Key) -> list[Any]:
    """Filled from outside, since Streamlit would replay a cached function's progress bar."""
    return []
