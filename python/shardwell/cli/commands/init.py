"""The `init` command."""

import os
import re
from typing import Any

import click

from shardwell import Store
from shardwell.cli._chunk_format import format_options
from shardwell.cli._device_text import advice_on_new_disks, describe_free_space, describe_survival
from shardwell.cli._formatting import counted
from shardwell.cli._options import SIZE
from shardwell.cli._output import print_result, printable
from shardwell.cli._passwords import PASSWORD, key_cost_option
from shardwell.cli._store_command import warn_if_plain


@click.command()
@click.argument("store")
@click.argument("devices", nargs=-1, metavar="[DEVICE]...")
@click.option(
    "--code",
    metavar="SPEC",
    help="The erasure code. By default it follows the number of devices: rs:4+2 for six.",
)
@click.option(
    "--strong-code", metavar="SPEC", help="A stronger code for the trees of files and folders."
)
@click.option("--inner-parity", metavar="D+P", help="Parity inside each shard, such as 62+2.")
@click.option(
    "--chunk-size", "chunk_bytes", type=SIZE, help="The mean size of a chunk.  [default: 12KiB]"
)
@format_options
@click.option("--encrypt", is_flag=True, help="Encrypt the store, under a password.")
@key_cost_option
@PASSWORD.options
def init(store: str, devices: tuple[str, ...], encrypt: bool, **options: Any) -> None:
    """Make a new store.

    STORE is a small local folder that says where the devices are. Each DEVICE is an empty folder,
    made if absent, and best on a disk of its own. With none, six are made inside STORE.
    A DEVICE may have properties, as in /mnt/a,capacity=4TB,site=home,read-cost=10,afr=1.5%.

    \b
    Example:
      shardwell init ~/store /mnt/a/backup /mnt/b/backup /mnt/c/backup
    """
    if PASSWORD.is_an_option and not encrypt:
        raise click.UsageError("a password was given, but not --encrypt")
    for device in devices:
        if re.match(r",?(capacity|site|read[-_]cost|afr)=[^/]*$", device, re.IGNORECASE):
            raise click.UsageError(
                f"'{printable(device)}' is a property. Join it to its device with a comma and no"
                " space, as in /mnt/a,site=home"
            )
    password = (lambda: PASSWORD.new(store)) if encrypt else None
    with advice_on_new_disks():
        created = Store.create(store, devices, password=password, **options)
    with created:
        warn_if_plain(created, store)
        status = created.status(max_backup_age=None)
    layout = f"{status.code} on {counted(len(status.devices), 'device')}"
    lines = [f"Made the store {printable(store)}: {layout}."]
    if encrypt:
        lines.append(
            "It is encrypted: without its password, nobody can ever read it."
            " Keep a copy of the password away from this machine."
        )
    if not devices:
        inside = printable(os.path.join(store, "devices"))
        lines.append(
            f"The devices are inside the store, in {inside}, so deleting it deletes the data."
        )
    summary = "\n".join([*lines, describe_free_space(status), describe_survival(status)])
    print_result({**vars(status), "summary": summary}, summary)
