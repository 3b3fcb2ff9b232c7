"""An FTP server on loopback, with the commands of RFC 959, 3659 and 4217 that a device needs."""

import contextlib
import os
import socket
import socketserver
import stat
from pathlib import Path

from support.servers import serving


class _Server(socketserver.ThreadingTCPServer):
    """Serves `folder`, and lists the commands that it receives in `commands`.

    `replies` maps a command to a fixed reply. Setting `tls` to an SSLContext enables TLS, which
    starts at connection if `is_implicit` is set.
    """

    daemon_threads = True
    request_queue_size = 32

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Session)
        self.folder = Path(folder)
        self.url = f"ftp://127.0.0.1:{self.server_address[1]}"
        self.replies = {}
        self.commands = []
        self.tls = None
        self.is_implicit = False
        self.most_bytes = None  # If set, uploads are silently cut to this size.


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    offset = 0
    is_protected = False

    def handle(self):
        with contextlib.suppress(OSError):
            if self.server.is_implicit:
                self.start_tls()
            self.reply("220 Ready")
            while line := self.rfile.readline():
                command, _, argument = line.decode().rstrip("\r\n").partition(" ")
                self.server.commands.append(command)
                try:
                    reply = self.server.replies.get(command) or self.obey(command, argument)
                except ConnectionError:
                    reply = "426 Transfer aborted"
                except OSError as error:
                    reply = f"550 {error.strerror}"
                self.reply(reply)
                if command == "AUTH":
                    self.start_tls()

    def reply(self, line):
        self.connection.sendall(f"{line}\r\n".encode())

    def start_tls(self):
        self.connection = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.rfile = self.connection.makefile("rb")

    @contextlib.contextmanager
    def transfer(self):
        self.reply("150 Here it comes")
        with self.listener:
            stream, _ = self.listener.accept()
        if self.is_protected:
            stream = self.server.tls.wrap_socket(stream, server_side=True)
        with stream:
            yield stream
            if self.is_protected:
                stream.unwrap()

    def send(self, data):
        with self.transfer() as stream:
            stream.sendall(data)
        return "226 Sent"

    def obey(self, command, argument):
        path = self.server.folder / argument.lstrip("/")
        match command:
            case "USER":
                return "331 Give the password"
            case "PROT":
                self.is_protected = argument == "P"
            case "PASV":
                self.listener = socket.create_server(("127.0.0.1", 0))
                high, low = divmod(self.listener.getsockname()[1], 256)
                return f"227 Passive (127,0,0,1,{high},{low})"
            case "CWD":
                os.listdir(path)
                self.here = path
            case "MLSD":
                return self.send(_listing(path if argument else self.here, is_long=False))
            case "LIST":
                return self.send(_listing(self.here if argument == "-a" else path, is_long=True))
            case "REST":
                self.offset = int(argument)
                return "350 Go on"
            case "RETR":
                offset, self.offset = self.offset, 0
                return self.send(path.read_bytes()[offset:])
            case "STOR":
                with path.open("wb") as file, self.transfer() as stream:
                    file.write(b"".join(iter(lambda: stream.recv(65536), b"")))
                    file.truncate(min(file.tell(), self.server.most_bytes or file.tell()))
            case "SIZE":
                return f"213 {path.stat().st_size}"
            case "RNFR":
                self.old = path
                return "350 Go on"
            case "RNTO":
                self.old.rename(path)
            case "DELE":
                path.unlink()
            case "MKD":
                path.mkdir()
            case "SITE":
                _, mode, name = argument.split(" ", 2)
                os.chmod(self.server.folder / name.lstrip("/"), int(mode, 8))
            case other if other not in ("PASS", "TYPE", "AUTH", "PBSZ"):
                return "500 Unknown command"
        return "200 Done"


def _listing(folder, is_long):
    lines = ["total 0"] if is_long else []
    for name in (".", *os.listdir(folder)):
        with contextlib.suppress(FileNotFoundError):
            found = (folder / name).stat()
            kind = "cdir" if name == "." else "dir" if stat.S_ISDIR(found.st_mode) else "file"
            lines.append(
                f"{stat.filemode(found.st_mode)}  1 ftp  ftp {found.st_size:8} Jan 01 12:00 {name}"
                if is_long
                else f"type={kind};size={found.st_size}; {name}"
            )
    return "".join(f"{line}\r\n" for line in lines).encode()


@contextlib.contextmanager
def ftp_server(folder):
    with _Server(folder) as server, serving(server):
        yield server
