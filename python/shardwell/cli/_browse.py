"""The commands that look into snapshots: `snapshots`, `ls`, `cat`, `diff` and `find`."""

import stat
import sys
import time

import click

from shardwell import Change, Entry, Store
from shardwell.cli._output import human_bytes, printable, result, results
from shardwell.cli._results import local_time, plain, table
from shardwell.cli._stores import store_command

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

recursive_option = click.option(
    "--recursive/--no-recursive", default=True, help="Go into folders.  [default: recursive]"
)


def entry_name(entry: Entry) -> str:
    return printable(entry.path) + ("/" if entry.type == "folder" else "")


def long_entry(entry: Entry) -> str:
    try:
        modified = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.mtime_ns // 10**9))
    except (OverflowError, OSError, ValueError):
        modified = f"@{entry.mtime_ns // 10**9}"
    mode = _TYPE_LETTERS[entry.type] + stat.filemode(entry.mode)[1:]
    target = f" -> {printable(entry.link_target)}" if entry.type == "symlink" else ""
    owner = f"{entry.uid:>5} {entry.gid:>5}"
    return f"{mode} {owner} {entry.size_bytes:>12} {modified} {entry_name(entry)}{target}"


def change_line(change: Change) -> str:
    return f"{_CHANGE_SIGNS[change.kind]} {entry_name(change.entry)}"


@click.command()
@store_command
def snapshots(store: Store, as_json: bool) -> None:
    """List the snapshots, oldest first.

    \b
    Example:
      shardwell snapshots ~/store
    """
    found = store.snapshots()
    rows = [
        (
            snapshot.id[:8],
            local_time(snapshot.time),
            snapshot.name,
            snapshot.host,
            f"{snapshot.files:,}",
            human_bytes(snapshot.size_bytes),
            " ".join(snapshot.paths),
            " ".join(f"{key}={value}" if value else key for key, value in snapshot.tags.items()),
        )
        for snapshot in found
    ]
    heading = ("ID", "TIME", "NAME", "HOST", "FILES", "SIZE", "PATHS", "TAGS")
    result(
        as_json, plain(found), table([heading, *rows], right=(4, 5)) if rows else "No snapshots."
    )


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("path", default="")
@click.option("--long", "-l", is_flag=True, help="Show mode, owner, size and time.")
@recursive_option
def ls(store: Store, snapshot: str, path: str, long: bool, recursive: bool, as_json: bool) -> None:
    """List the files in a snapshot, or under PATH in it.

    \b
    Example:
      shardwell ls ~/store latest photos -l --no-recursive
    """
    results(
        as_json,
        store.ls(snapshot, path, recursive=recursive),
        plain,
        long_entry if long else entry_name,
    )


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("path", default="")
def cat(store: Store, snapshot: str, path: str, as_json: bool) -> None:
    """Print one file of a snapshot.

    A snapshot of a single file or a stream needs no PATH. With --json, the content is in base64.

    \b
    Example:
      shardwell cat ~/store db | psql shop
    """
    if as_json:
        content = store.cat(snapshot, path)
        result(as_json, {"size_bytes": len(content), "base64": plain(content)}, "")
    else:
        store.cat_to(sys.stdout.buffer, snapshot, path)
        sys.stdout.buffer.flush()


@click.command()
@store_command
@click.argument("before")
@click.argument("after")
@click.option(
    "--metadata",
    is_flag=True,
    help="Show also what changed only in time, mode, owner or attributes.",
)
def diff(store: Store, before: str, after: str, metadata: bool, as_json: bool) -> None:
    """Show what differs between two snapshots.

    + is added, - removed, M changed in content or type, and U changed only in metadata.

    \b
    Example:
      shardwell diff ~/store 4f2a latest
    """
    changes = (
        change for change in store.diff(before, after) if metadata or change.kind != "metadata"
    )
    results(as_json, changes, plain, change_line)


@click.command()
@store_command
@click.argument("pattern")
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
def find(store: Store, pattern: str, snapshots: tuple[str, ...], as_json: bool) -> None:
    """Search snapshots, by default all, for a gitignore-style pattern.

    \b
    Example:
      shardwell find ~/store 'taxes/**/*.pdf'
    """
    results(
        as_json,
        store.find(pattern, snapshots or None),
        plain,
        lambda match: f"{match.snapshot[:8]} {long_entry(match.entry)}",
    )
