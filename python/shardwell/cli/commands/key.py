"""The `key` command and its subcommands."""

import click

from shardwell import Key, Store
from shardwell.cli._formatting import local_time, table
from shardwell.cli._output import Exit, print_result, printable, warn
from shardwell.cli._passwords import NEW_PASSWORD, key_cost_option
from shardwell.cli._store_command import store_command

_MASTER_KEY_NOTE = (
    "Whoever has used the old password may have kept the master key."
    " To shut them out, copy the snapshots to a new store."
)

_label_option = click.option("--label", default="", help="A name for the key, such as its owner's.")


def _name(named: Key) -> str:
    return named.id[:8] + (f" ({printable(named.label)})" if named.label else "")


def _new_password(store: Store) -> bytes:
    store.list_keys()  # This fails for a store that is not encrypted, before any prompt.
    return NEW_PASSWORD.new(click.get_current_context().params["store"])


def _warn_if_device_missing(store: Store, *, removed: bool) -> Exit:
    if all(device.state != "missing" for device in store.status().devices):
        return Exit.DONE
    warn(
        "a missing device still has the old key, and no new one."
        " When it is back, run scrub --repair, and keep the old password until then"
        if removed
        else "a missing device lacks the new key. When it is back, run scrub --repair"
    )
    return Exit.WARNING


@click.group()
def key() -> None:
    """Add, list, remove and change the passwords of an encrypted store."""


@key.command()
@store_command
@_label_option
@key_cost_option
@NEW_PASSWORD.options
def add(store: Store, label: str, key_cost: int | None) -> Exit:
    """Let another password open the store.

    \b
    Example:
      shardwell key add ~/store --label "in the safe"
    """
    added = store.add_key(_new_password(store), label=label, cost=key_cost)
    print_result(added, f"Added the key {_name(added)}.")
    return _warn_if_device_missing(store, removed=False)


@key.command("list")
@store_command
def list_(store: Store) -> None:
    """Show the keys, oldest first. A star marks the one in use.

    \b
    Example:
      shardwell key list ~/store
    """
    keys = store.list_keys()
    rows = [
        ("*" if one.in_use else "", one.id[:8], local_time(one.added), str(one.cost), one.label)
        for one in keys
    ]
    print_result(keys, table([("", "ID", "ADDED", "COST", "LABEL"), *rows], right=[3]))


@key.command()
@store_command
@click.argument("wanted", metavar="KEY")
def remove(store: Store, wanted: str) -> Exit:
    """Remove a key other than the one in use. KEY is its label, its id or a prefix of its id.

    This cannot take back a master key that someone has already learned.

    \b
    Example:
      shardwell key remove ~/store "old laptop"
    """
    removed = store.remove_key(wanted)
    print_result(removed, f"Removed the key {_name(removed)}.\n{_MASTER_KEY_NOTE}")
    return _warn_if_device_missing(store, removed=True)


@key.command()
@store_command
@_label_option
@key_cost_option
@NEW_PASSWORD.options
def change(store: Store, label: str, key_cost: int | None) -> Exit:
    """Replace the password in use with a new one.

    No data is re-encrypted, so this is quick, and the master key stays the same.

    \b
    Example:
      shardwell key change ~/store
    """
    new = store.change_key(_new_password(store), label=label, cost=key_cost)
    print_result(new, f"Changed the password. Its key is {_name(new)}.\n{_MASTER_KEY_NOTE}")
    return _warn_if_device_missing(store, removed=True)
