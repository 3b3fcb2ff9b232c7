"""Asks botocore where a bucket is and who may use it, so that profiles, roles and SSO work as they
do in AWS's own tools. botocore makes no request to S3. It only fetches credentials."""

import errno
import functools
import json
import os
import re
import sys
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from shardwell._remote.url import Url

# A session of botocore is not thread-safe. A forked child has none of the threads that held this.
_locks: dict[int, threading.Lock] = {}


class Keys(NamedTuple):
    access_key: bytes
    secret_key: bytes
    token: bytes
    are_temporary: bool

    def __repr__(self) -> str:
        return "<Keys>"


class NoKeys(NamedTuple):
    number: int
    cause: bytes
    may_pass: bool


@dataclass(frozen=True)
class Settings:
    """What python/bindings/s3/module.cpp turns into `S3Options`."""

    credentials: Any
    anonymous: bool
    endpoint: str
    region: str
    bucket_is_in_host: bool
    ca_bundle: bytes
    client_certificate: bytes
    client_key: bytes
    proxy: bytes
    proxy_ca_bundle: bytes
    headers: dict[str, str]

    def __repr__(self) -> str:  # A proxy's URL and the headers may hold secrets.
        return f"<Settings for {self.endpoint}>"

    def fetch_keys(self) -> Keys | NoKeys:
        """Return the keys for one request, which botocore renews when that is due."""
        from botocore import exceptions
        from botocore.credentials import RefreshableCredentials

        if self.credentials is None:
            return NoKeys(errno.EACCES, b"Unable to locate credentials", may_pass=False)
        try:
            keys = self.credentials.get_frozen_credentials()
        except Exception as error:
            cause = (str(error) or type(error).__name__).encode(errors="backslashreplace")
            if isinstance(error, (exceptions.PartialCredentialsError, exceptions.SSLError)):
                return NoKeys(errno.EACCES, cause, may_pass=False)
            return NoKeys(errno.EHOSTUNREACH, cause, may_pass=True)
        access_key, secret_key, token = (os.fsencode(part or "") for part in keys[:3])
        are_temporary = isinstance(self.credentials, RefreshableCredentials)
        return Keys(access_key, secret_key, token, are_temporary)


def find_settings(url: Url) -> Settings:
    """Combine the URL's options, the section `s3` of fsspec's configuration and botocore's own, in
    that order of precedence. Raises ImportError without botocore, and OSError for a bad setting."""
    from botocore.exceptions import BotoCoreError

    section = _fsspec_section()
    environment = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    given = _Given(url.options, section)
    try:
        with _locks.setdefault(os.getpid(), threading.Lock()):
            client = _client(given, (environment, os.getpid()))
            return _settings(client, given, url.path.partition("/")[0])
    except (BotoCoreError, ValueError) as error:
        raise OSError(errno.EACCES, str(error)) from error


def _fsspec_section() -> dict[str, Any]:
    # Importing fsspec takes longer than several requests, so first see whether it could matter.
    if not (
        "fsspec" in sys.modules
        or any(name.startswith("FSSPEC_") for name in os.environ)
        or os.path.exists(os.path.expanduser("~/.config/fsspec"))
    ):
        return {}
    try:
        import fsspec.config
    except ImportError:
        return {}
    return dict(fsspec.config.conf.get("s3", {}))


class _Given:
    """What the user has set outside botocore's own files. The section has the arguments of s3fs's
    `S3FileSystem`. Devices with equal settings share a client, and so assume a role only once."""

    def __init__(self, options: dict[str, str], section: dict[str, Any]) -> None:
        self.profile = options.get("profile") or section.get("profile")
        self.anonymous = bool(section.get("anon"))
        self.config: dict[str, Any] = dict(section.get("config_kwargs") or {})
        self.upload: dict[str, Any] = dict(section.get("s3_additional_kwargs") or {})
        if section.get("requester_pays"):
            self.upload["RequestPayer"] = "requester"

        self.client: dict[str, Any] = dict(section.get("client_kwargs") or {})
        overrides = {
            "aws_access_key_id": section.get("key") or section.get("username"),
            "aws_secret_access_key": section.get("secret") or section.get("password"),
            "aws_session_token": section.get("token"),
            "endpoint_url": options.get("endpoint") or section.get("endpoint_url"),
            "region_name": options.get("region"),
            "use_ssl": section.get("use_ssl"),
        }
        self.client |= {key: value for key, value in overrides.items() if value is not None}
        if "profile" in options or self.anonymous:
            self.client = {key: it for key, it in self.client.items() if not key.startswith("aws_")}
        self._key = json.dumps(vars(self), sort_keys=True, default=repr)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Given) and self._key == other._key


