"""Runs a `socketserver` server on a thread, and gives it a certificate."""

import contextlib
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def serving(server: socketserver.BaseServer) -> Iterator[None]:
    """Handles the server's requests on another thread until the block ends."""
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()


def self_signed_context() -> ssl.SSLContext:
    """A server's TLS settings for 127.0.0.1. It writes `key` and `certificate` to this folder."""
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate"),
        ],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate", "key")
    return context
