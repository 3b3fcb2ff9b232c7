"""An SFTP server on loopback."""

import asyncio
import contextlib
import os
import threading

# What fsspec's configuration needs to log in, without trying the user's own keys.
LOGIN = {"username": "tester", "password": "made up", "allow_agent": False, "look_for_keys": False}


@contextlib.contextmanager
def sftp_server(folder):
    """Offers `folder`, and gives its URL."""
    import asyncssh

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == LOGIN["password"]

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            config=None,
            server_factory=Server,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=os.fsencode(folder)),
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    # The loop goes on for the clients that devices keep.
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"sftp://127.0.0.1:{server.get_port()}"
    finally:
        loop.call_soon_threadsafe(server.close)
