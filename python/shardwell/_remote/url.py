"""A device's URL. It is written into the store, so one that may hold a secret is refused."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from shardwell._errors import InvalidArgument
from shardwell._units import parse_seconds

S3_PROTOCOLS = ("s3", "s3a")
# Here an object appears whole, and a rename would be a copy and a delete.
OBJECT_PROTOCOLS = ("abfs", "abfss", "az", "gcs", "gs", "oci", "oss")
_S3_OPTIONS = ("endpoint", "profile", "region", "timeout")
_PASSWORD = re.compile(r"://[^/]*:(?!\d+/)[^@]*@")
_BUCKET = re.compile(r"[\w.-]+(/|$)", re.ASCII)
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?", re.A | re.I)


@dataclass(frozen=True)
class Url:
    protocol: str
    path: str
    """Without a slash at its end."""
    options: dict[str, str]
    timeout_seconds: float

    def __str__(self) -> str:
        return f"{self.protocol}://{self.path}"


def parse_url(text: str) -> Url:
    """No message quotes a part that may be a secret."""
    address, _, query = text.partition("?")
    protocol, separator, path = address.partition("://")
    protocol = protocol.lower()
    if not separator or not re.fullmatch(r"[a-z][a-z\d+._-]*", protocol) or "::" in _tail(path):
        raise InvalidArgument("a device's URL is PROTOCOL://PATH, with one protocol and no '::'")
    is_s3 = protocol in S3_PROTOCOLS
    has_user = "@" in path.partition("/")[0] and (is_s3 or protocol.startswith("http"))
    if (
        has_user
        or _PASSWORD.search(text)
        or "@" in unquote(query).partition("://")[2].split("&")[0]
    ):
        raise InvalidArgument(
            f"a {protocol}:// device's URL has credentials in it, and would be written into the"
            " store. Give them in the environment or in the service's own configuration file"
        )
    path = path.rstrip("/")
    options = _options(query, protocol, _S3_OPTIONS if is_s3 else ("timeout",))
    if not path or (is_s3 and not _BUCKET.match(path)):
        example = "BUCKET/FOLDER" if is_s3 else "PATH"
        raise InvalidArgument(f"a device's URL must have the form {protocol}://{example}")
    if {"", ".", ".."}.intersection(path.split("/")[1:]) and is_s3:
        raise InvalidArgument(f"{protocol}://{path} has a part that is empty, '.' or '..'")
    if "endpoint" in options and not _ENDPOINT.fullmatch(options["endpoint"]):
        raise InvalidArgument(f"the endpoint of {protocol}://{path} must be like https://HOST:PORT")
    try:
        timeout = parse_seconds(options.pop("timeout", "20"), "s")
    except InvalidArgument:
        timeout = 0  # Its own message would quote the text.
    if not 0.1 <= timeout <= 86400:
        raise InvalidArgument(f"the timeout of {protocol}://{path} must be 0.1 to 86400 seconds")
    return Url(protocol, path, options, timeout)


def login_settings(url: Url, *sections: str) -> dict[str, Any]:
    """What those sections of fsspec's configuration say, and over that the URL's `host`, `port`,
    `username` and `path`."""
    import fsspec.config
    import fsspec.utils

    settings: dict[str, Any] = {}
    for section in sections:
        settings.update(fsspec.config.conf.get(section, {}))
    settings.update(fsspec.utils.infer_storage_options(str(url)))
    del settings["protocol"]
    return settings | {"host": settings.get("host", "").strip("[]")}


def _tail(path: str) -> str:
    """What follows an IPv6 address, if there is one."""
    return path.rpartition("]")[2]


def _options(query: str, protocol: str, known: tuple[str, ...]) -> dict[str, str]:
    options: dict[str, str] = {}
    for item in filter(None, query.split("&")):
        key, _, value = item.partition("=")
        key = key.lower().removesuffix("_url").removesuffix("_name")  # As s3fs spells them.
        if key not in known:
            raise InvalidArgument(
                f"a {protocol}:// device's URL takes no option but {', '.join(known)}. Credentials"
                " and other settings go in the environment or in a configuration file"
            )
        if not value or key in options:
            raise InvalidArgument(f"the option {key} of a device's URL needs exactly one value")
        options[key] = unquote(value)
    return options
