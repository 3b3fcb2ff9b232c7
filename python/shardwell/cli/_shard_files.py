"""`encode`, `decode` and `shard`: erasure coding of single files, without a store."""

import contextlib
import os
import re
import resource
import sys
from collections.abc import Iterator, Sequence
from typing import BinaryIO, TextIO

import click

from shardwell import Code, Error, ObjectInfo, ShardSet, inspect_shard
from shardwell._core.files import make_folders
from shardwell.cli._output import (
    Exit,
    human_bytes,
    json_option,
    printable,
    progress_bar,
    result,
    warn,
)
from shardwell.cli._quantity import SIZE

# Leaves room for the suffix within the usual limit of 255 bytes on a file's name.
_MOST_STEM_BYTES = 240
_SHARD_NAME = re.compile(r"(.+)\.\d+\.shard", re.DOTALL)

_shards_argument = click.argument("shards", nargs=-1, required=True, metavar="SHARD...")
_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace files that exist.")
_object_option = click.option(
    "--object-id", metavar="ID", help="Leave out the shards of every other object."
)


def _shard_path(folder: str, stem: str, position: int, n: int) -> str:
    """A name that a shell's `*` matches, and sorts by position."""
    stem = stem.lstrip(".") or "data"
    while len(os.fsencode(stem)) > _MOST_STEM_BYTES:
        stem = stem[:-1]
    return os.path.join(folder, f"{stem}.{position:0{len(str(n - 1))}}.shard")


def _expand(arguments: Sequence[str]) -> list[str]:
    """A folder stands for the files in it, less hidden ones, such as a killed command leaves."""
    if "-" in arguments:
        raise click.UsageError("a SHARD is read in pieces, so it cannot be standard input")
    paths = []
    for argument in arguments:
        if os.path.isdir(argument):
            names = sorted(name for name in os.listdir(argument) if not name.startswith("."))
            paths += [os.path.join(argument, name) for name in names]
        else:
            paths.append(argument)
    return paths


def _refuse_existing(paths: Sequence[str], overwrite: bool) -> None:
    for path in paths:
        if not overwrite and os.path.isfile(path):
            raise Error(f"{path} exists, so nothing was written. Pass --overwrite to replace it")


def _leftovers(paths: Sequence[str]) -> list[str]:
    """The other files in the folder of these shards that are named as shards of the same file."""
    folder, first = os.path.split(paths[0])
    if not os.path.isdir(folder):
        return []
    pattern = re.compile(re.escape(first.rsplit(".", 2)[0]) + r"\.[0-9]+\.shard")
    names = set(filter(pattern.fullmatch, os.listdir(folder))) - set(map(os.path.basename, paths))
    return list(filter(os.path.isfile, (os.path.join(folder, name) for name in sorted(names))))


def _binary(stream: TextIO | None, name: str) -> BinaryIO:
    if stream is None:
        raise Error(f"standard {name} is closed")
    return stream.buffer


@contextlib.contextmanager
def _output_folder(folder: str, files: int) -> Iterator[None]:
    """Make the folder durably, and take it back if it stays empty. Allow that many open files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < files + 64:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files + 64 if hard < 0 else hard, hard))
    existed = os.path.isdir(folder)
    try:
        make_folders(os.fsencode(folder))
    except OSError as error:
        raise Error(f"cannot make the folder {folder}: {os.strerror(error.errno or 0)}") from None
    try:
        yield
    finally:
        if not existed:
            with contextlib.suppress(OSError):
                os.rmdir(folder)


def _object_json(info: ObjectInfo) -> dict[str, object]:
    return {"object_id": info.id, "code": info.code, "size_bytes": info.size_bytes}


def _warn_rejected(found: ShardSet, paths: Sequence[str]) -> list[dict[str, str]]:
    rejected = [{"path": paths[i], "reason": reason} for i, reason in found.rejected.items()]
    for entry in rejected:
        warn(f"{entry['path']}: {entry['reason']}")
    return rejected


@click.command()
@click.argument("file")
@click.option("--code", "spec", default="rs:4+2", show_default=True, metavar="SPEC")
@click.option("--out", required=True, metavar="DIR", help="The folder for the shards.")
@click.option("--name", metavar="NAME", help="How the shards' names begin. [default: FILE's name]")
@_overwrite_option
@json_option
def encode(
    file: str, spec: str, out: str, name: str | None, overwrite: bool, as_json: bool
) -> None:
    """Split FILE (- for standard input) into self-checking shard files.

    \b
    Example:
      shardwell encode film.mkv --code rs:4+2 --out shards
    """
    if out == "-":
        raise click.UsageError("--out is a folder: the shards cannot share standard output")
    if name is not None and "/" in name:
        raise click.UsageError("--name cannot hold a slash; choose the folder with --out")
    code = Code(spec)
    stem = name or ("stdin" if file == "-" else os.path.basename(file))
    paths = [_shard_path(out, stem, position, code.n) for position in range(code.n)]
    leftovers = _leftovers(paths)
    _refuse_existing([*paths, *leftovers], overwrite)
    with _output_folder(out, code.n), progress_bar("Encoding") as progress:
        source = _binary(sys.stdin, "input") if file == "-" else file
        info = code.encode_file(source, paths, overwrite=overwrite, progress=progress)
    for path in leftovers:
        if os.path.realpath(path) != os.path.realpath(file):
            os.remove(path)
    result(
        as_json,
        {**_object_json(info), "shards": paths},
        f"encoded {human_bytes(info.size_bytes)} as {code.n} shards of"
        f" {human_bytes(os.path.getsize(paths[0]))} in {printable(out)};"
        f" any {code.distance - 1} can be lost",
    )


@click.command()
@_shards_argument
@click.option("--out", required=True, metavar="FILE", help="The result; - for standard output.")
@click.option("--offset", type=SIZE, default="0", help="The first byte to decode.")
@click.option("--size", type=SIZE, help="How many bytes. [default: the rest]")
@_object_option
@_overwrite_option
@json_option
def decode(
    *,
    shards: tuple[str, ...],
    out: str,
    offset: int,
    size: int | None,
    object_id: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Join shard files, or folders of them, in any order.

    Damaged blocks and foreign files are left out with a warning.

    \b
    Example:
      shardwell decode shards --out film.mkv
    """
    to_stdout = out == "-"
    if to_stdout and as_json:
        raise click.UsageError("--json and --out - both need standard output")
    paths = _expand(shards)
    _refuse_existing([] if to_stdout else [out], overwrite)
    found = ShardSet.from_files(paths, object_id=object_id)
    with progress_bar("Decoding") as progress:
        target = _binary(sys.stdout, "output") if to_stdout else out
        written = found.decode_file(
            target, offset=offset, size_bytes=size, overwrite=overwrite, progress=progress
        )
    if to_stdout:
        sys.stdout.flush()
    details = {"missing": found.missing, "rejected": _warn_rejected(found, paths)}
    result(
        as_json,
        {**_object_json(found.object), "out": out, "written_bytes": written, **details},
        "" if to_stdout else f"decoded {human_bytes(written)} to {printable(out)}",
    )


