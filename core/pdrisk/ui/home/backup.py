"""Back up and Restore, on Home."""

from datetime import date

import streamlit as st

from pdrisk.api.backup import HOLDS_PATIENTS, backup_bytes, restore
from pdrisk.api.runs import listed_runs
from pdrisk.api.stored import imported_models, stored_uploads
from pdrisk.support.locations import home_folder
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import Source
from pdrisk.ui.clicks import key_while
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import card


def backup_card() -> None:
    with card("Back up and restore"):
        st.caption(
            f"The only copy of your work is on this computer, in {in_markdown(home_folder())}. "
            f"**{HOLDS_PATIENTS}**"
        )
        saving, restoring = st.columns(2, gap="large")
        with saving:
            _back_up()
        with restoring, errors_shown():
            _restore()


def _back_up() -> None:
    runs = listed_runs()
    st.markdown("Save every cohort, meeting, run and imported model in one file.")
    if any(run.under_way for run in runs):
        st.warning("A run that is still training is left out.", icon=":material/schedule:")
    download(
        "Back up",
        backup_bytes,
        f"pdrisk-backup-{date.today()}-patient-data.zip",
        type="secondary",
        disabled=not (runs or stored_uploads() or imported_models()),
    )


def _restore() -> None:
    if restored := st.session_state.setdefault("restored", []):
        st.success(in_markdown(restored[-1]), icon=":material/check:")
    else:
        st.markdown("Restoring adds what is missing here, and overwrites nothing.")
    with st.popover("Restore", icon=":material/history:", key=key_while("restore", len(restored))):
        file = st.file_uploader("A backup", "zip", key=key_while("backup", len(restored)))
    if file:
        with st.spinner("Restoring"):
            restored.append(restore(Source(file.name, file.getvalue())))
        st.rerun()
