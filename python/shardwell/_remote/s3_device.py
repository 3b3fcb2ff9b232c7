"""A device in an S3 bucket.

It calls the S3 API through s3fs and avoids most of s3fs's file system interface, which hides what a
device needs: the kind of a 404, a failed precondition, and the pages of a listing.
"""

import base64
import contextlib
import errno
import functools
import hashlib
import os
import threading
from collections.abc import Iterator
from typing import Any

from shardwell._errors import NotFound
from shardwell._remote.remote_device import RemoteDevice, cannot_create, missing_package
from shardwell._remote.retry import PermanentError, TransientError
from shardwell._remote.url import Url

_PARALLEL_REQUESTS = 32
_PAGE_BYTES = 400_000
_TRANSIENT_CODES = (
    "BadDigest",
    "ConditionalRequestConflict",
    "IncompleteBody",
    "OperationAborted",
    "RequestTimeout",
    "SlowDown",
    "XAmzContentSHA256Mismatch",
)
_FULL_CODES = ("QuotaExceeded", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded")
_NO_REGIONS = (None, "us-east-1", "aws-global", "auto")
_loading = threading.Lock()


class S3Error(PermanentError):
    """An error response from S3, with its HTTP status and S3's error code."""

    def __init__(self, status: int, code: str, message: str) -> None:
        is_full = status == 507 or code in _FULL_CODES
        number = errno.ENOSPC if is_full else errno.EACCES if status in (401, 403) else errno.EIO
        super().__init__(number, message)
        self.status = status
        self.code = code


@functools.lru_cache(maxsize=8)
def _client(options: frozenset[tuple[str, str]], timeout: float, environment: object) -> Any:
    """Return a cached s3fs client, since making one is slow. `environment` is only a cache key."""
    import fsspec.config
    import s3fs

    given = dict(options)
    configured = fsspec.config.conf.get("s3", {})
    settings: dict[str, Any] = {
        "client_kwargs": dict(configured.get("client_kwargs", {})),
        "config_kwargs": {
            "max_pool_connections": 4 * _PARALLEL_REQUESTS,
            "connect_timeout": 2 * timeout,
            "read_timeout": 2 * timeout,
            # Many S3-compatible servers support no checksum other than Content-MD5.
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
            **configured.get("config_kwargs", {}),
            "retries": {"total_max_attempts": 1},
        },
    }
    if "endpoint" in given:
        settings["endpoint_url"] = given["endpoint"]
        settings["client_kwargs"].pop("endpoint_url", None)
    if "region" in given:
        settings["client_kwargs"]["region_name"] = given["region"]
    if "profile" in given:
        settings.update(profile=given["profile"], key=None, secret=None, token=None)
    client = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False, **settings)
    client.retries = 1
    client.connect()
    return client


@contextlib.contextmanager
def _translate_errors() -> Iterator[None]:
    """Turn s3fs's errors into NotFound, TransientError or S3Error.

    Only the codes NoSuchKey and NoSuchBucket mean absence, because a bare 404 may come from a
    proxy.
    """
    from botocore import exceptions

    try:
        yield
    except (
        exceptions.NoCredentialsError,
        exceptions.PartialCredentialsError,
        exceptions.ParamValidationError,
        exceptions.SSLError,
    ) as error:
        raise OSError(errno.EACCES, str(error)) from error
    except Exception as error:
        answer = error.__cause__
        if not isinstance(answer, exceptions.ClientError):
            raise TransientError(errno.EHOSTUNREACH, str(error) or type(error).__name__) from error
        status = answer.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        details = answer.response.get("Error", {})
        code = details.get("Code") or str(status)
        message = f"the server says {code} ({str(details.get('Message') or status).rstrip('.')})"
        if code in ("NoSuchKey", "NoSuchBucket"):
            raise NotFound(message) from error
        is_transient = code in _TRANSIENT_CODES or status in (408, 429) or status >= 500
        if is_transient and status not in (501, 507) and code not in _FULL_CODES:
            raise TransientError(errno.EIO, message) from error
        raise S3Error(status, code, message) from error


