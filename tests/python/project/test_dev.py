"""./dev explains itself when it cannot go on."""

import shutil

import pytest
from programs import ROOT, attempt


@pytest.fixture
def bare_machine(tmp_path):
    """A PATH with a shell's basics, no development tool, and an apt-get and a sudo that refuse."""
    for name in ("bash", "cat", "dirname", "env", "nproc", "realpath"):
        (tmp_path / name).symlink_to(shutil.which(name))
    for name in ("apt-get", "sudo"):
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    return {"PATH": tmp_path, "CXX": ""}


DEMO_PACKAGES = (
    "g++ cmake ninja-build libzstd-dev libxxhash-dev libssl-dev python3-venv python3-dev"
)


@pytest.mark.parametrize(
    ("command", "packages"),
    [
        ("demo", DEMO_PACKAGES),
        (
            "test",
            f"{DEMO_PACKAGES} libcurl4-openssl-dev libexpat1-dev libarchive13 ccache libgmock-dev",
        ),
        ("wheel", f"{DEMO_PACKAGES} libcurl4-openssl-dev libexpat1-dev ccache"),
    ],
)
def test_prints_the_line_that_installs_what_is_missing(command, packages, bare_machine):
    result = attempt(ROOT / "dev", command, env=bare_machine)
    assert result.returncode == 1
    assert result.stdout.endswith(f"sudo apt-get update && sudo apt-get install -y {packages}\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tset"], "there is no command 'tset'"),
        (["test", "--ful"], "test takes only --full"),
        (["docs", "rust"], "docs takes cpp or python"),
        (["demo", "no such folder"], "no such folder is not a folder"),
        (["lint", "absent.cpp"], "absent.cpp does not exist"),
        (["bench", "absent"], "compile_time"),
        (["wheel", "3.9"], "shardwell needs Python 3.10 or later, not 3.9"),
        (["wheel", "pyhton"], "pyhton is neither Python 3.10 or later, nor a version"),
        (["wheel", "--fast"], "wheel has no option --fast"),
        (["wheel", "--output"], "--output needs a folder"),
        (["wheel", "--output", "sudo"], "sudo is not a folder"),
    ],
)
def test_wrong_usage_is_refused_before_any_set_up(arguments, message, bare_machine, tmp_path):
    result = attempt(ROOT / "dev", *arguments, env=bare_machine, cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stdout
