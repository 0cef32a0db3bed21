"""What happens as the server starts, before it answers anyone."""

import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from streamlit import net_util

from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import remove_abandoned


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    _stop_address_look_ups()
    remove_abandoned(Workspace.default().root)
    address = f"http://{st.get_option('server.address')}:{st.get_option('server.port')}"
    print(f"PD Risk Studio is at {address}. Keep this window open; Ctrl+C ends it.", flush=True)
    if not st.get_option("server.headless"):  # Streamlit opens no browser for an `st.App`
        # A text browser would hold up the server that it is waiting for.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    yield


def _stop_address_look_ups() -> None:
    """Before it refuses a foreign page's WebSocket, Streamlit asks the internet for our address.

    It has no setting for that.
    """
    for look_up in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, look_up, lambda: None)
