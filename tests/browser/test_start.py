"""Starting and ending the dashboard from a terminal."""

import os
import signal
import sys

import pytest

from tests.browser.dashboard import browsing, serving, settle


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_it_opens_the_browser_and_ends_on_ctrl_c(tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser.py"
    browser.write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f"{sys.executable} {browser} %s")
    monkeypatch.setenv("STREAMLIT_SERVER_HEADLESS", "false")
    monkeypatch.setenv("HOME", str(tmp_path))
    with serving(tmp_path / "home") as (server, address), browsing() as page:
        page.goto(address)
        page.get_by_role("button", name="Train this demo").first.wait_for()
        settle(page)
        assert opened.read_text() == address
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0
