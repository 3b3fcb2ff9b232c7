"""The URLs of devices, which the engine parses in device/detail/url.hpp."""

import os
from dataclasses import dataclass
from typing import Any

from shardwell._core import remote as native

S3_PROTOCOLS = ("s3", "s3a")
# Object stores other than S3. An upload is atomic there, and a rename is a copy and a delete.
OBJECT_PROTOCOLS = ("abfs", "abfss", "az", "gcs", "gs", "oci", "oss")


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
    return Url(*native.parse_url(os.fsencode(text)))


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
