"""The `private` command and its subcommands."""

import os
from typing import Any

import click

from shardwell import PrivateFile, Store, UserKey
from shardwell._store.private_files import KEY_KINDS, KeyKind
from shardwell.cli._exclude_options import exclude_options
from shardwell.cli._formatting import counted, local_time, table, warn_of_problems
from shardwell.cli._inputs import claim_input
from shardwell.cli._options import allow_unprotected_option
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar
from shardwell.cli._store_command import store_command, writing_store_command

_key_option = click.option(
    "--key",
    required=True,
    metavar="FILE",
    envvar="SHARDWELL_USER_KEY_FILE",
    show_envvar=True,
    help="Your identity, or a map key.",
)
_file_argument = click.argument("file")
_readers_argument = click.argument("readers", nargs=-1, required=True, metavar="PUBLIC_KEY...")


def _name(file: PrivateFile) -> str:
    return f"{file.id[:8]} ({printable(file.name)})"


def _readers(file: PrivateFile) -> str:
    return f"{_name(file)} is shared with {counted(len(file.readers), 'reader')}."


@click.group()
def private() -> None:
    """Deduplicate among users who cannot read each other's files.

    FILE is a file's id, or its first eight or more digits. For your own files it may be a name,
    which means the newest file with that name.

    \b
    Example:
      shardwell private keygen me.key
      shardwell private put ~/store ~/thesis --key me.key --secret lab.secret
    """


@private.command()
@click.argument("path")
@click.option("--kind", type=click.Choice(KEY_KINDS), default="identity", show_default=True)
def keygen(path: str, kind: KeyKind) -> None:
    """Make a key file. Keep a copy: what it opens is lost with it.

    An identity belongs to one user. A map key belongs to no user: whoever holds it has the files
    stored under it. A secret decrypts nothing, but users who store with the same secret deduplicate
    with each other.

    \b
    Examples:
      shardwell private keygen me.key
      shardwell private keygen lab.secret --kind secret
    """
    key = UserKey.generate(kind)
    key.save(path)
    public_key = key.public_key if kind == "identity" else None
    text = f"Wrote {printable(path)}." + (f" Its public key is\n{public_key}" if public_key else "")
    print_result({"path": path, "kind": kind, "public_key": public_key}, text)


@private.command()
@click.argument("path", metavar="IDENTITY")
def public(path: str) -> None:
    """Print an identity's public key, with which others share files.

    \b
    Example:
      shardwell private public me.key
    """
    public_key = UserKey.load(path).public_key
    print_result({"public_key": public_key}, public_key)


@private.command()
@writing_store_command
@click.argument("path")
@_key_option
@click.option(
    "--secret",
    metavar="FILE",
    envvar="SHARDWELL_SECRET_FILE",
    show_envvar=True,
    help="Deduplicate with all who use this secret. They can test guesses at the content.",
)
@click.option("--name", help="By default, the last part of PATH.")
@exclude_options
@allow_unprotected_option
def put(store: Store, path: str, key: str, secret: str | None, **options: Any) -> Exit:
    """Store a file or a folder. Exits 3 if something was left out or a device is missing.

    \b
    Example:
      shardwell private put ~/store ~/thesis --key me.key --secret lab.secret
    """
    claim_input(os.path.join(os.curdir, path), "the data to store")
    with progress_bar("Storing") as progress:
        report = store.private_files(UserKey.load(key)).put(
            path,
            secret=None if secret is None else UserKey.load(secret),
            progress=progress,
            **options,
        )
    text = (
        f"Stored {_name(report)}: {counted(report.files, 'file')}, {human_bytes(report.size_bytes)}"
        f", which added {human_bytes(report.stored_bytes)} to the devices."
    )
    print_result(report, text)
    status = warn_of_problems(report.problems)
    return Exit.WARNING if report.missing_devices else status


@private.command("list")
@store_command
@_key_option
def list_(store: Store, key: str) -> None:
    """Show your files and those shared with you, oldest first.

    \b
    Example:
      shardwell private list ~/store --key me.key
    """
    holder = UserKey.load(key)
    own = holder.public_key if holder.kind == "identity" else ""
    files = list(store.private_files(holder).list())
    rows = [("ID", "TIME", "SIZE", "NAME", "SHARED")]
    for file in files:
        shared = [f"with {reader}" for reader in file.readers] or [""]
        first = shared[0] if file.owner == own else f"by {file.owner}"
        size = human_bytes(file.size_bytes)
        rows.append((file.id[:8], local_time(file.time), size, file.name, first))
        rows += [("", "", "", "", more) for more in shared[1:]]
    print_result(files, table(rows, right=[2]) if files else "This key has no files.")


@private.command()
@store_command
@_file_argument
@click.argument("target")
@_key_option
def get(store: Store, file: str, target: str, key: str) -> Exit:
    """Write a file or a folder to TARGET, which must not exist.

    \b
    Example:
      shardwell private get ~/store thesis ~/thesis.back --key me.key
    """
    with progress_bar("Reading") as progress:
        report = store.private_files(UserKey.load(key)).get(file, target, progress=progress)
    text = f"Wrote {counted(report.files, 'file')}, {human_bytes(report.size_bytes)}."
    fields = dict(vars(report))
    print_result({"id": fields.pop("snapshot"), **fields}, text)
    return warn_of_problems(report.problems)


@private.command()
@store_command
@_file_argument
@_readers_argument
@_key_option
def share(store: Store, file: str, readers: tuple[str, ...], key: str) -> None:
    """Let others read a file of yours.

    \b
    Example:
      shardwell private share ~/store thesis "$(cat tutor.public)" --key me.key
    """
    shared = store.private_files(UserKey.load(key)).share(file, readers)
    print_result(shared, _readers(shared))


@private.command()
@store_command
@_file_argument
@_readers_argument
@_key_option
def revoke(store: Store, file: str, readers: tuple[str, ...], key: str) -> None:
    """Stop sharing a file. This cannot take back what a reader has read or kept.

    \b
    Example:
      shardwell private revoke ~/store thesis "$(cat tutor.public)" --key me.key
    """
    left = store.private_files(UserKey.load(key)).revoke(file, readers)
    print_result(left, f"{_readers(left)}\nRun gc to erase the old lockboxes.")


@private.command()
@store_command
@_file_argument
@_key_option
def remove(store: Store, file: str, key: str) -> None:
    """Remove a file of yours, for all its readers. gc then frees what nobody else needs.

    \b
    Example:
      shardwell private remove ~/store thesis --key me.key
    """
    removed = store.private_files(UserKey.load(key)).remove(file)
    print_result(removed, f"Removed {_name(removed)}.")


@private.command()
@store_command
@click.argument("whole_id", metavar="ID")
def discard(store: Store, whole_id: str) -> None:
    """Remove anyone's file by its whole id, when it is broken and stops gc, or its key is lost.

    \b
    Example:
      shardwell private discard ~/store 5f0c1d9e7a3b48c2906e11d4b8a7c3f2
    """
    store.discard_private_file(whole_id)
    print_result({"id": whole_id}, f"Discarded {whole_id}.")
