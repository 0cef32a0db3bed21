from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins

from pdrisk.ui.server import ADDRESS_LOOK_UPS


def test_streamlit_still_looks_up_its_address_by_the_private_names_that_we_patch(monkeypatch):
    called = set()
    for name in ADDRESS_LOOK_UPS:
        monkeypatch.setattr(net_util, name, lambda name=name: called.add(name))  # fails if gone
    assert not is_url_from_allowed_origins("https://foreign.invalid")
    assert called == set(ADDRESS_LOOK_UPS)
