"""The `rewrite` command."""

import click

from shardwell import RewriteReport, Store
from shardwell.cli._exclude_options import exclude_options
from shardwell.cli._filter_options import Filter, filter_options
from shardwell.cli._formatting import counted, local_time, table, warn_of_problems
from shardwell.cli._options import allow_unprotected_option, dry_run_option
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar
from shardwell.cli._store_command import store_command


def _describe(report: RewriteReport, dry_run: bool) -> str:
    if not report.rewritten:
        return "No snapshot was changed."
    heading = ("ID", "" if dry_run else "NEW ID", "TIME", "NAME", "HOST", "REMOVED", "")
    rows = [
        (
            snapshot.old_id[:8],
            snapshot.id[:8],
            local_time(snapshot.time),
            snapshot.name,
            snapshot.host,
            counted(snapshot.removed_files, "file"),
            human_bytes(snapshot.removed_bytes),
        )
        for snapshot in report.rewritten
    ]
    total = (
        f"{'Would remove' if dry_run else 'Removed'} {counted(len(report.removed), 'path')} from"
        f" {len(rows):,} of {counted(len(rows) + report.unchanged, 'snapshot')}."
        f" {'Nothing was changed.' if dry_run else 'Run gc to remove the bytes from the devices.'}"
    )
    paths = (f"- {printable(path)}" for path in report.removed)
    return "\n".join([*paths, "", table([heading, *rows], right=(5, 6)), total])


@click.command()
@store_command
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
@dry_run_option(help="Only list what would be removed.")
@allow_unprotected_option
@exclude_options
@filter_options
def rewrite(
    store: Store,
    snapshots: tuple[str, ...],
    exclude: list[str],
    only: Filter,
    dry_run: bool,
    allow_unprotected: bool,
) -> Exit:
    """Remove files from snapshots, by default from all.

    The patterns mean what they do to backup. There is no undo, so try --dry-run first. A snapshot
    that changes gets a new id, and keeps its time, host, name, paths and tags. The next gc removes
    the bytes from the devices. Exits 3 if a pattern matched nothing.

    \b
    Example:
      shardwell rewrite ~/store --exclude ~/.ssh/id_rsa && shardwell gc ~/store
    """
    with progress_bar("Rewriting") as bar:
        report = store.rewrite(
            snapshots or None,
            exclude=exclude,
            dry_run=dry_run,
            allow_unprotected=allow_unprotected,
            progress=bar,
            **only,
        )
    print_result({**vars(report), "dry_run": dry_run}, _describe(report, dry_run))
    return warn_of_problems(report.problems)
