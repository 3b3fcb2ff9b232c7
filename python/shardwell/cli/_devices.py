"""The commands that make a STORE, `init` and `attach`, and how devices are described."""

import os
import re
from collections import Counter

import click

from shardwell import Code, DeviceStatus, Status, Store
from shardwell.cli._output import Exit, human_bytes, json_option, printable, result, warn
from shardwell.cli._passwords import PASSWORD, key_cost_option
from shardwell.cli._quantity import SIZE
from shardwell.cli._results import counted, plain, table
from shardwell.cli._stores import warn_if_plain

allow_weaker_option = click.option(
    "--allow-weaker", is_flag=True, help="Go on even if the store would then survive less."
)


def survival(status: Status) -> str:
    """What the store survives as it is now, in plain words."""
    if status.survives_devices < 0:
        return "Too few good shards are left: some data cannot be read."
    present = [device for device in status.devices if device.state != "missing"]
    whole = all(device.state == "ok" for device in status.devices)
    if status.survives_shards == 0:
        return "Some data has no redundancy left: one more failure or bad sector can lose it."
    if status.survives_devices == 0:
        lines = ["It survives bit rot, but NOT the loss of a device."]
    else:
        which = "any" if whole else "a further"
        lines = [
            f"It survives bit rot, and the loss of {which} {status.survives_devices}"
            f" of its {len(present)} devices."
        ]
    disks = Counter(device.disk for device in present)
    if len(disks) == 1 and len(present) > 1:
        lines.append(
            "But they are all folders on one disk: that survives bit rot,"
            " NOT the loss of that disk.\n"
            "To survive a dead disk, give each device a disk of its own."
        )
    elif status.survives_disks < status.survives_devices:
        outcome = (
            f"survives the loss of only {counted(status.survives_disks, 'disk')}"
            if status.survives_disks
            else "does NOT survive the loss of the fullest disk"
        )
        lines.append(f"But they share {len(disks)} disks, so it {outcome}.")
    sites = {device.site for device in present}
    if len(sites) > 1 and status.survives_sites:
        lines.append(
            f"It survives the loss of any {status.survives_sites} of its {len(sites)} sites."
        )
    elif any(sites):
        lines.append("There is a site whose loss it does NOT survive.")
    return "\n".join(lines)


def room(status: Status) -> str:
    """How much more fits, and whether unequal devices leave much of their space unused."""
    if status.usable_bytes is None:
        return "No limit to its space is known."
    text = f"It has room for {human_bytes(status.usable_bytes)} more, after compression."
    devices = [one for one in status.devices if one.free_bytes is not None and not one.leaving]
    whole_disks = [one.disk for one in devices if one.total_bytes != one.capacity_bytes]
    code = Code(status.code)
    unused = sum(one.free_bytes or 0 for one in devices) - status.usable_bytes * code.n / code.k
    if (
        len(set(whole_disks)) == len(whole_disks)
        and unused > sum(one.total_bytes or 0 for one in devices) / 4
    ):
        text += (
            f" Some {human_bytes(unused)} of the larger devices would be left:"
            " a code with fewer blocks, or one more device, would use more."
        )
    return text


def device_table(devices: list[DeviceStatus]) -> str:
    """A row for each device. A column that says nothing is left out."""

    def size(size_bytes: int | None) -> str:
        return "" if size_bytes is None else human_bytes(size_bytes)

    costs_differ = len({one.read_cost for one in devices}) > 1
    rows = [
        {
            "DEVICE": str(one.number),
            "STATE": one.state + (", leaving" if one.leaving else ""),
            "USED": size(None if one.state == "missing" else one.used_bytes),
            "FREE": size(one.free_bytes),
            "CAPACITY": size(one.capacity_bytes),
            "COST": f"{one.read_cost:g}" if costs_differ else "",
            "AFR": "" if one.afr is None else f"{one.afr * 100:.3g}%",
            "SITE": one.site,
            "LOCATION": one.location + (f": {one.detail}" if one.detail else ""),
        }
        for one in devices
    ]
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    numeric = [
        i for i, name in enumerate(names) if name not in ("DEVICE", "STATE", "SITE", "LOCATION")
    ]
    return table([names, *([row[name] for name in names] for row in rows)], right=numeric)


