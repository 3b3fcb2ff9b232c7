"""Prints the entries, changes and file contents of snapshots and volumes."""

import stat
import time
from collections.abc import Iterable

import click

from shardwell import Change, Entry
from shardwell.cli._output import print_result, print_results, printable

_TYPE_LETTERS = {
    "file": "-",
    "folder": "d",
    "symlink": "l",
    "fifo": "p",
    "socket": "s",
    "char-device": "c",
    "block-device": "b",
}
_CHANGE_SIGNS = {"added": "+", "removed": "-", "content": "M", "metadata": "U"}

long_option = click.option("--long", "-l", is_flag=True, help="Show mode, owner, size and time.")
recursive_option = click.option(
    "--recursive/--no-recursive", default=True, help="Go into folders.  [default: recursive]"
)


def _entry_name(entry: Entry) -> str:
    return printable(entry.path) + ("/" if entry.type == "folder" else "")


def long_entry(entry: Entry) -> str:
    """Format an entry in the manner of `ls -l`."""
    try:
        modified = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.mtime_ns // 10**9))
    except (OverflowError, OSError, ValueError):
        modified = f"@{entry.mtime_ns // 10**9}"
    mode = _TYPE_LETTERS[entry.type] + stat.filemode(entry.mode)[1:]
    target = f" -> {printable(entry.link_target)}" if entry.type == "symlink" else ""
    owner = f"{entry.uid:>5} {entry.gid:>5}"
    return f"{mode} {owner} {entry.size_bytes:>12} {modified} {_entry_name(entry)}{target}"


def change_line(change: Change) -> str:
    return f"{_CHANGE_SIGNS[change.kind]} {_entry_name(change.entry)}"


def print_entries(entries: Iterable[Entry], long: bool) -> None:
    print_results(entries, long_entry if long else _entry_name)


def print_changes(changes: Iterable[Change], metadata: bool) -> None:
    """Print a diff. Changes of metadata alone are left out unless `metadata` is set."""
    shown = (change for change in changes if metadata or change.kind != "metadata")
    print_results(shown, change_line)


def print_content_as_json(content: bytes) -> None:
    """Print the content of a file as the result of a command that was given `--json`."""
    print_result({"size_bytes": len(content), "base64": content}, "")
