"""SFTP servers on loopback: OpenSSH's, and one on asyncssh into which faults can be injected.

Each has its own host keys. The client gets a home folder whose known_hosts lists the server.
"""

import asyncio
import contextlib
import getpass
import os
import socketserver
import subprocess
import threading
from pathlib import Path

import fsspec.config

from support.servers import serving

_NOT_THE_USERS_KEYS = {"allow_agent": False, "look_for_keys": False}


def make_key(path, kind="ed25519"):
    """Generates a key pair at `path`, and returns the public key as known_hosts spells it."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


def _trust(scratch, monkeypatch, port, key):
    known_hosts = scratch / "home/.ssh/known_hosts"
    known_hosts.parent.mkdir(parents=True, exist_ok=True)
    with known_hosts.open("a") as file:
        print(f"[127.0.0.1]:{port} {key}", file=file)
    monkeypatch.setenv("HOME", str(scratch / "home"))
    return known_hosts


class _OpenSsh(socketserver.TCPServer):
    """Starts sshd for each connection, as inetd does.

    `url` names the test's folder, `keys` maps key types to host keys, and the file `log` records
    the requests to sftp-server.
    """

    request_queue_size = 32

    def __init__(self, scratch, denied):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.url = f"sftp://127.0.0.1:{self.port}{scratch}"
        self.folder = scratch / f"sshd-{self.port}"
        self.folder.mkdir()
        self.log = self.folder / "requests"
        self.keys = {kind: make_key(self.folder / kind, kind) for kind in ("ed25519", "ecdsa")}
        make_key(self.folder / "user")
        options = f"-e -l VERBOSE {f'-P {denied}' if denied else ''}"
        settings = [
            *(f"HostKey {self.folder / kind}" for kind in self.keys),
            f"AuthorizedKeysFile {self.folder}/user.pub",
            "AuthenticationMethods publickey",
            "DisableForwarding yes",
            "PermitUserRC no",
            "StrictModes no",
            "Subsystem sftp internal-sftp",
            f"ForceCommand exec /usr/lib/openssh/sftp-server {options} 2>>{self.log}",
        ]
        (self.folder / "config").write_text("\n".join(settings) + "\n")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # Its service would make this empty folder.
        self.processes = []

    def process_request(self, request, client_address):
        command = ["/usr/sbin/sshd", "-i", "-f", self.folder / "config", "-E", self.folder / "log"]
        with request:
            self.processes.append(subprocess.Popen(command, stdin=request, stdout=request))


@contextlib.contextmanager
def openssh(scratch, monkeypatch, denied=None):
    """Yields an OpenSSH server that refuses the requests in `denied`, such as "hardlink"."""
    with _OpenSsh(scratch, denied) as server:
        server.known_hosts = _trust(scratch, monkeypatch, server.port, server.keys["ed25519"])
        login = {"username": getpass.getuser(), "key_filename": str(server.folder / "user")}
        monkeypatch.setitem(fsspec.config.conf, "sftp", login | _NOT_THE_USERS_KEYS)
        try:
            with serving(server):
                yield server
        finally:
            for process in server.processes:
                process.terminate()
                process.wait()


@contextlib.contextmanager
def faulty_sftp(scratch, monkeypatch, **methods):
    """Serves the test's folder with `methods` of `asyncssh.SFTPServer` replaced. Yields its URL."""
    import asyncssh

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == "made up"

    files = type("Files", (asyncssh.SFTPServer,), methods)
    key = asyncssh.generate_private_key("ssh-ed25519")

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            config=None,
            server_factory=Server,
            server_host_keys=[key],
            sftp_factory=lambda channel: files(channel, chroot=os.fsencode(scratch)),
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    _trust(scratch, monkeypatch, server.get_port(), key.export_public_key().decode())
    login = {"username": "tester", "password": "made up"}
    monkeypatch.setitem(fsspec.config.conf, "sftp", login | _NOT_THE_USERS_KEYS)
    # The loop is never stopped, because devices may keep their connections after the test.
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"sftp://127.0.0.1:{server.get_port()}"
    finally:
        loop.call_soon_threadsafe(server.close)
