"""The saved meetings, each as it was, with its plans."""

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.clinic.meetings import Review
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.clinic.open_unit import OpenUnit
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import card, confirmed_deletion, table
from pdrisk.wording.agenda import REVIEWED, saved_rows, short_day


def meetings_section(opened: OpenUnit) -> None:
    assert opened.upload
    book = api.meetings(opened.upload)
    if not (days := book.days()):
        st.info("No meeting has been saved yet. Press **Save this meeting** on today's list.")
        return
    day = st.selectbox("The meeting on the export of", days, format_func=short_day, width=260)
    meeting, reviews = book.meeting(day), [one for one in book.reviews() if one.day == day]
    assert meeting
    about = (
        f"{counted(len(meeting.patients), 'patient')}, of whom "
        f"{len({one.patient for one in reviews}):,} reviewed. Saved on "
        f"{meeting.saved.astimezone():%d %b %Y at %H:%M}."
    )
    with card("What did the meeting see?", about):
        table(saved_rows(meeting, reviews), f"meeting-{day}")
    with card("What was noted?", "This is no medical record."):
        for one in reviews:
            _review(opened.upload, one)
        if not reviews:
            st.caption("Nobody was marked as reviewed.")


def _review(upload: Upload, review: Review) -> None:
    text = f"**{in_markdown(review.patient)}:** {in_markdown(review.plan or REVIEWED)}"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.container().markdown(text)
        question = f"Delete this note? It cannot be undone.  \n{text}"
        if confirmed_deletion(
            f"the note on {review.patient}", question, f"review-{upload.key}-{review.number}"
        ):
            with errors_shown():
                api.delete_review(upload, review.number)
                st.rerun()
