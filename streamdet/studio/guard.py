"""The page shows a camera, so only the person who started the studio may reach it."""

import re
import secrets

from flask import Flask, abort, redirect, request
from werkzeug import Response

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_HEADERS = {
    "Cache-Control": "no-store",  # or the browser would write frames to its disk
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token travels in each URL. A cookie would also go to every other port of this host."""

    def __init__(self, app: Flask) -> None:
        self.token = secrets.token_urlsafe(24)
        # Opens the page once. The browser is started with it, since others can read command lines.
        self.ticket: str | None = secrets.token_urlsafe(24)
        app.before_request(self._admit)
        app.after_request(_seal)

    def _admit(self) -> Response | None:
        host = request.headers.get("Host", "")
        if not _LOOPBACK.fullmatch(host):
            abort(403, "The studio answers only as 127.0.0.1 or localhost.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "The studio answers only its own page.")
        if request.endpoint == "static" or _is_given("token", self.token):
            return None  # the page's code is the same for everyone
        if not (self.ticket and _is_given("ticket", self.ticket)):
            abort(403, "Open the whole address that `streamdet studio` printed, with its token.")
        self.ticket = None
        return redirect(f"/?token={self.token}")


def _is_given(name: str, secret: str) -> bool:
    return secrets.compare_digest(request.args.get(name, "").encode(), secret.encode())


def _seal(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
