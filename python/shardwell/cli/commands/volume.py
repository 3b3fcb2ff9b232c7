"""The `volume` command and its subcommands."""

import functools
import sys
import time
from typing import Any

import click

from shardwell import Change, InvalidArgument, LinkChange, Store, VersionInfo
from shardwell._mount.mounted_volume import MountedVolume
from shardwell._store.volume import OnConflict, Publish
from shardwell.cli._entries import (
    change_line,
    long_option,
    print_content_as_json,
    print_entries,
    recursive_option,
)
from shardwell.cli._formatting import counted, short_name, table
from shardwell.cli._inputs import claim_input
from shardwell.cli._options import option_with_default
from shardwell.cli._output import (
    Exit,
    human_bytes,
    print_result,
    print_results,
    printable,
    progress_bar,
    wants_json,
    warn,
)
from shardwell.cli._serving import deduplicated_warn
from shardwell.cli._store_command import store_command
from shardwell.cli._volume_command import (
    AT_HELP,
    VersionOrTime,
    When,
    at_option,
    at_or_now,
    existing,
    volume_command,
    writing_volume_command,
)
from shardwell.cli._volume_links import LINK_COMMANDS, link_change_line
from shardwell.cli.commands.mount import mount_options, mount_until_stopped

_READ_BYTES = 4 << 20


