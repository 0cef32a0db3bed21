"""What happens as the server starts, before it answers anyone."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlencode

import streamlit as st
from starlette.middleware import Middleware
from streamlit import config, net_util, runtime

from pdrisk.api.stored import open_home
from pdrisk.support.running import announce, open_browser
from pdrisk.ui.click_queue import mend_quick_clicks
from pdrisk.ui.downloads import keep_made_files, keep_replaced_buttons, keep_unsent_answers
from pdrisk.ui.key import RequireKey, dashboard_key

ADDRESS_LOOK_UPS = ("get_external_ip", "get_internal_ip")  # private to Streamlit


class Server:
    """What `st.App` needs to serve the home folder to its owner alone."""

    def __init__(self) -> None:
        self._home = open_home()
        self._key = dashboard_key(self._home / "key")
        self.middleware = [Middleware(RequireKey, self._key)]

    @asynccontextmanager
    async def lifespan(self, app: st.App) -> AsyncIterator[None]:
        _stop_address_look_ups()
        _allow_loopback()
        config.on_config_parsed(_allow_loopback, force_connect=True)  # a config file may change
        mend_quick_clicks()
        files = runtime.get_instance().media_file_mgr
        keep_replaced_buttons(files)
        keep_made_files(files)
        keep_unsent_answers()
        host, port = st.get_option("server.address"), st.get_option("server.port")
        address = f"http://{host}:{port}/?{urlencode({'key': self._key})}"
        print(
            f"PD Risk Studio is at {address}\nClosing this window, or Ctrl+C, ends it.", flush=True
        )
        announce(address)
        if not st.get_option("server.headless"):  # Streamlit opens no browser for an `st.App`
            # A text browser would hold up the server that it is waiting for.
            threading.Thread(target=open_browser, args=[address], daemon=True).start()
        yield


def _allow_loopback() -> None:
    """Naming a proxy's host replaces the whole list, and would lock out the address we print."""
    named = st.get_option("server.allowedHosts")
    config.set_option("server.allowedHosts", sorted({*named, "127.0.0.1", "localhost"}))


def _stop_address_look_ups() -> None:
    """Before it refuses a foreign page's WebSocket, Streamlit asks the internet for our address.

    It has no setting for that.
    """
    for look_up in ADDRESS_LOOK_UPS:
        setattr(net_util, look_up, lambda: None)
