"""Settings and fixtures for all tests.

It isolates the tests, and the commands that they start, from the user's own configuration.
"""

import os
import signal
from pathlib import Path

import pytest

from support.s3_server import BUCKET, Seaweed, credentials, relayed

# These are set before any test module imports shardwell, which loads a tuning profile.
os.environ["SHARDWELL_PROFILE"] = "none"
for name in list(os.environ):
    if name.startswith("SHARDWELL_") and ("PASSWORD" in name or "KEY_COST" in name):
        del os.environ[name]

# No client of object storage finds real credentials, or asks a metadata service for some.
for variable in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
    del os.environ[variable]
os.environ.update(credentials(), FSSPEC_CONFIG_DIR=os.devnull)

# A background job ignores Ctrl-C, and nohup a hang-up. The tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Commands run in scratch folders, where a relative PYTHONPATH would lead nowhere.
if search_path := os.environ.get("PYTHONPATH"):
    folders = (str(Path(folder).resolve()) for folder in search_path.split(os.pathsep))
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)


@pytest.fixture(autouse=True)
def _own_config_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """Makes `tmp_path` the working folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    """A SeaweedFS S3 server, shared by all tests in this process."""
    with Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def relay(seaweed):
    """A proxy in front of `seaweed` that records requests and can change the answers."""
    with relayed(seaweed.port) as started:
        yield started


@pytest.fixture
def bucket():
    """A path in the server's bucket that no other test uses."""
    return f"{BUCKET}/{os.urandom(6).hex()}"
