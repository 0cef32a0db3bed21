"""Without the key nothing answers, however the server was started."""

from http.cookies import SimpleCookie
from urllib.parse import urlsplit

import pytest

from tests.browser.dashboard import (
    STARTS,
    ask,
    at,
    browsing,
    give,
    press,
    serving,
    settle,
    websocket_status,
)


def keyless(address):
    return address.partition("?")[0]


def cookie_of(address):
    cookies = SimpleCookie()
    for header in ask(address).headers.get_all("Set-Cookie"):
        cookies.load(header)
    return cookies[f"pdrisk-{urlsplit(address).port}"]


@pytest.mark.parametrize("start", STARTS)
def test_only_the_key_or_its_cookie_gets_an_answer(start, tmp_path):
    with serving(tmp_path / "home", *STARTS[start], key="sésame & co") as (_, address):
        bare, cookie = keyless(address), cookie_of(address)
        for stranger in (bare, f"{bare}?key=", f"{bare}?key=s%C3%A9same"):
            assert websocket_status(stranger) == 403
            for path in ("/", "/cohort", "/_stcore/health", "/_stcore/agent/openapi.json"):
                refusal = ask(at(stranger, path))
                assert refusal.status == 403 and "Set-Cookie" not in refusal.headers
                assert b"window where it was started" in refusal.read()

        assert cookie["httponly"] and cookie["samesite"] == "lax" and "same" not in cookie.value
        earned = f"{cookie.key}={cookie.value}"
        assert ask(bare, Cookie=earned).status == 200
        assert ask(bare, Cookie=f"{cookie.key}=guess").status == 403
        assert websocket_status(bare, Cookie=earned, Origin=bare.rstrip("/")) == 101
        assert websocket_status(bare, Cookie=earned, Origin="http://127.0.0.1:1") == 403


def test_a_real_upload_and_download_answer_the_owner_alone(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("age,died\n" + "".join(f"{40 + row},{row % 2}\n" for row in range(40)))
    with serving(tmp_path / "home") as (_, address), browsing() as page:
        responses = []
        page.on("response", lambda response: responses.append(response))
        page.goto(address)
        press(page, "Use my own cohort")
        give(page, table)
        page.get_by_role("button", name="Confirm").wait_for()
        for route in ("/_stcore/upload_file/", "/media/"):  # downloads are media, as the logo is
            owners = next(one for one in responses if route in one.url)
            assert owners.ok
            assert b"opens only with its key" in ask(owners.url, owners.request.method).read()


def test_two_dashboards_in_one_browser_keep_their_own_cookies(tmp_path):
    with (
        serving(tmp_path / "one") as (_, one),
        serving(tmp_path / "other") as (_, other),
        browsing() as page,
    ):
        assert page.request.get(one).ok
        assert page.request.get(keyless(other)).status == 403
        assert page.request.get(other).ok
        page.goto(at(keyless(one), "/cohort"))
        page.wait_for_function("document.title.startsWith('Cohort')")
        settle(page)
