"""Runs the commands that analyse and plan."""

import json
import subprocess
import sys


def run(*arguments, status=0, **options):
    command = [sys.executable, "-m", "shardwell", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json", **options).stdout, parse_constant=refuse)
