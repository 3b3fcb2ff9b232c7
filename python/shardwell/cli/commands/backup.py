"""The `backup` command."""

import os
import sys
import time
from typing import Any, cast

import click

from shardwell import BackupReport, ImageReport, Store
from shardwell._arguments import ProgressCallback
from shardwell._store.options import BackupOptions
from shardwell.cli._exclude_options import exclude_options
from shardwell.cli._formatting import counted, short_name, warn_of_problems
from shardwell.cli._image_backup import describe_image, read_changes
from shardwell.cli._inputs import claim_input
from shardwell.cli._options import SIZE, TIME, allow_unprotected_option, dry_run_option
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar
from shardwell.cli._path_lists import listed_paths
from shardwell.cli._store_command import writing_store_command
from shardwell.cli._tar import TarBackups, tar_options

_LIST = click.Path(exists=True, dir_okay=False, allow_dash=True)


def _tags(texts: tuple[str, ...]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for key, _, value in (text.partition("=") for text in texts):
        if tags.setdefault(key, value) != value:
            raise click.UsageError(f"the tag {key!r} is given twice, and can have only one value")
    return tags


def _is_program(name: str) -> bool:
    import shutil  # This is slow to import, since it loads the compression modules.

    return shutil.which(name) is not None


def _run_backup(
    store: Store | TarBackups,
    paths: tuple[str, ...],
    from_command: bool,
    options: BackupOptions,
    bar: ProgressCallback | None,
) -> BackupReport:
    if from_command and len(paths) == 1 and paths[0].strip() and not _is_program(paths[0]):
        # One string is a shell command. Without pipefail, a failure before a | would go unseen.
        options["name"] = options["name"] or os.path.basename(paths[0].split()[0])
        paths = ("bash", "-o", "pipefail", "-c", paths[0])
    if from_command:
        return store.backup_command(paths, progress=bar, **options)
    if paths == ("-",):
        if sys.stdin is None:
            raise click.UsageError("standard input is closed")
        # A buffered read can miss a Ctrl-C that arrives between two of its system calls.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
            return store.backup_stream(stream, progress=bar, **options)
    return store.backup(paths, progress=bar, **options)


def _preview(store: Store, paths: tuple[str, ...], options: BackupOptions) -> Exit:
    preview = store.preview_backup(paths, **options)
    total = (
        f"Would read {counted(len(preview.to_read), 'file')} ({human_bytes(preview.read_bytes)})"
        f" of {preview.files:,} ({human_bytes(preview.size_bytes)}). Nothing was stored."
    )
    print_result(preview, "\n".join([*map(printable, preview.to_read), total]))
    return warn_of_problems(preview.problems)


@click.command()
@writing_store_command
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option(
    "--files-from", multiple=True, type=_LIST, help="Also the paths in this file, one to a line."
)
@click.option(
    "--files-from-raw", multiple=True, type=_LIST, help="The same, as find -print0 writes them."
)
@click.option("--name", help="The snapshot's name.  [default: the last part of PATH]")
@click.option("--host", help="The machine that it is said to be of.  [default: this one's name]")
@click.option(
    "--tag", "tags", multiple=True, metavar="KEY=VALUE", help="A tag to save with the snapshot."
)
@exclude_options
@click.option(
    "--exclude-caches", is_flag=True, help="Leave out what a CACHEDIR.TAG marks as a cache."
)
@click.option(
    "--exclude-if-present",
    multiple=True,
    metavar="NAME[:TEXT]",
    help="Leave out the rest of each folder that has NAME, which may have to start with TEXT.",
)
@click.option(
    "--exclude-larger-than",
    "exclude_larger_than_bytes",
    type=SIZE,
    help="Leave out the files larger than this.",
)
@click.option(
    "--one-file-system", "-x", is_flag=True, help="Leave out what is mounted inside PATH."
)
@dry_run_option(help="List the files that would be read; store nothing.")
@click.option(
    "--from-command", is_flag=True, help="PATH... is a command: keep its output, unless it fails."
)
@click.option(
    "--compare-by-value",
    is_flag=True,
    help="Read everything, compare duplicates byte by byte, and heal lost chunks.",
)
@allow_unprotected_option
@click.option(
    "--time",
    type=TIME,
    help="The snapshot's time, such as '2026-01-31 03:00', local unless it has an offset.",
)
@tar_options
@click.option("--image", is_flag=True, help="PATH is a raw disk: skip its free space.")
@click.option("--exact", is_flag=True, help="With --image, keep every byte.")
@click.option("--block-size", type=SIZE, help="With --image, the size of a block.  [default: 4KiB]")
@click.option("--parent", metavar="SNAPSHOT", help="With --image, an earlier image of this disk.")
@click.option(
    "--changed",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="Lines of OFFSET LENGTH, in bytes: all that was written since --parent.",
)
def backup(
    store: Store,
    paths: tuple[str, ...],
    files_from: tuple[str, ...],
    files_from_raw: tuple[str, ...],
    tags: tuple[str, ...],
    dry_run: bool,
    from_command: bool,
    tar: TarBackups | None,
    image: bool,
    exact: bool,
    block_size: int | None,
    parent: str | None,
    changed: str | None,
    **backup_options: Any,
) -> Exit:
    """Take a snapshot.

    PATH is a folder, a file, a block device, or - for standard input. With several, the snapshot
    starts at the folder that holds them all. Exits 3 if files were skipped, a source has become
    nearly empty, or a device is missing.

    \b
    Examples:
      shardwell backup ~/store ~/work --exclude '*.o' --exclude /build/
      shardwell backup ~/store --name db --from-command -- pg_dump shop
      shardwell backup ~/store old-work.tar --tar --as ~/work --time 2024-05-01
      shardwell backup ~/store --image /dev/sdb
    """
    if files_from or files_from_raw:
        if from_command or image:
            raise click.UsageError("a list of paths goes with neither --from-command nor --image")
        listed = listed_paths(files_from, files_from_raw)
        typed = {*paths, *(one.path for one in listed if one.is_typed)}
        backup_options["keep_as_links"] = {one.path for one in listed} - typed
        backup_options["is_list"] = True
        paths += tuple(one.path for one in listed)
    if not paths:
        raise click.UsageError("Missing argument 'PATH...'.")
    if "-" in paths and len(paths) > 1 and not from_command:
        raise click.UsageError("standard input cannot share a snapshot with other paths")
    if not image and (exact or (block_size, parent, changed) != (None, None, None)):
        raise click.UsageError("--exact, --block-size, --parent and --changed need --image")
    if image and (len(paths) > 1 or paths == ("-",) or from_command or dry_run):
        raise click.UsageError("--image takes one file or block device, and has no dry run")
    for source in ("-",) if from_command else paths:
        claim_input(source, "the command's input" if from_command else "the data to back up")
    options = cast(BackupOptions, {**backup_options, "tags": _tags(tags)})
    if dry_run:
        if from_command or "-" in paths:
            raise click.UsageError("a dry run needs files or folders, not a stream")
        return _preview(store, paths, options)
    started = time.monotonic()
    with progress_bar("Backing up") as bar:
        if image:
            report: BackupReport = store.backup_image(
                paths[0],
                exact=exact,
                block_bytes=block_size,
                parent=parent,
                changed=None if changed is None else read_changes(changed, paths[0]),
                progress=bar,
                **options,
            )
        else:
            report = _run_backup(tar or store, paths, from_command, options, bar)
    text = (
        f"Saved snapshot {short_name(report)}: {counted(report.files, 'file')},"
        f" {human_bytes(report.size_bytes)}, in {time.monotonic() - started:.1f} s.\n"
        f"{human_bytes(report.read_bytes)} read, {human_bytes(report.new_bytes)} new,"
        f" {human_bytes(report.stored_bytes)} stored with parity."
    )
    if isinstance(report, ImageReport):
        text += describe_image(report)
    print_result({"snapshot": report.id, **vars(report)}, text)
    status = warn_of_problems(report.problems)
    return Exit.WARNING if report.missing_devices else status