def _period(seconds: int) -> str:
    units = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
    return next(counted(seconds // size, unit) for unit, size in units if seconds % size == 0)


@click.group()
def volume() -> None:
    """Writable folders in a store, in which every change is a version.

    \b
    Example:
      shardwell volume create ~/store work && shardwell volume mount ~/store work ~/work
    """


for command in LINK_COMMANDS:
    volume.add_command(command)


@volume.command()
@volume_command
@click.option(
    "--window",
    metavar="DURATION",
    help="How long a replaced version is kept, such as 12h or 90d.  [default: 30d]",
)
def create(store: Store, name: str, window: str | None) -> None:
    """Make a volume, or lengthen the window of one that exists.

    \b
    Example:
      shardwell volume create ~/store work --window 90d
    """
    info = store.volume(name, window=window).info()
    text = f"Volume {printable(name)} keeps every version for {_period(info.window_seconds)}."
    print_result(info, text)


@volume.command("list")
@store_command
def list_(store: Store) -> Exit:
    """List the volumes.

    \b
    Example:
      shardwell volume list ~/store
    """
    found = store.volumes()
    rows = []
    for one in found:
        window = "(damaged)" if one.damage else _period(one.window_seconds)
        rows.append((one.name, window, f"{one.oldest} to {one.newest}"))
    text = table([("NAME", "WINDOW", "VERSIONS"), *rows]) if rows else "No volumes."
    print_result(found, text)
    damaged = [one for one in found if one.damage]
    for one in damaged:
        warn(f"volume {printable(one.name)} is damaged: {one.damage}")
    return Exit.WARNING if damaged else Exit.DONE


@volume.command()
@volume_command
@click.option("--yes", is_flag=True, help="Confirm the deletion of every version.")
def delete(store: Store, name: str, yes: bool) -> None:
    """Delete a volume and all its versions, whatever its window.

    \b
    Example:
      shardwell volume delete ~/store work --yes
    """
    if not yes:
        info = existing(store, name).info()
        versions = counted(info.newest - info.oldest + 1, "version")
        raise InvalidArgument(f"this would delete {versions} of {name} for good. Add --yes")
    store.delete_volume(name)
    print_result({"deleted": name}, f"Deleted {printable(name)}. gc frees its space.")


@volume.command()
@volume_command
@click.argument("path", default="")
@at_or_now
@long_option
@recursive_option
def ls(store: Store, name: str, path: str, at: When | None, long: bool, recursive: bool) -> None:
    """List the files of a volume, or those under PATH.

    \b
    Example:
      shardwell volume ls ~/store work --at '1 hour ago' -l
    """
    print_entries(existing(store, name).ls(path, at, recursive=recursive), long)


@volume.command()
@volume_command
@click.argument("path")
@at_or_now
def cat(store: Store, name: str, path: str, at: When | None) -> None:
    """Print one file. With --json, the content is in base64.

    \b
    Example:
      shardwell volume cat ~/store work notes.txt --at 120
    """
    with existing(store, name).open(path, at=at) as file:
        if wants_json():
            print_content_as_json(file.readall())
            return
        sys.stdout.buffer.writelines(iter(lambda: file.read(_READ_BYTES), b""))
        sys.stdout.buffer.flush()


@volume.command()
@writing_volume_command
@click.argument("path")
@click.option("--append", is_flag=True, help="Add to the file.")
def write(store: Store, name: str, path: str, append: bool) -> None:
    """Make standard input the content of a file.

    \b
    Example:
      date | shardwell volume write ~/store work log.txt --append
    """
    claim_input("-", "the data to write")
    with existing(store, name).open(path, "ab" if append else "wb", on_conflict="force") as file:
        size_bytes = sum(map(file.write, iter(lambda: sys.stdin.buffer.read(_READ_BYTES), b"")))
    text = f"Wrote {human_bytes(size_bytes)}, as version {file.version}."
    print_result({"version": file.version, "size_bytes": size_bytes}, text)


def _log_line(line: VersionInfo) -> str:
    path = printable(line.path)
    details = {
        "write": f"{path}, {counted(line.size_bytes, 'byte')} at {line.offset:,}",
        "truncate": f"{path} to {counted(line.size_bytes, 'byte')}",
        "rename": f"{path} to {printable(line.new_path)}",
        "link": f"{path} as {printable(line.new_path)}",
        **dict.fromkeys(
            ("add-link", "remove-links", "tag-links"),
            f"{path or '/'} -> {printable(line.new_path) or '/'}",
        ),
        "revert": f"{path or 'everything'} to version {line.to_version}",
        "window": f"of {_period(line.window_seconds)}",
        "expire": f"the versions before {line.to_version}",
    }.get(line.action, path or "/")
    return (
        f"{line.version:>7}  {line.time.astimezone():%Y-%m-%d %H:%M:%S.%f}  {line.action} {details}"
    )


@volume.command()
@volume_command
@click.argument("path", default="")
@click.option("--since", type=VersionOrTime(), help="Start at this version or time.")
@click.option("--until", "--at", "at", type=VersionOrTime(), help=f"End here. {AT_HELP}")
def log(store: Store, name: str, path: str, since: When | None, at: When | None) -> None:
    """Show each change, oldest first: all, or those that concern PATH.

    \b
    Example:
      shardwell volume log ~/store work --since '10 minutes ago'
    """
    print_results(existing(store, name).log(path, since=since, until=at), _log_line)


def _diff_line(change: Change | LinkChange) -> str:
    return change_line(change) if isinstance(change, Change) else link_change_line(change)


@volume.command()
@volume_command
@click.argument("path", default="")
@at_option(required=True, help=AT_HELP)
@click.option(
    "--to", "after", type=VersionOrTime(), help="What to compare it with.  [default: now]"
)
@click.option("--metadata", is_flag=True, help="Show also what changed only in its attributes.")
def diff(store: Store, name: str, path: str, at: When, after: When | None, metadata: bool) -> None:
    """Show what has changed since a version.

    + is added, - removed, M changed in content, and U changed only in metadata. The links that
    were added or removed follow, as FROM -> TO.

    \b
    Example:
      shardwell volume diff ~/store work --at '2026-01-31 14:05:09'
    """
    opened = existing(store, name)
    between = opened.version(at), opened.version(after), path
    changes: list[Change | LinkChange] = [*opened.diff(*between), *opened.diff_links(*between)]
    print_results((one for one in changes if metadata or one.kind != "metadata"), _diff_line)


@volume.command()
@volume_command
@click.argument("path", default="")
@at_option(required=True, help=AT_HELP)
def revert(store: Store, name: str, path: str, at: When) -> None:
    """Revert the volume, or PATH in it, to an earlier version.

    This makes a new version, so it can be reverted too.

    \b
    Example:
      shardwell volume revert ~/store work --at 120
    """
    opened = existing(store, name)
    to = opened.version(at)
    version = opened.revert(to, path)
    text = f"{printable(path or name)} is as at version {to}. The newest version is {version}."
    print_result({"version": version, "reverted_to": to}, text)


@volume.command()
@volume_command
@at_or_now
@click.option("--name", "snapshot_name", help="The snapshot's name.  [default: VOLUME]")
def snapshot(store: Store, name: str, at: When | None, snapshot_name: str | None) -> Exit:
    """Keep one version beyond the window, as an ordinary snapshot.

    \b
    Example:
      shardwell volume snapshot ~/store work --at 120 --name release
    """
    with progress_bar("Saving") as bar:
        report = existing(store, name).snapshot(at, name=snapshot_name, progress=bar)
    text = (
        f"Snapshot {short_name(report)} keeps version {report.tags['version']}:"
        f" {counted(report.files, 'file')}, {human_bytes(report.size_bytes)}."
    )
    print_result({"snapshot": report.id, **vars(report)}, text)
    warn(*(problem.message for problem in report.problems))
    return Exit.WARNING if report.missing_devices else Exit.DONE


@volume.command()
@volume_command
@mount_options
@at_option(help=f"Show the past, read-only. {AT_HELP}")
@option_with_default(
    "--publish",
    type=click.Choice(["write", "close"], case_sensitive=False),
    default="write",
    help="Make a version at each write, or only at fsync and close.",
)
@option_with_default(
    "--on-conflict",
    type=click.Choice(["force", "error"], case_sensitive=False),
    default="force",
    help="What to do if another machine has changed the same bytes.",
)
def mount(
    store: Store,
    name: str,
    at: When | None,
    publish: Publish,
    on_conflict: OnConflict,
    **mount_arguments: Any,
) -> Exit:
    """Use a volume as a file system, in an empty FOLDER.

    \b
    Example:
      shardwell volume mount ~/store work ~/work
    """
    opened = existing(store, name)
    version = None if at is None else opened.version(at)
    opened.entry("", version)  # Fail now, and not once mounted, if the version cannot be read.

    # `status` is slow, so its answer is cached for each interval of ten seconds.
    @functools.lru_cache(1)
    def space(_interval: int) -> tuple[int, int]:
        status = store.status()
        free = 2**60 if status.usable_bytes is None else status.usable_bytes
        return status.compressed_bytes + free, free

    operations = MountedVolume(
        opened,
        deduplicated_warn(),
        lambda: space(int(time.monotonic() / 10)),
        at=version,
        publish=publish,
        on_conflict=on_conflict,
    )
    return mount_until_stopped(store, operations, operations.options, **mount_arguments)
