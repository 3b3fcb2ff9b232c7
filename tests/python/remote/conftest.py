import contextlib

import pytest

from support.sftp_server import faulty_sftp
from support.store_fixtures import *  # noqa: F403


@pytest.fixture
def faulty(scratch, monkeypatch):
    """A function that gives the URL of the folder `d`, on an SFTP server with these methods."""
    with contextlib.ExitStack() as servers:

        def start(**methods):
            url = servers.enter_context(faulty_sftp(scratch, monkeypatch, **methods))
            return f"{url}/d?timeout=1"

        yield start
