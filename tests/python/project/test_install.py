"""pip builds the package from its sources. test_wheel.py installs it with no compiler."""

import functools
import shutil
import sys

import pytest
from installs import build_settings, check_main_job, check_out, unpacked_sdist
from programs import run

pytestmark = pytest.mark.full


def test_a_git_url_installs_into_a_clean_environment_and_does_the_main_job(tmp_path):
    checkout = check_out(tmp_path)
    options = {"env": build_settings(), "cwd": tmp_path}
    run(sys.executable, "-m", "venv", "venv", **options)
    run("venv/bin/pip", "install", "--no-cache-dir", f"git+{checkout.as_uri()}", **options)
    shutil.rmtree(checkout)
    check_main_job(functools.partial(run, "venv/bin/shardwell", **options), tmp_path)


def test_the_sdist_has_every_file_of_the_checkout(tmp_path):
    """So it builds what a git URL does. test_without_store.py installs from one."""
    checkout = check_out(tmp_path)
    sdist = unpacked_sdist(checkout)
    names = run("git", "ls-files", "-z", cwd=checkout).strip("\0").split("\0")
    assert [name for name in names if not (sdist / name).is_file()] == []
