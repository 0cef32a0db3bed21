"""The key that keeps out the computer's other accounts, to which loopback is open."""

import hmac
import os
import secrets
from pathlib import Path
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pdrisk.errors import unreadable
from pdrisk.support.files import write_whole

_COOKIE_SECONDS = 365 * 24 * 3600
_REFUSAL = """PD Risk Studio opens only with its key.

Use the whole address, ending in /?key=..., that is shown in the window where it was started.
If someone else started it, it is theirs: start your own.
"""


def dashboard_key(file: Path) -> str:
    """PDRISK_KEY, or else the one in `file`, which is made once so that bookmarks last."""
    try:
        key = os.environ.get("PDRISK_KEY") or file.read_text("ascii", "ignore").strip()
    except FileNotFoundError:
        key = ""
    except OSError as error:
        raise unreadable(file, error) from error
    if not key:
        key = secrets.token_hex(24)
        write_whole(file, key)
    return key


class RequireKey:
    """Middleware that passes a request with `?key=KEY`, or with the cookie that this earns.

    Browsers share a host's cookies among all its ports. So the cookie is named after our port,
    does not give the key away, and counts for nothing when a page from another port sends it.
    """

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key
        self._token = hmac.new(key.encode(), b"cookie", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif self._has_cookie(HTTPConnection(scope)):
            await self._app(_without_key(scope), receive, send)
        elif _same(HTTPConnection(scope).query_params.get("key", ""), self._key):
            await self._app(_without_key(scope), receive, self._adding_cookie(scope, send))
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(_REFUSAL, 403)(scope, receive, send)

    def _has_cookie(self, request: HTTPConnection) -> bool:
        origin = request.headers.get("origin")
        from_our_page = origin is None or origin.partition("://")[2] == request.headers.get("host")
        cookie = request.cookies.get(_cookie_name(request.scope), "")
        return from_our_page and _same(cookie, self._token)

    def _adding_cookie(self, scope: Scope, send: Send) -> Send:
        carrier = Response()
        carrier.set_cookie(
            _cookie_name(scope),
            self._token,
            max_age=_COOKIE_SECONDS,
            secure=scope["scheme"] == "https",
            httponly=True,
            samesite="lax",  # "strict" would refuse a link from another site, or a proxy's login
        )

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("set-cookie", carrier.headers["set-cookie"])
            await send(message)

        return send_with_cookie


def _without_key(scope: Scope) -> Scope:
    """A redirect repeats the query, and would show users the key that their proxy adds."""
    query = HTTPConnection(scope).query_params.multi_items()
    others = urlencode([(name, value) for name, value in query if name != "key"])
    return {**scope, "query_string": others.encode()}


def _cookie_name(scope: Scope) -> str:
    _, port = scope["server"]
    return f"pdrisk-{port}"


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
