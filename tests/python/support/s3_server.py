"""A SeaweedFS S3 server on loopback, and a proxy for it. The S3 benchmark also uses them."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from support.servers import serving

HOST = "127.0.0.1"
BUCKET = "shardwell"
_PORT_FLAGS = [
    f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
]
_USERS = {
    "owner": ["Admin", "Read", "Write", "List"],
    "reader": ["Read", "List"],
    "appender": ["Read", "Write", "List"],
}
_NO_DELETES = {
    "Effect": "Deny",
    "Principal": "arn:aws:iam::000000000000:user/appender",
    "Action": "s3:DeleteObject",
    # SeaweedFS checks a batch of deletions against the bucket, and not against each key.
    "Resource": [f"arn:aws:s3:::{BUCKET}/*", f"arn:aws:s3:::{BUCKET}"],
}


def _secret(user: str) -> str:
    return f"made-up-secret-of-{user}"


def credentials(user: str = "owner") -> dict[str, str]:
    """Returns environment variables with made-up keys, which also stop the search for real ones."""
    return {
        "AWS_ACCESS_KEY_ID": user,
        "AWS_SECRET_ACCESS_KEY": _secret(user),
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": HOST,
    }


class Seaweed:
    """A server with one bucket, and the users `owner`, `reader` and `appender` (who cannot
    delete)."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with contextlib.ExitStack() as held:
            sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in _PORT_FLAGS]
            self._ports = [one.getsockname()[1] for one in sockets]
        self.port: int = self._ports[0]
        identities = [
            {
                "name": user,
                "credentials": [{"accessKey": user, "secretKey": _secret(user)}],
                "actions": actions,
            }
            for user, actions in _USERS.items()
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))

    def __enter__(self) -> Seaweed:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def start(self) -> None:
        """Returns once the server takes writes without delay. Its data survives a `kill`."""
        import s3fs

        self._launch()
        try:
            client = s3fs.S3FileSystem(
                endpoint_url=f"http://{HOST}:{self.port}",
                key="owner",
                secret=_secret("owner"),
                skip_instance_cache=True,
            )
            if not client.exists(BUCKET):
                client.call_s3("create_bucket", Bucket=BUCKET)
            policy = json.dumps({"Version": "2012-10-17", "Statement": [_NO_DELETES]})
            client.call_s3("put_bucket_policy", Bucket=BUCKET, Policy=policy)
            for number in range(3):  # One of the first writes waits until the server is 15 s old.
                client.pipe_file(f"{BUCKET}/ready-{number}", b"ready")
        except BaseException:
            self.kill()
            raise

    def _launch(self) -> None:
        command = [
            *("weed", "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=2048", "-volume.max=50"),
            *("-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"),
            *(f"{flag}={port}" for flag, port in zip(_PORT_FLAGS, self._ports, strict=True)),
        ]
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command,
                cwd=self._folder,
                env={
                    "PATH": os.environ["PATH"],
                    "HOME": str(self._folder),
                    "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1",
                },
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection((HOST, self.port)):
                return
            time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        for port in self._ports:
            for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left.unlink(missing_ok=True)


class Request(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    client_port: int
    body: bytes
    """Empty in `Relay.requests`."""


class Answer(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()


def error_answer(status: int, code: str) -> Answer:
    """Returns an S3 error response with this HTTP status and error code."""
    return Answer(status, f"<Error><Code>{code}</Code><Message>no</Message></Error>".encode())


Interceptor = Callable[[Request, Callable[[], Answer]], Answer | None]


class Relay(ThreadingHTTPServer):
    """An HTTP proxy that records each request in `requests`.

    `intercept(request, forward)` returns the answer to send, or None to hang up. Calling
    `forward()` gets the real server's answer.
    """

    request_queue_size = 256

    def __init__(self, server_port: int) -> None:
        super().__init__((HOST, 0), _Handler)
        self.target_port = server_port
        self.port = self.server_address[1]
        self.requests: list[Request] = []
        self.intercept: Interceptor = lambda request, forward: forward()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def handle(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.title(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.client_address[1], body)
        self.server.requests.append(request._replace(body=b""))

        def forward() -> Answer:
            connection = http.client.HTTPConnection(HOST, self.server.target_port)
            with contextlib.closing(connection):
                connection.request(request.method, request.path, body, request.headers)
                answer = connection.getresponse()
                return Answer(answer.status, answer.read(), tuple(answer.getheaders()))

        answer = self.server.intercept(request, forward)
        if answer is None:
            self.close_connection = True
            return
        self.send_response_only(answer.status)
        for key, value in (
            {"Content-Length": str(len(answer.body))} | dict(answer.headers)
        ).items():
            if key.lower() != "transfer-encoding":
                self.send_header(key, value)
        self.end_headers()
        self.wfile.write(b"" if request.method == "HEAD" else answer.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextlib.contextmanager
def relayed(server_port: int, tls: ssl.SSLContext | None = None) -> Iterator[Relay]:
    with Relay(server_port) as relay:
        if tls:
            relay.socket = tls.wrap_socket(relay.socket, server_side=True)
        with serving(relay):
            yield relay


def device_url(port: int, path: str, **options: object) -> str:
    more = "".join(f"&{key}={value}" for key, value in options.items())
    return f"s3://{path}?endpoint=http://{HOST}:{port}{more}"
