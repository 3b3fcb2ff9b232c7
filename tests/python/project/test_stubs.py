"""The type stubs describe the extension as it was built."""

import sys
from pathlib import Path

from programs import run

ALLOWLIST = Path(__file__).with_name("stubtest_allowlist.txt")


def test_stubs_match_the_extension(tmp_path):
    options = ["--concise", "--allowlist", ALLOWLIST, "--ignore-unused-allowlist"]
    run(sys.executable, "-m", "mypy.stubtest", "shardwell._core", *options, cwd=tmp_path)
