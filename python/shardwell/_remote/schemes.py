"""Chooses the kind of device for a URL. A new kind of remote device is registered here."""

from shardwell._errors import InvalidArgument
from shardwell._remote.device import Device, DirectoryDevice

__all__ = ["url_device"]


def url_device(url: str) -> Device:
    """The device that a store uses for a URL, such as s3://bucket/folder. No request is made."""
    # These are imported here so that a store on local folders starts without loading them.
    from shardwell._remote.files import FileDevice
    from shardwell._remote.s3 import S3Device
    from shardwell._remote.url import S3_PROTOCOLS, parse_url

    parsed = parse_url(url)
    if parsed.protocol in ("file", "local"):
        if not parsed.path.startswith("/"):
            raise InvalidArgument(f"{parsed} must have an absolute path, as in file:///mnt/a")
        return DirectoryDevice(parsed.path)
    return S3Device(parsed) if parsed.protocol in S3_PROTOCOLS else FileDevice(parsed)
