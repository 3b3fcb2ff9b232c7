"""Chooses the kind of device for a URL. A new kind of remote device is registered here."""

from shardwell._errors import InvalidArgument
from shardwell._remote.device import Device, DirectoryDevice

__all__ = ["url_device"]

# The schemes that have a connection module of their own. Every other scheme goes through fsspec,
# whose clients for these hide failures: a failed close in SFTP, and a failed listing in FTP.
_CONNECTIONS = {"ftp": "ftp_connection", "sftp": "sftp_connection", "ssh": "sftp_connection"}


def url_device(url: str) -> Device:
    """Return the device that a store uses for a URL, such as s3://bucket/folder.

    No request is made. Raises InvalidArgument if the URL is malformed or contains credentials.
    """
    # These are imported here so that a store on local folders starts without loading them.
    from shardwell._remote.file_server_device import FileServerDevice
    from shardwell._remote.s3 import S3Device
    from shardwell._remote.url import S3_PROTOCOLS, parse_url

    parsed = parse_url(url)
    if parsed.protocol in ("file", "local"):
        if not parsed.path.startswith("/"):
            raise InvalidArgument(f"{parsed} must have an absolute path, as in file:///mnt/a")
        return DirectoryDevice(parsed.path)
    if parsed.protocol in S3_PROTOCOLS:
        return S3Device(url, parsed)
    module = "shardwell._remote." + _CONNECTIONS.get(parsed.protocol, "fsspec_connection")
    return FileServerDevice(parsed, module)
