"""Describes a store's devices, its free space and the failures that it survives."""

import contextlib
import errno
from collections import Counter
from collections.abc import Iterator

from shardwell import Code, DeviceStatus, IoError, Status
from shardwell.cli._formatting import counted, table
from shardwell.cli._output import human_bytes


def describe_survival(status: Status) -> str:
    """Say which failures the store survives in its present state."""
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


def describe_free_space(status: Status) -> str:
    """Say how much more data fits, and whether unequal devices leave much space unusable."""
    if status.usable_bytes is None:
        return "No limit to its space is known."
    text = f"It has room for {human_bytes(status.usable_bytes)} more, after compression."
    devices = [one for one in status.devices if one.free_bytes is not None and not one.leaving]
    whole_disks = [one.disk for one in devices if one.total_bytes != one.capacity_bytes]
    code = Code(status.code)
    unused = sum(one.free_bytes or 0 for one in devices) - status.usable_bytes * code.n / code.k
    if (
        all(one.state != "missing" for one in status.devices)
        and len(set(whole_disks)) == len(whole_disks)
        and unused > sum(one.total_bytes or 0 for one in devices) / 4
    ):
        remedy = "a code with fewer blocks, or one more device," if code.n > 2 else "another device"
        text += (
            f" Some {human_bytes(unused)} of the larger devices would be left:"
            f" {remedy} would use more."
        )
    return text


def describe_new_code(before: str, status: Status) -> list[str]:
    """Say how to get the room back, if the default code has changed to one with more parity."""
    old, new = Code(before), Code(status.code)
    # A code with more blocks than there are devices may not survive the loss of one.
    if new.n * old.k <= old.n * new.k or old.n > len(status.devices):
        return []
    return [
        f"The default code is now {status.code}, which takes {new.n / new.k:.3g} times the data's"
        f" size where {before} took {old.n / old.k:.3g}. To have more room and less protection,"
        f" run: shardwell recode STORE --code {before} --allow-weaker"
    ]


@contextlib.contextmanager
def advice_on_new_disks() -> Iterator[None]:
    """Add the way out to a "Permission denied" in the block, which makes a new device."""
    try:
        yield
    except IoError as error:
        if error.errno != errno.EACCES:
            raise
        raise IoError(
            f"{error}\nA new disk belongs to root. Check that it is mounted, and make yourself a"
            ' folder on it: sudo install -d -m 700 -o "$USER" FOLDER'
        ) from error


def device_table(devices: list[DeviceStatus]) -> str:
    """Format a row for each device. Empty columns are left out."""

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
