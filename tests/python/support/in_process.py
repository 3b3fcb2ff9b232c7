"""Runs a command in this process, which takes a hundredth of the time of starting one."""

import json
import shlex

from click.testing import CliRunner

from shardwell.cli import _shardwell


def answer(line, *, status=0, stdin=None):
    """What `shardwell LINE --json` prints. Its errors are raised."""
    words = [*shlex.split(line), "--json"]
    done = CliRunner().invoke(
        _shardwell, words, input=stdin, catch_exceptions=False, standalone_mode=False
    )
    assert (done.return_value or 0) == status, done.stderr
    return json.loads(done.stdout)
