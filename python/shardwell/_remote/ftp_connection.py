"""A connection by FTP (RFC 959 and 3659), with or without TLS."""

import contextlib
import errno
import ftplib
import functools
import io
import re
import ssl
from collections.abc import Callable, Iterator
from typing import Any

from shardwell._remote.connection import Connection, RenamingConnection, make_missing_folders
from shardwell._remote.request_runner import PermanentError
from shardwell._remote.url import Url, login_settings

_ERRNOS = {"452": errno.ENOSPC, "530": errno.EACCES, "552": errno.EDQUOT, "553": errno.EACCES}
_UNKNOWN_COMMAND = ("500", "502")
_UNAVAILABLE = "550"
_PIECE_BYTES = 1 << 16
# A line of `ls -l`: the type, the size, three fields of the date, and the name.
_LONG_LINE = re.compile(r"(\S)\S{9,}\s+(?:\S+\s+){2,3}(\d+)\s+(?:\S+\s+){3}(.+)")


def connector(url: Url) -> Callable[[], Connection]:
    """Return a function that opens a connection to `url`."""
    settings = {"timeout": max(30, 2 * url.timeout_seconds)} | login_settings(url, "ftp")
    return functools.partial(_FtpConnection, settings)


class _ImplicitTls(ftplib.FTP_TLS):
    """An FTP client for implicit TLS, which starts TLS before it reads the server's greeting."""

    def getresp(self) -> str:
        if self.sock is not None and not isinstance(self.sock, ssl.SSLSocket):
            self.sock = self.context.wrap_socket(self.sock, server_hostname=self.host)
            self.file = self.sock.makefile("r", encoding=self.encoding)
        return super().getresp()


@contextlib.contextmanager
def _translate_errors(may_be_absent: bool = True) -> Iterator[None]:
    """Turn ftplib's errors into those of a `Connection`.

    4xx replies are transient, except for a full disk, and 5xx replies are permanent. With
    `may_be_absent`, 550 is FileNotFoundError.
    """
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise PermanentError(
            errno.EKEYREJECTED,
            f"the server's certificate is not trusted ({error.verify_message}). If it is your own,"
            " name its file in SSL_CERT_FILE",
        ) from error
    except ftplib.Error as error:
        code, message = str(error)[:3], f"the server says {str(error).rstrip('.')}"
        if code == _UNAVAILABLE and may_be_absent:
            raise FileNotFoundError(errno.ENOENT, message) from error
        if code in _ERRNOS or isinstance(error, ftplib.error_perm):
            raise PermanentError(_ERRNOS.get(code, errno.EIO), message) from error
        raise ConnectionError(message) from error


class _FtpConnection(RenamingConnection):
    def __init__(self, settings: dict[str, Any]) -> None:
        """As in fsspec, the setting `tls` is True for explicit TLS, or a string for implicit
        TLS."""
        self.root = "/" + settings["path"].strip("/")
        options = {key: settings[key] for key in ("timeout", "encoding") if key in settings}
        self._ftp: ftplib.FTP
        if tls := settings.get("tls"):
            kind = _ImplicitTls if isinstance(tls, str) else ftplib.FTP_TLS
            self._ftp = kind(context=ssl.create_default_context(), **options)
        else:
            self._ftp = ftplib.FTP(**options)
        try:
            with _translate_errors(may_be_absent=False):
                self._ftp.connect(settings["host"], int(settings.get("port", 21)))
                self._ftp.login(
                    *(settings.get(key) or "" for key in ("username", "password", "acct"))
                )
                if isinstance(self._ftp, ftplib.FTP_TLS):
                    self._ftp.prot_p()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._ftp.close()

    @_translate_errors()
    def list(self, path: str) -> dict[str, int | None]:
        self._ftp.cwd(path)  # Some servers list an absent folder as an empty one.
        with _translate_errors(may_be_absent=False):
            try:
                entries = {
                    name: int(facts["size"]) if kind == "file" else None
                    for name, facts in self._ftp.mlsd()
                    if (kind := facts["type"].lower()) not in ("cdir", "pdir")
                }
            except ftplib.error_perm as error:
                if not str(error).startswith(_UNKNOWN_COMMAND):
                    raise
                entries = self._long_list()
        return {name: size for name, size in entries.items() if name not in (".", "..")}

    def _long_list(self) -> dict[str, int | None]:
        """List the current folder with LIST, for a server without MLSD, such as vsftpd."""
        text = io.StringIO()
        self._ftp.retrlines("LIST -a", functools.partial(print, file=text))
        entries: dict[str, int | None] = {}
        for line in text.getvalue().splitlines():
            if found := _LONG_LINE.fullmatch(line):
                kind, size, name = found.groups()
                name = name.partition(" -> ")[0] if kind == "l" else name
                entries[name] = int(size) if kind == "-" else None
            elif line and not line.startswith("total "):
                raise PermanentError(
                    errno.EPROTO, f"the server's listing is not understood: {line!r}"
                )
        return entries

    @_translate_errors()
    def read(self, path: str, offset: int, size: int) -> bytes:
        data = bytearray()
        self._ftp.voidcmd("TYPE I")
        with self._ftp.transfercmd(f"RETR {path}", offset or None) as stream:
            while len(data) < size and (part := stream.recv(min(size - len(data), _PIECE_BYTES))):
                data += part
            if len(data) < size and isinstance(stream, ssl.SSLSocket):
                stream.unwrap()
        try:
            self._ftp.voidresp()
        except (ftplib.error_temp, ftplib.error_perm):
            # After a full read, the error only reports that the stream was closed early.
            if len(data) < size:
                raise
        return bytes(data)

    @_translate_errors()
    def size(self, path: str) -> int:
        self._ftp.voidcmd("TYPE I")
        return int(self._ftp.voidcmd(f"SIZE {path}")[3:])

    @_translate_errors(may_be_absent=False)
    def upload(self, path: str, data: bytes) -> None:
        try:
            self._ftp.storbinary(f"STOR {path}", io.BytesIO(data), _PIECE_BYTES)
        except (BrokenPipeError, ConnectionResetError):
            self._ftp.voidresp()  # If the server closed because it is full, this raises that.
            raise

    @_translate_errors()
    def rename(self, old: str, new: str) -> None:
        self._ftp.rename(old, new)

    @_translate_errors()
    def remove(self, path: str) -> None:
        self._ftp.delete(path)

    def has_folder(self, path: str) -> bool:
        with contextlib.suppress(FileNotFoundError), _translate_errors():
            self._ftp.cwd(path)
            return True
        return False

    def make_folders(self, path: str) -> None:
        make_missing_folders(self, path, self._make_folder)

    def _make_folder(self, path: str) -> None:
        try:
            with _translate_errors(may_be_absent=False):
                self._ftp.mkd(path)
        except PermanentError:
            if not self.has_folder(path):
                raise
            return
        # Make the folder private, like those of a local device, if the server supports chmod.
        with contextlib.suppress(ftplib.error_perm):
            self._ftp.sendcmd(f"SITE CHMOD 700 {path}")
