"""The core's messages, as a screen shows them."""

import re

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.plain_text import in_markdown

SYNTHETIC = " :orange-badge[:material/science: Synthetic patients]"
_FLAG = re.compile(r" \(--[a-z][a-z ,-]*\)")


def without_flags(message: object) -> str:
    """They name the command line's options, which mean nothing here."""
    return _FLAG.sub("", str(message))


def for_screen(message: object) -> str:
    return in_markdown(without_flags(message))


def show_refusal(error: InputError) -> None:
    st.error(for_screen(error), icon=":material/error:")
