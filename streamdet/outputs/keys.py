"""CURVE keys, in ZeroMQ's certificate files: making them, and locking sockets with them."""

import logging
import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import zmq
from zmq.auth import load_certificate
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils import z85

from streamdet.errors import StreamdetError

_CLIENT_NAME = re.compile(r"\w[\w.-]{0,63}")

Options = dict[int, int | bytes]  # a socket's
log = logging.getLogger(__name__)


def make_keys(folder: Path, clients: list[str]) -> list[Path]:
    """Allow new clients, and return the folder for each to take. No key is ever replaced."""
    for name in clients:
        if not _CLIENT_NAME.fullmatch(name):
            raise StreamdetError(f"{name!r} cannot name a client; use letters, digits, - and _")
        if (folder / "allowed" / f"{name}.key").exists() or (folder / "clients" / name).exists():
            raise StreamdetError(f"{name} already has keys in {folder}; choose another name")
    if not (folder / "server.key_secret").exists():
        _write(folder / "server.key_secret", *zmq.curve_keypair())
    server, _ = _read(folder / "server.key_secret")
    for name in dict.fromkeys(clients):
        public, secret = zmq.curve_keypair()
        _write(folder / "clients" / name / "client.key_secret", public, secret)
        _write(folder / "clients" / name / "server.key", server)
        _write(folder / "allowed" / f"{name}.key", public)
    return [folder / "clients" / name for name in dict.fromkeys(clients)]


def client_options(folder: Path) -> dict[int, bytes]:
    public, secret = _read(folder / "client.key_secret")
    server, _ = _read(folder / "server.key")
    return {zmq.CURVE_SERVERKEY: server, zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret}


class Gate:
    """Admits the clients in `allowed/`, which is read at each connection.

    Close it after its sockets: without it, CURVE admits anyone who knows the server's public key.
    """

    def __init__(self, context: zmq.Context, folder: Path) -> None:
        _, secret = _read(folder / "server.key_secret")
        self.options: Options = {zmq.CURVE_SERVER: 1, zmq.CURVE_SECRETKEY: secret}
        self._allowed = folder / "allowed"
        if not self._allowed_keys():
            raise StreamdetError(f"{self._allowed} has no client; add one with streamdet keys")
        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.configure_curve_callback(credentials_provider=self)
        self._authenticator.start()

    def callback(self, _domain: str, key: bytes) -> bool:
        if not (known := key in self._allowed_keys()):
            _report_stranger(key)
        return known

    def close(self) -> None:
        self._authenticator.stop()

    def _allowed_keys(self) -> set[bytes]:
        keys = set()
        for path in self._allowed.glob("*.key"):
            with suppress(StreamdetError):  # one damaged file locks out no other client
                keys.add(_read(path)[0])
        return keys


@lru_cache(maxsize=256)  # a client tries again and again
def _report_stranger(key: bytes) -> None:
    log.warning("refused a subscriber whose key, %s, is not in allowed/", key.decode())


def _read(path: Path) -> tuple[bytes, bytes]:
    try:
        public, secret = load_certificate(path)
        needed = [public, secret or b""] if path.suffix == ".key_secret" else [public]
        if all(len(key) == 40 and z85.decode(key) for key in needed):
            return public, secret or b""
    except OSError:
        raise StreamdetError(
            f"cannot read {path}; give a folder made by streamdet keys, and check its owner"
        ) from None
    except Exception:  # the parser has no error of its own
        pass
    raise StreamdetError(f"{path} holds no whole key; copy it again")


def _write(path: Path, public: bytes, secret: bytes | None = None) -> None:
    # Not zmq.auth.create_certificates, whose files anyone can read until they are changed.
    lines = [b"curve", b'    public-key = "%s"' % public]
    lines += [b'    secret-key = "%s"' % secret] if secret else []
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with os.fdopen(os.open(path, flags, 0o600 if secret else 0o644), "wb") as file:
        file.write(b"\n".join(lines) + b"\n")
