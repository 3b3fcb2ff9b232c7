"""Runs a command inside the test's process, which is much faster than starting a new one."""

import json
import shlex

from click.testing import CliRunner

from shardwell.cli import _shardwell


def invoke_json(line, *, status=0, stdin=None):
    """Runs `shardwell LINE --json`, asserts its exit status, and returns the parsed output.

    An error in the command is raised as its exception instead of being printed.
    """
    words = [*shlex.split(line), "--json"]
    done = CliRunner().invoke(
        _shardwell, words, input=stdin, catch_exceptions=False, standalone_mode=False
    )
    assert (done.return_value or 0) == status, done.stderr
    return json.loads(done.stdout)