@click.group()
def shard() -> None:
    """Inspect, check and rebuild the files that `encode` makes."""


@shard.command()
@_shards_argument
@json_option
def inspect(shards: tuple[str, ...], as_json: bool) -> Exit:
    """Show what each shard says about itself. Reads labels only.

    \b
    Example:
      shardwell shard inspect shards/*
    """
    entries: list[dict[str, object]] = []
    lines = []
    for path in _expand(shards):
        try:
            info, position = inspect_shard(path)
        except Error as error:
            entries.append({"path": path, "error": str(error)})
            lines.append(f"{path}: {error}")
            continue
        entries.append({"path": path, **_object_json(info), "position": position})
        role = "data" if position < info.k else "parity"
        lines.append(
            f"{path}: position {position} ({role}) of {info.code},"
            f" object {info.id} of {human_bytes(info.size_bytes)}"
        )
    if not entries:
        raise Error("no shard was given")
    result(as_json, entries, "\n".join(map(printable, lines)))
    return Exit.FAILED if any("error" in entry for entry in entries) else Exit.DONE


@shard.command()
@_shards_argument
@_object_option
@json_option
def check(shards: tuple[str, ...], object_id: str | None, as_json: bool) -> Exit:
    """Read and verify every byte. Exits 3 if a rebuild is needed, and 1 if data is lost.

    \b
    Example:
      shardwell shard check shards
    """
    paths = _expand(shards)
    found = ShardSet.from_files(paths, object_id=object_id)
    with progress_bar("Checking") as progress:
        recoverable, faults, _ = found.check(progress=progress)
    if not recoverable:
        status, verdict = Exit.FAILED, "data is lost: these shards do not give the whole object"
    elif faults:
        status, verdict = Exit.LOOK, "no data is lost. Mend with: shardwell shard rebuild"
    else:
        status, verdict = Exit.DONE, f"all {found.object.n} shards are good"
    report = {
        "recoverable": recoverable,
        "faults": [{"position": at, "reason": reason} for at, reason in faults.items()],
        "rejected": _warn_rejected(found, paths),
    }
    lines = [printable(f"position {at}: {reason}") for at, reason in faults.items()]
    result(as_json, {**_object_json(found.object), **report}, "\n".join([*lines, verdict]))
    return status


def _rebuild_targets(
    found: ShardSet, paths: Sequence[str], folder: str, positions: Sequence[int]
) -> dict[int, str]:
    """Paths named like the other shards. None is that of a shard which is needed elsewhere."""
    held = {os.path.realpath(paths[index]): at for index, at in found.positions.items()}
    names = (_SHARD_NAME.fullmatch(os.path.basename(paths[index])) for index in found.positions)
    stem = next((match[1] for match in names if match), found.object.id)
    targets = {at: _shard_path(folder, stem, at, found.object.n) for at in positions}
    for at, path in targets.items():
        if (other := held.get(os.path.realpath(path), at)) not in targets:
            raise Error(f"{path} holds position {other}, not {at}. Rename it, or change --out")
    return targets


@shard.command()
@_shards_argument
@click.option("--out", required=True, metavar="DIR", help="The folder for the new shards.")
@_object_option
@_overwrite_option
@json_option
def rebuild(
    shards: tuple[str, ...], out: str, object_id: str | None, overwrite: bool, as_json: bool
) -> None:
    """Check the shards, and make each missing or damaged one again.

    \b
    Example:
      shardwell shard rebuild shards --out shards
    """
    paths = _expand(shards)
    found = ShardSet.from_files(paths, object_id=object_id)
    with progress_bar("Checking") as progress:
        recoverable, faults, _ = found.check(progress=progress)
    rejected = _warn_rejected(found, paths)
    if not recoverable:
        raise Error("data is lost, so nothing was rebuilt. `shardwell shard check` says more")
    targets = _rebuild_targets(found, paths, out, list(faults))
    _refuse_existing(list(targets.values()), overwrite)
    with _output_folder(out, len(targets)), progress_bar("Rebuilding") as progress:
        found.rebuild_files(targets, overwrite=overwrite, progress=progress)
    rebuilt = [{"position": at, "path": path} for at, path in targets.items()]
    result(
        as_json,
        {**_object_json(found.object), "rebuilt": rebuilt, "rejected": rejected},
        "\n".join(f"rebuilt {printable(path)}" for path in targets.values())
        or f"all {found.object.n} shards are good",
    )
