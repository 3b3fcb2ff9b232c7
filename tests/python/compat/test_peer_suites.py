"""zfec's and pyeclib's own tests pass on `shardwell.compat`, but for those in peer_suites.py."""

import hashlib
import subprocess
import sys
import tarfile
from pathlib import Path

import peer_suites
import pytest

pytestmark = pytest.mark.full

DOWNLOADS = Path(__file__).parents[3] / "build/peer-sources"


def python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def unpack_source(peer, suite, folder):
    """Unpacks the peer's source package in `folder`. It is downloaded once for each checkout."""
    name = f"{peer}-{suite.version}"
    package = DOWNLOADS / f"{name}.tar.gz"
    if not package.exists() or hashlib.sha256(package.read_bytes()).hexdigest() != suite.sha256:
        # pip runs the package's setup.py, but only after it has checked this hash.
        pinned = folder / "pinned.txt"
        pinned.write_text(f"{peer}=={suite.version} --hash=sha256:{suite.sha256}\n")
        options = ["--no-deps", "--no-binary", peer, "--dest", DOWNLOADS, "-r", pinned]
        python("-m", "pip", "download", *options, cwd=folder)
    with tarfile.open(package) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder / name


@pytest.mark.parametrize("peer", peer_suites.SUITES)
def test_the_peers_own_tests_pass(peer, tmp_path):
    suite = peer_suites.SUITES[peer]
    source = unpack_source(peer, suite, tmp_path)
    output = python(peer_suites.__file__, peer, source, cwd=tmp_path)
    assert int(output.split()[-1]) == suite.passes, output
