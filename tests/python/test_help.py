"""Finding one's way among the commands."""

import os
import subprocess
import sys

import click

from shardwell.cli import _shardwell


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


def test_every_command_shows_an_example_of_itself():
    def commands(name, command):
        if not isinstance(command, click.Group):
            yield name, command
        for child in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from commands(f"{name} {child}", command.get_command(None, child))

    assert [name for name, it in commands("shardwell", _shardwell) if name not in it.help] == []
