"""The host keys that the user trusts, from OpenSSH's known_hosts files. sshd(8) has the format."""

import base64
import binascii
import errno
import hashlib
import hmac
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from shardwell._remote.request_runner import PermanentError

_FILES = (
    "~/.ssh/known_hosts",
    "~/.ssh/known_hosts2",
    "/etc/ssh/ssh_known_hosts",
    "/etc/ssh/ssh_known_hosts2",
)
_DEFAULT_PORT = 22


class _Line(NamedTuple):
    place: str
    marker: bytes
    hosts: bytes
    key_type: bytes
    key: bytes
    """The public key in base64."""


class KnownHost:
    """The known_hosts entries of one server. As in ssh, the entries for the bare host name apply if
    there are none for the host with its port."""

    def __init__(self, host: str, port: int) -> None:
        self._name = host.lower() if port == _DEFAULT_PORT else f"[{host.lower()}]:{port}"
        self._command = f"ssh {host}" if port == _DEFAULT_PORT else f"ssh -p {port} {host}"
        lines = list(_lines())
        own, of_host = (
            [line for line in lines if _matches(line.hosts, name.encode())]
            for name in (self._name, host.lower())
        )
        self._revoked = [line for line in own + of_host if line.marker == b"@revoked"]
        self._trusted = [line for line in own if not line.marker] or [
            line for line in of_host if not line.marker
        ]

    def has_key_for(self, algorithm: str) -> bool:
        key_type = "ssh-rsa" if algorithm.startswith("rsa-sha2-") else algorithm
        return any(line.key_type == key_type.encode() for line in self._trusted)

    def require(self, key: bytes) -> None:
        """Raise PermanentError unless `key`, in SSH's wire format, is trusted for this server."""
        digest = base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")
        subject = f"the host key of {self._name}, SHA256:{digest},"
        encoded = base64.b64encode(key)
        for line in self._revoked:
            if line.key == encoded:
                raise PermanentError(errno.EKEYREVOKED, f"{subject} is revoked in {line.place}")
        if any(line.key == encoded for line in self._trusted):
            return
        if self._trusted:
            raise PermanentError(
                errno.EKEYREJECTED,
                f"{subject} is not the one in {self._trusted[0].place}, so this may be another"
                " machine. If the server has a new key, delete that line, and accept the new one"
                f" with `{self._command}`",
            )
        raise PermanentError(
            errno.ENOKEY,
            f"{subject} is not in {os.path.expanduser(_FILES[0])}. If it is the server's, accept it"
            f" with `{self._command}`, or add the line that ssh-keyscan prints",
        )


def _lines() -> Iterator[_Line]:
    for path in map(os.path.expanduser, _FILES):
        try:
            with open(path, "rb") as file:
                rows = [row.split() for row in file]
        except FileNotFoundError:
            continue
        for number, fields in enumerate(rows, 1):
            marker = fields.pop(0) if fields and fields[0].startswith(b"@") else b""
            if len(fields) >= 3 and not fields[0].startswith(b"#"):
                yield _Line(f"{path}, line {number}", marker, *fields[:3])


def _matches(hosts: bytes, name: bytes) -> bool:
    """Match `name` against one hashed name, or comma-separated patterns in which ! negates."""
    if hosts.startswith(b"|1|"):
        salt, _, digest = hosts[3:].partition(b"|")
        try:
            return hmac.digest(base64.b64decode(salt), name, "sha1") == base64.b64decode(digest)
        except binascii.Error:
            return False
    matching = [
        pattern
        for pattern in hosts.lower().split(b",")
        if re.fullmatch(
            re.escape(pattern.removeprefix(b"!")).replace(rb"\*", b".*").replace(rb"\?", b"."), name
        )
    ]
    return bool(matching) and not any(pattern.startswith(b"!") for pattern in matching)
