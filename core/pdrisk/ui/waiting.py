"""Slow work in the page's own thread: done once, behind a progress bar."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from pdrisk.progress import Event, Progress, Stage

Result = TypeVar("Result")


def worked_out_once(
    key: tuple[object, ...], text: str, work: Callable[[Progress], Result]
) -> Result:
    if not (kept := _kept(key)):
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
def _kept(key: tuple[object, ...]) -> list[Any]:
    """Filled from outside, since Streamlit would replay a cached function's progress bar."""
    return []
