"""Listening sockets and TLS, with each fault put as something that the operator can fix."""

import errno
import socket
import ssl

from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import log
from toolrooms.engine.settings import Settings
from toolrooms.world.accounts.accounts import is_loopback


def listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, UnicodeError, TypeError) as error:
        taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        cause = f"it is in use. Choose another with {flag}" if taken else error
        raise SetupError(f"Cannot listen on {host}:{port}: {cause}.") from None
    # Connections inherit this. asyncio would not set it on a socket made this way.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        if settings.tls_key:
            raise SetupError("TOOLROOMS_TLS_KEY needs TOOLROOMS_TLS_CERT too.")
        if not is_loopback(settings.host):
            log.warning(
                "listening on a public address without TLS: passwords travel in the clear",
                host=settings.host,
                fix="set TOOLROOMS_TLS_CERT",
            )
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SetupError(
            f"Cannot load TOOLROOMS_TLS_CERT ({settings.tls_cert}) with its key: {error.strerror}."
        ) from None
    return context
