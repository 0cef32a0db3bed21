import asyncio

import pytest
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.routing import Route

from pdrisk.ui.key import RequireKey, dashboard_key


def test_each_home_gets_its_own_key_and_keeps_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PDRISK_KEY", raising=False)
    key = dashboard_key(tmp_path / "key")
    assert len(key) >= 32
    assert dashboard_key(tmp_path / "key") == key != dashboard_key(tmp_path / "other")

    monkeypatch.setenv("PDRISK_KEY", "chosen")
    assert dashboard_key(tmp_path / "key") == "chosen"
    assert (tmp_path / "key").read_text() == key


def test_a_blank_key_is_never_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PDRISK_KEY", "")
    (tmp_path / "key").write_text("\n")
    assert dashboard_key(tmp_path / "key") == (tmp_path / "key").read_text().strip() != ""


def redirect(query, cookie=""):
    """The headers that answer a path with a slash too many."""
    app = RequireKey(Starlette(routes=[Route("/page", Response())]), "secret")
    scope = {"type": "http", "scheme": "http", "server": ("127.0.0.1", 80), "method": "GET"}
    scope |= {"path": "/page/", "query_string": query, "headers": [(b"cookie", cookie.encode())]}
    sent = asyncio.Queue()
    asyncio.run(app(scope, None, sent.put))
    return Headers(raw=sent.get_nowait()["headers"])


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        (b"key=secret", ""),
        (b"&%6Bey=secret", ""),
        (b"key=stale&a=%C3%A9%26&a=&monkey=1&key=secret", "?a=%C3%A9%26&a=&monkey=1"),
    ],
)
def test_a_redirect_repeats_all_of_the_query_but_the_key(query, kept):
    first = redirect(query)
    with_cookie = redirect(query, first["set-cookie"].partition(";")[0])
    assert "set-cookie" not in with_cookie
    assert first["location"] == with_cookie["location"] == f"http://127.0.0.1/page{kept}"
