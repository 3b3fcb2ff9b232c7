"""The `shard` command and its subcommands."""

import os
import re
from collections.abc import Sequence

import click

from shardwell import Error, ShardSet, Unrecoverable, inspect_shard
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar, warn
from shardwell.cli._shard_files import (
    expand_folders,
    object_json,
    object_option,
    output_folder,
    overwrite_option,
    refuse_existing,
    shard_path,
    shards_argument,
    warn_rejected,
)

_SHARD_NAME = re.compile(r"(.+)\.\d+\.shard", re.DOTALL)


@click.group()
def shard() -> None:
    """Inspect, check and rebuild the files that `encode` makes."""


@shard.command()
@shards_argument
def inspect(shards: tuple[str, ...]) -> Exit:
    """Show what each shard says about itself. Reads labels only.

    \b
    Example:
      shardwell shard inspect shards/*
    """
    entries: list[dict[str, object]] = []
    lines = []
    for path in expand_folders(shards):
        try:
            info, position = inspect_shard(path)
        except Error as error:
            entries.append({"path": path, "error": str(error)})
            lines.append(f"{path}: {error}")
            continue
        entries.append({"path": path, **object_json(info), "position": position})
        role = "data" if position < info.k else "parity"
        lines.append(
            f"{path}: position {position} ({role}) of {info.code},"
            f" object {info.id} of {human_bytes(info.size_bytes)}"
        )
    if not entries:
        raise Error("no shard was given")
    print_result(entries, "\n".join(map(printable, lines)))
    return Exit.FAILED if any("error" in entry for entry in entries) else Exit.DONE


@shard.command()
@shards_argument
@object_option
def check(shards: tuple[str, ...], object_id: str | None) -> Exit:
    """Read and verify every byte. Exits 3 if a rebuild is needed, and 1 if data is lost.

    \b
    Example:
      shardwell shard check shards
    """
    paths = expand_folders(shards)
    found = ShardSet.from_files(paths, object_id=object_id)
    with progress_bar("Checking") as progress:
        recoverable, faults, _ = found.check(progress=progress)
    if not recoverable:
        status, verdict = Exit.FAILED, "data is lost: these shards do not give the whole object"
    elif faults:
        status, verdict = Exit.WARNING, "no data is lost. Repair with: shardwell shard rebuild"
    else:
        status, verdict = Exit.DONE, f"all {found.object.n} shards are good"
    report = {
        "recoverable": recoverable,
        "faults": [{"position": at, "reason": reason} for at, reason in faults.items()],
        "rejected": warn_rejected(found, paths),
    }
    lines = [printable(f"position {at}: {reason}") for at, reason in faults.items()]
    print_result({**object_json(found.object), **report}, "\n".join([*lines, verdict]))
    return status


def _rebuild_targets(
    found: ShardSet, paths: Sequence[str], folder: str, positions: Sequence[int]
) -> dict[int, str]:
    """Name the shards to rebuild like the others. Raise if that would overwrite a good shard."""
    held = {os.path.realpath(paths[index]): at for index, at in found.positions.items()}
    names = (_SHARD_NAME.fullmatch(os.path.basename(paths[index])) for index in found.positions)
    stem = next((match[1] for match in names if match), found.object.id)
    targets = {at: shard_path(folder, stem, at, found.object.n) for at in positions}
    for at, path in targets.items():
        if (other := held.get(os.path.realpath(path), at)) not in targets:
            raise Error(f"{path} holds position {other}, not {at}. Rename it, or change --out")
    return targets


def _can_rebuild(found: ShardSet, position: int) -> bool:
    try:
        found.reads_to_rebuild([position])
    except Unrecoverable:
        return False
    return True


@shard.command()
@shards_argument
@click.option("--out", required=True, metavar="DIR", help="The folder for the new shards.")
@click.option(
    "--position",
    "wanted",
    type=click.IntRange(min=0),
    multiple=True,
    metavar="N",
    help="Make only this shard, and read only what that needs, such as its local group.",
)
@object_option
@overwrite_option
def rebuild(
    shards: tuple[str, ...],
    out: str,
    wanted: tuple[int, ...],
    object_id: str | None,
    overwrite: bool,
) -> Exit:
    """Check the shards, and make each missing or damaged one again.

    If they do not give the whole object, it makes those that it can, and exits 1.

    \b
    Example:
      shardwell shard rebuild shards --out shards
    """
    paths = expand_folders(shards)
    found = ShardSet.from_files(paths, object_id=object_id)
    positions, recoverable = sorted(set(wanted)), True
    if not wanted:
        with progress_bar("Checking") as progress:
            recoverable, faults, _ = found.check(progress=progress)
        positions = [
            at for at in faults if recoverable or (at in found.missing and _can_rebuild(found, at))
        ]
    rejected = warn_rejected(found, paths)
    if not recoverable and not positions:
        raise Error("data is lost, so nothing was rebuilt. `shardwell shard check` says more")
    targets = _rebuild_targets(found, paths, out, positions)
    refuse_existing(list(targets.values()), overwrite)
    with output_folder(out), progress_bar("Rebuilding") as progress:
        found.rebuild_files(targets, overwrite=overwrite, progress=progress)
    rebuilt = [{"position": at, "path": path} for at, path in targets.items()]
    print_result(
        {**object_json(found.object), "rebuilt": rebuilt, "rejected": rejected},
        "\n".join(f"rebuilt {printable(path)}" for path in targets.values())
        or f"all {found.object.n} shards are good",
    )
    if recoverable:
        return Exit.DONE
    warn("data is lost, so the rest were not rebuilt. `shardwell shard check` says more")
    return Exit.FAILED
