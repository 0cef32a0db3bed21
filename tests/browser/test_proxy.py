"""The steps for sharing the dashboard work as docs/privacy.md gives them."""

import re
import shutil
import ssl
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.browser.dashboard import (
    ask,
    browsing,
    free_port,
    give,
    press,
    serving,
    wait_for,
    websocket_status,
)

ROOT = Path(__file__).parents[2]
DOC = (ROOT / "docs" / "privacy.md").read_text("utf-8")
HOST, KEY = "pdrisk.example.org", "0123456789abcdef" * 3
USER = {"username": "nurse", "password": "pass"}
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
# One process, which keeps every file in its own folder.
MAIN_CONF = """
daemon off; master_process off; pid pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
    include pdrisk.conf;
}
"""
CERTIFICATE = (
    f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -out pdrisk.crt -keyout pdrisk.key"
)


def example(language):
    return re.search(f"```{language}\n(.*?)```", DOC, re.DOTALL)[1]


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    """Its address on loopback, and the folder that it was started in."""
    folder = tmp_path_factory.mktemp("shared")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(*example("sh").split()[0].split("="))
        with serving(folder / "home", key=KEY, cwd=folder) as (_, address):
            yield address, folder


@contextmanager
def proxying(address, folder, adds_key):
    """Gives the address of the example's nginx. Only its ports and folder are changed."""
    port, conf = free_port(), example("nginx")
    changes = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8501": urlsplit(address).netloc,
        "/etc/nginx/": "",
    }
    if adds_key:
        changes |= {"# set": "set", "KEY": KEY}
    for old, new in changes.items():
        assert old in conf
        conf = conf.replace(old, new)
    (folder / "pdrisk.conf").write_text(conf)
    (folder / "nginx.conf").write_text(MAIN_CONF)
    (folder / "pdrisk.users").write_text("{username}:{{PLAIN}}{password}\n".format(**USER))
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    nginx = subprocess.Popen([NGINX, "-p", folder, "-c", folder / "nginx.conf"])
    try:
        wait_for(nginx, port)
        yield f"https://{HOST}:{port}/"
    finally:
        nginx.kill()
        nginx.wait()


def status_of_a_stranger(shared):
    trusting = ssl._create_unverified_context()
    connection = HTTPSConnection("127.0.0.1", urlsplit(shared).port, context=trusting)
    connection.request("GET", "/", headers={"Host": HOST})
    return connection.getresponse().status


def test_naming_the_proxy_keeps_loopback_open_and_other_names_out(dashboard):
    address, folder = dashboard
    expected = {HOST: 101, "127.0.0.1": 101, "localhost": 101, "other.test": 403}
    assert {host: websocket_status(address, Host=host) for host in expected} == expected

    # A changed file makes Streamlit read all its settings anew. This one shows when it has.
    (folder / ".streamlit").mkdir()
    (folder / "new").write_text('server.corsAllowedOrigins = ["https://new.test"]')
    (folder / "new").rename(folder / ".streamlit" / "config.toml")
    deadline = time.monotonic() + 30
    while websocket_status(address, Host=HOST, Origin="https://new.test") != 101:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert {host: websocket_status(address, Host=host) for host in expected} == expected


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@pytest.mark.parametrize("adds_key", [False, True], ids=["each user", "the proxy"])
def test_the_nginx_example_works(adds_key, dashboard, tmp_path):
    address, _ = dashboard
    table = tmp_path / "table.csv"  # above the 1 MB that nginx allows by itself
    rows = (f"{40 + row},{row % 2},{'x' * 30_000}\n" for row in range(40))
    table.write_text("age,died,note\n" + "".join(rows))
    with (
        proxying(address, tmp_path, adds_key) as shared,
        browsing(host=HOST, ignore_https_errors=True, http_credentials=USER) as page,
    ):
        assert status_of_a_stranger(shared) == 401
        assert ask(address.partition("?")[0], Host=HOST).status == 403
        responses = []
        page.on("response", lambda response: responses.append(response))
        if not adds_key:
            assert page.goto(shared).status == 403
        assert page.goto(shared if adds_key else f"{shared}?key={KEY}").ok
        cookies = {cookie["name"]: cookie for cookie in page.context.cookies()}
        assert cookies[f"pdrisk-{urlsplit(address).port}"]["secure"]

        press(page, "Use my own cohort")
        with page.expect_download() as template:
            press(page, "Download a template")
        assert template.value.path().read_bytes() == (ROOT / "assets/template.csv").read_bytes()
        give(page, table)
        page.get_by_role("button", name="Confirm").wait_for()

        assert page.goto(f"{shared}_stcore/health/").url == f"{shared}_stcore/health"
        assert KEY not in str([response.headers_array() for response in responses])