@click.command()
@click.argument("store")
@click.argument("devices", nargs=-1, metavar="[DEVICE]...")
@click.option(
    "--code",
    metavar="SPEC",
    help="By default rs:4+2, or what suits the number of devices as that changes.",
)
@click.option("--strong-code", metavar="SPEC", help="For the trees of files and folders.")
@click.option("--inner-parity", metavar="D+P", help="Parity inside each shard, such as 62+2.")
@click.option("--chunk-size", type=SIZE, help="The mean size of a chunk.  [default: 12KiB]")
@click.option("--encrypt", is_flag=True, help="Encrypt the store, under a password.")
@key_cost_option
@PASSWORD.options
@json_option
def init(
    store: str,
    devices: tuple[str, ...],
    code: str | None,
    strong_code: str | None,
    inner_parity: str | None,
    chunk_size: int | None,
    encrypt: bool,
    key_cost: int | None,
    as_json: bool,
) -> None:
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
    with Store.create(
        store,
        devices,
        code,
        strong_code=strong_code,
        inner_parity=inner_parity,
        chunk_bytes=chunk_size,
        password=password,
        key_cost=key_cost,
    ) as created:
        warn_if_plain(created, store)
        status = created.status(max_backup_age=None)
    layout = f"{status.code} on {counted(len(status.devices), 'device')}"
    lines = [f"Made the store {printable(store)}: {layout}."]
    if encrypt:
        lines.append("It is encrypted: without its password, nobody can ever read it.")
    if not devices:
        inside = printable(os.path.join(store, "devices"))
        lines.append(
            f"The devices are inside the store, in {inside}, so deleting it deletes the data."
        )
    summary = "\n".join([*lines, room(status), survival(status)])
    result(as_json, {**plain(status), "summary": summary}, summary)


@click.command()
@click.argument("store")
@click.argument("devices", nargs=-1, required=True, metavar="DEVICE...")
@PASSWORD.options
@json_option
def attach(store: str, devices: tuple[str, ...], as_json: bool) -> Exit:
    """Make a new STORE from the devices of an existing one.

    Give the devices that survive, in any order. Nothing is written to them. If STORE exists, it
    learns where these devices are now. Exits 1 if they are too few to read everything.

    \b
    Example:
      shardwell attach ~/store /mnt/c/backup /mnt/a/backup
    """
    with Store.attach(
        store, devices, password=lambda: PASSWORD.of(store, optional=True), allow_locked=True
    ) as attached:
        status = None if attached.locked else attached.status(max_backup_age=None)
        store_id = attached._id
        warn_if_plain(attached, store)
        for warning in attached.warnings():
            warn(warning)
    if status is None:
        summary = (
            f"Attached the encrypted store {store_id} as {printable(store)}.\n"
            "Without its password, its contents went unchecked."
        )
        result(as_json, {"id": store_id, "encrypted": True, "summary": summary}, summary)
        return Exit.DONE
    present = sum(device.state != "missing" for device in status.devices)
    summary = (
        f"Attached {present} of {counted(len(status.devices), 'device')} as {printable(store)},"
        f" with {counted(status.snapshots, 'snapshot')}.\n{survival(status)}"
    )
    if status.encrypted:
        summary += f"\nIt is encrypted, and its id is {store_id}."
    too_few = status.survives_devices < 0
    if too_few:
        summary += "\nRun attach again with any other devices that you find."
    result(as_json, {**plain(status), "summary": summary}, summary)
    return Exit.FAILED if too_few else Exit.DONE
