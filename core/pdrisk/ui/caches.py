"""Results that are worked out once. Every tab shares them, so none may be changed."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from pdrisk.progress import Event, Progress, Stage

Result = TypeVar("Result")
Key = tuple[object, ...]  # all that the result depends on


def once(key: Key, work: Callable[[], Result]) -> Result:
    """For a table or a chart."""
    return _small(repr(key), work)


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


@st.cache_resource(max_entries=8, show_spinner=False)
def shelf(key: Key) -> list[Any]:
    """Filled from outside, since Streamlit would replay a cached function's progress bar."""
    return []


@st.cache_resource(max_entries=64, show_spinner=False)
def _small(key: str, _work: Callable[[], Any]) -> Any:
    return _work()