class _Intercepted(Exception):
    """Carries a request out of botocore before it is signed or sent."""


class _Client(NamedTuple):
    s3: Any
    credentials: Any
    verify: object


@functools.lru_cache(maxsize=8)
def _client(given: _Given, _context: object) -> _Client:
    """Return a client that raises `_Intercepted` for each call. `_context` is only a cache key."""
    import botocore.session
    from botocore.config import Config

    def intercept(params: dict[str, Any], **_: object) -> None:
        raise _Intercepted(params)

    session = botocore.session.Session(profile=given.profile)
    keys = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    if given.client.get(keys[0]) and given.client.get(keys[1]):
        session.set_credentials(*map(given.client.get, keys))
    known = {key: value for key, value in given.config.items() if key in Config.OPTION_DEFAULTS}
    known["request_checksum_calculation"] = "when_required"
    if given.anonymous:
        known["signature_version"] = botocore.UNSIGNED
    s3 = session.create_client("s3", config=Config(**known), **given.client)
    s3.meta.events.register_last("before-call.s3", intercept)
    verify = given.client.get("verify") or session.get_config_variable("ca_bundle")
    return _Client(s3, None if given.anonymous else session.get_credentials(), verify)


def _request_of(operation: Any, **arguments: object) -> dict[str, Any]:
    """Return the request that botocore would send for a call."""
    try:
        operation(**arguments)
    except _Intercepted as intercepted:
        return dict(intercepted.args[0])
    raise AssertionError("the request was not intercepted")


def _settings(client: _Client, given: _Given, bucket: str) -> Settings:
    from botocore.httpsession import get_cert_path
    from botocore.utils import get_environ_proxies

    request = _request_of(client.s3.head_bucket, Bucket=bucket)
    address = request["url"].rstrip("/")
    is_in_host = not urlsplit(address).path.endswith("/" + bucket)
    if is_in_host:
        endpoint = address.replace(f"://{bucket}.", "://", 1)
    else:
        endpoint = address.removesuffix("/" + bucket)

    proxies = given.config.get("proxies")
    if proxies is None:
        proxies = get_environ_proxies(client.s3.meta.endpoint_url)
    # The bundle is always named, since a wheel's libcurl looks where its builder's system has one.
    ca_bundle = client.verify or os.environ.get("REQUESTS_CA_BUNDLE") or True
    certificate = given.config.get("client_cert") or ""
    certificate, key = (certificate, "") if isinstance(certificate, str) else certificate
    return Settings(
        credentials=client.credentials,
        anonymous=given.anonymous,
        endpoint=endpoint,
        region=request["context"].get("signing", {}).get("region") or client.s3.meta.region_name,
        bucket_is_in_host=is_in_host,
        ca_bundle=os.fsencode(get_cert_path(ca_bundle)),
        client_certificate=os.fsencode(certificate),
        client_key=os.fsencode(key),
        proxy=os.fsencode(_with_port(proxies.get(urlsplit(endpoint).scheme) or "")),
        proxy_ca_bundle=os.fsencode(
            (given.config.get("proxies_config") or {}).get("proxy_ca_bundle") or ""
        ),
        headers=_upload_headers(client.s3, bucket, given.upload),
    )


def _with_port(proxy: str) -> str:
    """Give an HTTP proxy's URL the port 80 if it has none, since libcurl would assume 1080."""
    found = re.fullmatch(r"(?:http://|//)?((?:[^/]*@)?(?:[\w.-]+|\[.*\]))(:\d+)?/?", proxy)
    return f"http://{found[1]}{found[2] or ':80'}" if found else proxy


def _upload_headers(s3: Any, bucket: str, arguments: dict[str, Any]) -> dict[str, str]:
    """Turn arguments of PutObject, such as StorageClass, into headers. Others are left out."""
    if not arguments:
        return {}
    members = s3.meta.service_model.operation_model("PutObject").input_shape.members
    known = {key: value for key, value in arguments.items() if key in members}
    plain = _request_of(s3.put_object, Bucket=bucket, Key="label")["headers"]
    headers = _request_of(s3.put_object, Bucket=bucket, Key="label", **known)["headers"]
    return {
        name: value
        for name, value in headers.items()
        if name not in plain and "checksum" not in name.lower()
    }
