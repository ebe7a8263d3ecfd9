"""Why a network camera does not open. OpenCV does not say, so the camera is asked directly."""

import base64
import hashlib
import re
import secrets
import socket
import ssl
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, parse_http_list, parse_keqv_list

from streamdet.capture.source import Source

KNOCK_TIMEOUT = 1.5
ANSWER_TIMEOUT = 5.0  # servers dawdle over a wrong password
PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}


def absence(source: Source) -> str | None:
    """Why nothing takes a connection at the camera's address, if so."""
    try:
        url = urlsplit(str(source.target))
        if url.scheme.startswith("rtsp") or "http" not in getproxies():
            _connect(url).close()
    except OSError as error:
        cause = (error.strerror or "no answer").lower()
        return f"cannot reach {source.shown} ({cause}); check its power, network and address"
    except ValueError:  # no address that we can read; FFmpeg may
        pass
    return None


def refusal(source: Source) -> str | None:
    """What the camera holds against the URL, if it says."""
    try:
        status = _status(urlsplit(str(source.target)))
    except TimeoutError:
        return absence(source) or f"{source.shown} takes connections but is silent; restart it"
    except (OSError, ValueError, LookupError):
        return absence(source)
    if status in (401, 403):
        return (
            f"{source.shown} refuses the login, so the user or password is probably wrong or "
            "missing; check them (in a URL, write # as %23, / as %2F and @ as %40)"
        )
    if status == 404:
        return f"{source.shown} has no stream at that path; check the path, and that it is sending"
    return None


def _connect(url: SplitResult) -> socket.socket:
    if not url.hostname:
        raise ValueError("no host")
    return socket.create_connection((url.hostname, url.port or PORTS[url.scheme]), KNOCK_TIMEOUT)


def _status(url: SplitResult) -> int:
    host = url.netloc.rpartition("@")[2]
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    rtsp = url.scheme.startswith("rtsp")
    method, target = ("DESCRIBE", f"{url.scheme}://{host}{path}") if rtsp else ("GET", path)
    request = f"{method} {target} {'RTSP/1.0' if rtsp else 'HTTP/1.1'}\r\nHost: {host}\r\n"
    with _open(url) as connection:
        status, head = _ask(connection, f"{request}CSeq: 1\r\n")
        if status != 401 or url.username is None:
            return status
        request += f"CSeq: 2\r\nAuthorization: {_credentials(url, head, method, target)}\r\n"
        if rtsp:  # where a challenge holds for its own connection only
            with suppress(OSError, ValueError):
                return _ask(connection, request)[0]
    with _open(url) as connection:
        return _ask(connection, request)[0]


def _open(url: SplitResult) -> socket.socket:
    connection = _connect(url)
    connection.settimeout(ANSWER_TIMEOUT)
    if not url.scheme.endswith("s"):
        return connection
    # Cameras sign their own certificates, and FFmpeg has sent this login there unchecked too.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(connection, server_hostname=url.hostname)


def _ask(connection: socket.socket, request: str) -> tuple[int, str]:
    connection.sendall(f"{request}\r\n".encode())
    head = b""
    while b"\r\n\r\n" not in head and len(head) < 65536 and (more := connection.recv(4096)):
        head += more
    return int(head[9:12]), head.decode("latin-1")


def _credentials(url: SplitResult, head: str, method: str, target: str) -> str:
    """The answer to a Basic or a Digest challenge (RFC 7617, RFC 7616)."""
    user, password = unquote(url.username or ""), unquote(url.password or "")
    offers = re.findall(r"(?im)^www-authenticate: *digest +([^\r]*)", head)
    if not offers:
        return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    offer = parse_keqv_list(parse_http_list(offers[0]))
    algorithm = offer.get("algorithm", "MD5")

    def digest(*parts: str) -> str:
        return hashlib.new(algorithm.replace("-", "").lower(), ":".join(parts).encode()).hexdigest()

    fields: dict[str, str] = {
        key: offer[key] for key in ("realm", "nonce", "opaque") if key in offer
    }
    plain, nonces = [f"algorithm={algorithm}"], [offer["nonce"]]
    if "qop" in offer:
        fields["cnonce"] = secrets.token_hex(8)
        plain += ["nc=00000001", "qop=auth"]
        nonces += ["00000001", fields["cnonce"], "auth"]
    response = digest(digest(user, offer["realm"], password), *nonces, digest(method, target))
    fields |= {"username": user, "uri": target, "response": response}
    return "Digest " + ", ".join([*(f'{key}="{value}"' for key, value in fields.items()), *plain])
