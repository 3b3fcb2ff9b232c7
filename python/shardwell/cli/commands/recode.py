"""The `recode` command."""

from typing import Any

import click

from shardwell import Store
from shardwell.cli._device_text import describe_survival
from shardwell.cli._formatting import counted
from shardwell.cli._options import SHARE, allow_weaker_option, dry_run_option, option_with_default
from shardwell.cli._output import human_bytes, print_result, progress_bar
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.option("--code", metavar="SPEC", help="The code for the data; or 'default'.")
@click.option(
    "--strong-code", metavar="SPEC", help="The code for trees and most shared chunks; or 'none'."
)
@option_with_default(
    "--shared",
    type=SHARE,
    default="1%",
    help="The most shared chunks are at most this much of the data.",
)
@click.option(
    "--inner-parity", metavar="D+P", help="Parity inside each shard, such as 62+2; or 'none'."
)
@allow_weaker_option
@dry_run_option(help="Check the codes and estimate the work; change nothing.")
def recode(store: Store, dry_run: bool, **options: Any) -> None:
    """Change the store's codes, while it stays in use.

    It needs every device. What is not given stays as it is. If it is interrupted nothing is lost,
    and running it again resumes where it stopped.

    \b
    Example:
      shardwell recode ~/store --code rs:3+3
    """
    with progress_bar("Recoding") as bar:
        report = store.recode(dry_run=dry_run, progress=bar, **options)
    arenas = counted(report.arenas_recoded, "arena")
    written, deleted = human_bytes(report.written_bytes), human_bytes(report.deleted_bytes)
    lines = [
        f"Would recode {arenas}: write about {written} and delete {deleted}."
        if dry_run
        else f"Recoded {arenas}: wrote {written} and deleted {deleted}.",
        f"The code {'would be' if dry_run else 'is'} {report.code}"
        + ("." if report.inner_parity == "none" else f", with inner parity {report.inner_parity}."),
    ]
    if report.strong_code != "none":
        lines.append(
            f"Trees, and {human_bytes(report.shared_bytes)} of the most shared chunks,"
            f" {'would have' if dry_run else 'have'} {report.strong_code}."
        )
    lines.append("Nothing was changed." if dry_run else describe_survival(store.status()))
    print_result({**vars(report), "dry_run": dry_run}, "\n".join(lines))
