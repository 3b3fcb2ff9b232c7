"""Tests the help text and shell completion."""

import os
import subprocess
import sys

import click

from shardwell.cli import _TASKS, _shardwell


def shardwell(*arguments, **variables):
    command = [sys.executable, "-m", "shardwell", *arguments]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def test_help_groups_the_commands_by_task():
    sections = {part.split("\n")[0]: part for part in shardwell("--help").split("\n\n")}
    assert "\n  scrub " in sections["Keeping a store alive:"]
    assert "\n  restore " in sections["Backing up and restoring:"]


def test_the_shell_can_complete_a_command():
    words = {"COMP_WORDS": "shardwell device rep", "COMP_CWORD": "2"}
    assert shardwell(_SHARDWELL_COMPLETE="bash_complete", **words).split() == ["plain,replace"]


def test_the_shell_is_asked_to_complete_paths():
    for line in ("backup sto", "device replace store old ne", "status store --password-file pa"):
        words = {"COMP_WORDS": f"shardwell {line}", "COMP_CWORD": str(len(line.split()))}
        answer = shardwell(_SHARDWELL_COMPLETE="bash_complete", **words)
        assert answer.split() == [f"file,{line.split()[-1]}"]


def test_a_mistyped_command_gets_a_suggestion():
    done = subprocess.run([sys.executable, "-m", "shardwell", "bakup"], capture_output=True)
    assert done.returncode == 2 and b"Did you mean 'backup'?" in done.stderr


def test_every_command_shows_an_example_of_itself():
    def commands(name, command):
        if not isinstance(command, click.Group):
            yield name, command
        for child in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from commands(
                f"{name} {child}", command.get_command(click.Context(command), child)
            )

    assert [name for name, it in commands("shardwell", _shardwell) if name not in it.help] == []


def test_the_list_of_commands_says_what_each_says_of_itself():
    listed = {name: summary for task in _TASKS.values() for name, summary in task.items()}
    own = {
        name: _shardwell.get_command(click.Context(_shardwell), name).get_short_help_str(200)
        for name in listed
    }
    assert listed == own


def test_help_does_not_wait_for_the_store_to_be_imported():
    command = [sys.executable, "-v", "-m", "shardwell", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "import 'shardwell._errors'" in imports
    assert "import 'shardwell._store.store" not in imports
    assert "shardwell._core" not in imports
