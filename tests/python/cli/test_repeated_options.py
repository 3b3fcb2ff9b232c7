"""Tests that an option that is given twice is either used twice or refused."""

import click
import pytest

import shardwell as sw
from shardwell.cli import _shardwell
from support.in_process import invoke_json

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def options_of(command, words=""):
    """Each option of a command and of all those under it, with the words that lead to it."""
    yield from ((words, one) for one in command.params if isinstance(one, click.Option))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from options_of(command.get_command(context, name), f"{words} {name}")


def test_every_option_of_every_command_takes_all_its_values_or_refuses_a_second():
    refused = []
    for words, option in options_of(_shardwell):
        if option.secondary_opts:
            twice = f"{option.opts[0]} {option.secondary_opts[0]}"
        elif option.is_flag or option.multiple:
            continue
        else:
            twice = f"{option.opts[0]} 1 {option.opts[-1]} 2"
        name = max(option.opts, key=len)
        with pytest.raises(click.UsageError, match=f"{name} .*is given more than once"):
            invoke_json(f"{words} {twice}")
        refused.append(f"{words} {name}".strip())
    assert {"encode --out", "vault init --parity", "ls --recursive"} <= set(refused)


def test_a_repeat_is_refused_in_any_spelling_before_anything_is_done(tmp_path):
    with pytest.raises(click.UsageError, match="--out is given more than once"):
        invoke_json("encode --out=a - --out b", stdin="data")
    assert not list(tmp_path.iterdir())


def test_what_loses_nothing_may_be_repeated():
    made = invoke_json("encode - --json --name --out --out s --overwrite --overwrite", stdin="data")
    assert made["shards"][0] == "s/--out.0.shard"


def test_a_key_is_given_once_in_a_spec_and_in_a_devices_properties():
    with pytest.raises(sw.InvalidArgument, match="w= is given twice"):
        sw.Code("rs:4+2,w=8, W=16")
    with pytest.raises(sw.InvalidArgument, match="site is given twice"):
        invoke_json("init store a,site=home,Site=office b")
