"""Starting and ending the dashboard from a terminal."""

import os
import signal
import stat
import subprocess
import sys
import time

import pytest

from tests.browser.dashboard import PDRISK, browsing, open_screen, serving, settle


def written_to(file):
    for _ in range(600):
        if file.exists() and file.stat().st_size:
            break
        time.sleep(0.1)
    return file.read_text()


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_it_opens_the_browser_without_showing_the_key_and_ends_on_ctrl_c(tmp_path, monkeypatch):
    home, opened, browser = tmp_path / "home", tmp_path / "opened", tmp_path / "browser.py"
    browser.write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f"{sys.executable} {browser} %s")
    monkeypatch.setenv("STREAMLIT_SERVER_HEADLESS", "false")
    monkeypatch.setenv("HOME", str(tmp_path))
    with serving(home, key="", stdout=subprocess.PIPE, text=True) as (server, keyless):
        address = server.stdout.readline().split()[-1]
        key = (home / "key").read_text()
        assert address == keyless + key
        assert not any(
            file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for file in home.iterdir()
        )
        with browsing() as page:
            argument = written_to(opened)
            assert key not in argument
            page.goto(argument)
            page.get_by_role("button", name="Train this demo").first.wait_for()
            settle(page)
            assert page.url == address
            open_screen(page, "Cohort")
            assert page.reload().ok
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0


def test_a_second_start_opens_the_dashboard_that_is_running(tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser.py"
    browser.write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f"{sys.executable} {browser} %s")
    for _ in range(2):  # the second time, a killed server has left its address behind
        with serving(tmp_path / "home") as (_, address):
            assert subprocess.check_output(PDRISK, text=True, timeout=60).split()[-1] == address
        page = tmp_path / "home" / "open.html"
        assert opened.read_text() == page.as_uri() and address in page.read_text()
