"""However it is started, the server listens on loopback alone, and nothing calls out."""

import os
import socket

import psutil
import pytest
from playwright.sync_api import Error

from tests.browser.dashboard import STARTS, browsing, serving, settle, websocket_status

# Loaded by every Python process that the server starts. It notes each attempt to reach or look up
# another machine, and stops it before anything is sent.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "127.0.0.1", "localhost", "::1"):
        with open(os.environ["CALLS_OUT"], "a") as file:
            print(host, file=file)
        raise OSError("blocked by the test")

sys.addaudithook(guard)
open(os.environ["CALLS_OUT"], "a").close()
"""


@pytest.fixture
def calls_out(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CALLS_OUT", str(tmp_path / "calls"))
    return (tmp_path / "calls").read_text


@pytest.mark.parametrize("start", STARTS)
def test_nothing_leaves_the_machine(start, calls_out, tmp_path):
    with serving(tmp_path / "home", *STARTS[start], cwd=tmp_path) as (server, address):
        assert websocket_status(address, Origin="https://foreign.invalid") == 403  # before any page
        with browsing() as page:
            page.goto(address)
            page.get_by_role("button", name="Train this demo").first.wait_for()
            settle(page)
        assert websocket_status(address) == 101
        assert websocket_status(address, Host="rebound.invalid") == 403
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children()]
        assert len(family) == 2  # with its worker
        assert {one.laddr.ip for member in family for one in member.net_connections()} == {
            "127.0.0.1"
        }
    assert calls_out() == ""


def test_the_launcher_overrules_the_environment(calls_out, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMLIT_SERVER_ADDRESS", "127.0.0.2")
    with serving(tmp_path / "home") as (server, address):
        assert websocket_status(address) == 101
        assert {one.laddr.ip for one in psutil.Process(server.pid).net_connections()} == {
            "127.0.0.1"
        }
    assert calls_out() == ""


@pytest.mark.parametrize("other", ["localhost", "127.0.0.1"])
def test_the_tests_browser_blocks_and_reports_any_other_host(other):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://{other}:{listener.getsockname()[1]}/"
        with (
            pytest.raises(AssertionError, match=f"^Asked for.*{address}"),
            browsing(host="dashboard.test") as page,
            pytest.raises(Error, match="ERR_NAME_NOT_RESOLVED"),
        ):
            page.goto(address, timeout=20_000)
