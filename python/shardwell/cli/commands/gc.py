"""The `gc` command."""

import click

from shardwell import Store
from shardwell.cli._formatting import counted
from shardwell.cli._options import DURATION, SHARE, dry_run_option, option_with_default
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar, warn
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@option_with_default(
    "--max-unused", type=SHARE, default="5%", help="Repack until at most this much is unused."
)
@option_with_default(
    "--grace",
    type=DURATION,
    default="1h",
    help="Keep unreferenced data this new, since a running backup may need it.",
)
@click.option("--purge", is_flag=True, help="Leave nothing of what was forgotten on any device.")
@dry_run_option(help="Only estimate what would be freed.")
def gc(store: Store, max_unused: float, grace: float, purge: bool, dry_run: bool) -> Exit:
    """Free the space of forgotten snapshots.

    It needs every device, may run beside backups, and may be interrupted at any time. After a
    rewrite it leaves nothing unused, and exits 3 if what was removed may be left somewhere.

    \b
    Example:
      shardwell gc ~/store --dry-run
    """
    with progress_bar("Collecting") as bar:
        report = store.gc(
            max_unused=max_unused,
            grace_seconds=round(grace),
            purge=purge,
            dry_run=dry_run,
            progress=bar,
        )
    freed = human_bytes(max(report.freed_bytes, 0))
    text = (
        f"{'Would free about' if dry_run else 'Freed'} {freed}:"
        f" {counted(report.arenas_deleted, 'arena')} deleted, {report.arenas_repacked} repacked."
    )
    if report.written_bytes > report.deleted_bytes:
        text += f"\nRepacking took {human_bytes(report.written_bytes - report.deleted_bytes)} more."
    if report.retained_bytes:
        text += (
            f"\nAnother {human_bytes(report.retained_bytes)} stays in a bucket with versioning, and"
            " is billed, until a lifecycle rule expires the bucket's noncurrent versions."
        )
    if report.versions_dropped:
        text += f"\nDropped {counted(report.versions_dropped, 'old version')} of volumes."
    if report.arenas_spared:
        spared = counted(report.arenas_spared, "arena")
        text += f"\nSpared {spared} of a backup that may be running. If none is, use --grace 0."
    if report.purged and not (report.remains or report.reminders or dry_run):
        text += "\nWhat was removed is gone from the devices."
    text += "".join(f"\nNote: {printable(sentence)}." for sentence in report.reminders)
    print_result({**vars(report), "dry_run": dry_run}, text)
    warnings = list(report.remains)
    if report.arenas_without_room:
        left = counted(report.arenas_without_room, "arena")
        warnings.append(
            f"a device is full, so {left} could not be repacked. Make room, and run gc again"
        )
    warn(*warnings)
    return Exit.WARNING if warnings else Exit.DONE
