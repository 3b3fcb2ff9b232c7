"""Parses device URLs. A URL is saved in the store, so one that may hold a secret is refused."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from shardwell._errors import InvalidArgument
from shardwell._units import parse_seconds

S3_PROTOCOLS = ("s3", "s3a")
# Object stores other than S3. An upload is atomic there, and a rename is a copy and a delete.
OBJECT_PROTOCOLS = ("abfs", "abfss", "az", "gcs", "gs", "oci", "oss")
_S3_OPTIONS = ("endpoint", "profile", "region", "timeout")
_PASSWORD = re.compile(r"://[^/]*:(?!\d+/)[^@]*@")
_BUCKET = re.compile(r"[\w.-]+(/|$)", re.ASCII)
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?", re.A | re.I)


@dataclass(frozen=True)
class Url:
    """A parsed device URL. `str` gives it without its options."""

    protocol: str
    path: str
    """Everything between `://` and the query, without a trailing slash."""
    options: dict[str, str]
    timeout_seconds: float

    def __str__(self) -> str:
        return f"{self.protocol}://{self.path}"


def parse_url(text: str) -> Url:
    """Parse a device URL, or raise an InvalidArgument that quotes no possible secret."""
    address, _, query = text.partition("?")
    protocol, separator, path = address.partition("://")
    protocol = protocol.lower()
    if (
        not separator
        or not re.fullmatch(r"[a-z][a-z\d+._-]*", protocol)
        or "::" in _after_ipv6_address(path)
    ):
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
        timeout = 0  # That error quotes the value, which may be a secret.
    if not 0.1 <= timeout <= 86400:
        raise InvalidArgument(f"the timeout of {protocol}://{path} must be 0.1 to 86400 seconds")
    return Url(protocol, path, options, timeout)


def login_settings(url: Url, *sections: str) -> dict[str, Any]:
    """Return the settings in these sections of fsspec's configuration, overridden by the URL's
    `host`, `port`, `username` and `path`."""
    import fsspec.config
    import fsspec.utils

    settings: dict[str, Any] = {}
    for section in sections:
        settings.update(fsspec.config.conf.get(section, {}))
    settings.update(fsspec.utils.infer_storage_options(str(url)))
    del settings["protocol"]
    return settings | {"host": settings.get("host", "").strip("[]")}


def _after_ipv6_address(path: str) -> str:
    return path.rpartition("]")[2]


def _options(query: str, protocol: str, known: tuple[str, ...]) -> dict[str, str]:
    options: dict[str, str] = {}
    for item in filter(None, query.split("&")):
        key, _, value = item.partition("=")
        key = key.lower().removesuffix("_url").removesuffix("_name")  # Accept s3fs's spellings.
        if key not in known:
            raise InvalidArgument(
                f"a {protocol}:// device's URL takes no option but {', '.join(known)}. Credentials"
                " and other settings go in the environment or in a configuration file"
            )
        if not value or key in options:
            raise InvalidArgument(f"the option {key} of a device's URL needs exactly one value")
        options[key] = unquote(value)
    return options
