"""The one way out of the machine that Streamlit has no setting for."""

from streamlit import net_util


def stop_address_look_ups() -> None:
    """Before it refuses a foreign page's WebSocket, Streamlit asks the internet for our address."""
    for look_up in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, look_up, lambda: None)