class S3Device(RemoteDevice):
    """A device whose objects are the keys under one prefix of a bucket."""

    def __init__(self, url: Url) -> None:
        super().__init__(url, _PARALLEL_REQUESTS)
        self._bucket, _, folder = url.path.partition("/")
        self._prefix = folder and folder + "/"
        self._s3: Any = None

    def prepare(self) -> None:
        try:
            self._entries("")
        except NotFound:
            self._run(self._make_bucket)

    def disk(self) -> str:
        server = self._url.options.get("endpoint") or self._url.options.get("profile")
        return f"s3://{self._bucket}" + (f" at {server}" if server else "")

    def keeps_removed(self) -> bool:
        """Whether versioning is on or suspended. A bucket keeps old versions in both states."""
        try:
            return "Status" in self._run(lambda: self._call("get_bucket_versioning"))
        except S3Error:  # GetBucketVersioning needs its own permission, and HeadObject does not.
            return "VersionId" in self._run(lambda: self._head("label"))

    def _load(self) -> None:
        if self._s3 is not None:
            return
        environment = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
        options = frozenset(self._url.options.items())
        try:
            with _loading:
                self._s3 = _client(options, self._url.timeout_seconds, (environment, os.getpid()))
        except ImportError as error:
            raise missing_package(self._url, error, "Run: pip install 'shardwell[s3]'") from error

    def _call(self, operation: str, **arguments: object) -> Any:
        with _translate_errors():
            return self._s3.call_s3(operation, Bucket=self._bucket, **arguments)

    def _make_bucket(self) -> None:
        region = self._s3.s3.meta.region_name
        where = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        try:
            self._call("create_bucket", **({} if region in _NO_REGIONS else where))
        except S3Error as error:
            if error.code != "BucketAlreadyOwnedByYou":
                raise

    def _read(self, name: str, offset: int, size: int) -> bytes:
        path = f"{self._bucket}/{self._prefix}{name}"
        try:
            with _translate_errors():
                data: bytes = self._s3.cat_file(path, start=offset, end=offset + size)
        except S3Error as error:
            if error.status == 416:
                return b""
            raise
        return data

    def _write(self, name: str, data: bytes, **condition: object) -> None:
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        self._call("put_object", Key=self._prefix + name, Body=data, ContentMD5=digest, **condition)

    def _create(self, name: str, data: bytes) -> bool:
        """Put with If-None-Match. The HTTP client may resend a request that succeeded, so the
        object carries a random token by which this call recognises it as its own."""
        creator = os.urandom(16).hex()
        try:
            self._run(
                lambda: self._write(name, data, IfNoneMatch="*", Metadata={"creator": creator}),
                len(data),
            )
        except S3Error as error:
            if error.status == 501:
                raise cannot_create(str(error.strerror)) from error
            if error.status != 412:
                raise
            try:
                found = self._run(lambda: self._head(name)).get("Metadata", {})
            except NotFound:  # Another writer created the object and has removed it again.
                return False
            return creator in found.values()
        return True

    def _size(self, name: str) -> int:
        return int(self._head(name)["ContentLength"])

    def _head(self, name: str) -> Any:
        try:
            return self._call("head_object", Key=self._prefix + name)
        except S3Error as error:
            self._read(name, 0, 1)  # A HEAD response has no error code, so let a GET raise it.
            raise TransientError(errno.EIO, error.strerror) from error

    def _delete(self, name: str) -> None:
        self._call("delete_object", Key=self._prefix + name)

    def _entries(self, folder: str) -> dict[str, int | None]:
        prefix = self._prefix + (folder and folder + "/")
        entries: dict[str, int | None] = {}
        after: dict[str, str] = {}
        while True:
            page = self._run(functools.partial(self._page, prefix, after), _PAGE_BYTES)
            for item in page.get("CommonPrefixes", ()):
                entries[item["Prefix"].removeprefix(prefix).rstrip("/")] = None
            for item in page.get("Contents", ()):
                entries[item["Key"].removeprefix(prefix)] = item["Size"]
            if not page["IsTruncated"]:
                entries.pop("", None)  # Some tools mark a folder with an empty object.
                return entries
            token = page.get("NextContinuationToken")
            if not token or token in after.values():
                raise OSError(errno.EPROTO, "the server cut a list short")
            after = {"ContinuationToken": token}

    def _page(self, prefix: str, after: dict[str, str]) -> Any:
        page = self._call("list_objects_v2", Prefix=prefix, Delimiter="/", **after)
        if "IsTruncated" not in page:  # A proxy's login page would parse as an empty list.
            raise TransientError(errno.EPROTO, "the answer is not a list of objects")
        return page
