"""A real dashboard on loopback, and Chromium to drive it."""

import http.client
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

from pdrisk.support.locations import APP
from pdrisk.tables.source import Source

PDRISK = [sys.executable, "-c", "from pdrisk.cli import main; main()"]
STARTS = {
    "pdrisk": (PDRISK, "--port"),
    "streamlit run": ([sys.executable, "-m", "streamlit", "run", APP / "app.py"], "--server.port"),
}
WEBSOCKET = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
PATIENCE = 90_000  # milliseconds: the tests share two cores with the training

# Set `lag` in the page, and the server's answers reach it that many milliseconds late.
LAGGING = """{
  const listen = WebSocket.prototype.addEventListener;
  let last = Promise.resolve();
  WebSocket.prototype.addEventListener = function (kind, heard) {
    listen.call(this, kind, kind !== "message" ? heard : event => {
      const due = new Promise(done => setTimeout(done, window.lag));
      last = last.then(() => due).then(() => heard(event));
    });
  };
}"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(server, port):
    """Until the process listens, or has ended."""
    for _ in range(600):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        if server.poll() is not None:
            return
        time.sleep(0.1)


@contextmanager
def serving(home, command=PDRISK, port_flag="--port", key=None, **options):
    """Gives the server's process and its address, with the key. If that is "", the server picks."""
    key = secrets.token_hex() if key is None else key
    port = free_port()
    environment = {"STREAMLIT_SERVER_HEADLESS": "true", **os.environ}
    environment |= {"PDRISK_HOME": str(home), "PDRISK_KEY": key}
    server = subprocess.Popen([*command, port_flag, str(port)], env=environment, **options)
    try:
        wait_for(server, port)
        yield server, f"http://127.0.0.1:{port}/?{urlencode({'key': key})}"
    finally:
        server.kill()
        server.wait()


def at(address, path):
    """Another page of the same server, with the same key."""
    return urlsplit(address)._replace(path=path).geturl()


def ask(address, method="GET", **headers):
    """The server's response, with no browser and so no cookie but one that is given."""
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(method, f"{parts.path}?{parts.query}", headers=headers)
    return connection.getresponse()


def websocket_status(address, **headers):
    return ask(at(address, "/_stcore/stream"), **WEBSOCKET, **headers).status


@contextmanager
def browsing(width=1366, height=768, scheme="light", host="127.0.0.1", **options):
    """Gives a page. A request beyond loopback is blocked, and fails the test at the end.

    `host` is a name for loopback, and `options` are the browser context's.
    """
    outside = []

    def note(request):
        if urlsplit(request.url).hostname not in (host, None):
            outside.append(request.url)

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            # Playwright's routes could block the rest too, but they turn off the browser's cache.
            args=[f"--host-resolver-rules=MAP {host} 127.0.0.1, MAP * ~NOTFOUND", "--disable-gpu"],
        )
        context = browser.new_context(
            viewport={"width": width, "height": height},
            color_scheme=scheme,
            reduced_motion="reduce",  # the frames of an animation are drawn by the tests' cores
            **options,
        )
        context.set_default_timeout(PATIENCE)
        context.on("request", note)
        yield context.new_page()
        browser.close()
    assert outside == [], f"Asked for {outside}"


def open_screen(page, name):
    page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
    page.wait_for_function("name => document.title.startsWith(name)", arg=name)
    settle(page)


def settle(page):
    """Wait until the script has run, and check that it raised nothing."""
    page.wait_for_timeout(200)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stException")).to_have_count(0, timeout=1)


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def give(page, file):
    """To the uploader that opened last. `file` is a path or a `Source`."""
    if isinstance(file, Source):
        file = {"name": file.name, "mimeType": "text/csv", "buffer": file.data}
    page.locator("input[type=file]").last.set_input_files(file)
    settle(page)


def open_patient(page, patient):
    """On Clinic, whose list is a canvas: found by a search, and then clicked in its first row."""
    search = page.get_by_role("textbox", name="Search")
    search.fill(patient)
    search.press("Enter")
    expect(page.locator(".st-key-clinic-list tbody tr")).to_have_count(1)
    settle(page)
    grid = page.locator(".st-key-clinic-list .dvn-scroller")
    grid.hover(position={"x": 40, "y": 53})
    grid.click(position={"x": 40, "y": 53})
    expect(page.get_by_role("dialog")).to_contain_text(patient)
    settle(page)
