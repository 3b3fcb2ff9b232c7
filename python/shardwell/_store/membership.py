"""A store's devices over the years: adding, replacing, retiring and rebalancing."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, TypeAlias

from shardwell._arguments import unsigned
from shardwell._core import membership as native
from shardwell._errors import InvalidArgument
from shardwell._record import Record
from shardwell._store import options as to
from shardwell._store.healing import new_spec_of
from shardwell._store.open_store import OpenStore
from shardwell._store.options import Observer, Path
from shardwell._store.results import DeviceStatus, build

if TYPE_CHECKING:
    from shardwell._codes.shards import Code

__all__ = ["DeviceSpec", "MoveReport"]


@dataclass(frozen=True)
class DeviceSpec:
    """A device and what the store is told about it. Wherever one is taken, so is its text, such as
    "/mnt/a,capacity=4TB,site=home,read-cost=10,afr=1.5%", or a plain path.

    `afr` is the chance that it fails within a year. `read_cost` is by default 1 for a
    folder and 10 for a URL.
    """

    location: Path
    _: KW_ONLY
    capacity_bytes: int | None = None
    site: str = ""
    read_cost: float | None = None
    afr: float | None = None

    def __post_init__(self) -> None:
        str(self)

    @classmethod
    def parse(cls, text: str) -> DeviceSpec:
        return cls(**native.parse_spec(to.text(text, "a device")))

    def __str__(self) -> str:
        capacity = self.capacity_bytes
        return native.spec_text(
            to.text(self.location, "a device"),
            None if capacity is None else unsigned(capacity, "capacity_bytes", 63),
            to.text(self.site, "a site"),
            _real(self.read_cost, "read_cost"),
            _real(self.afr, "afr"),
        )


class MoveReport(Record):
    """The shards that were rebuilt or moved, or in a dry run would be. `arenas_lost` have too few
    good shards to rebuild from, and a scrub names the snapshots that need them.
    `arenas_to_recode` still have an older code, which takes the password and every device to
    change. A rebalance left `arenas_held` where they are, since they would survive less."""

    shards: int
    read_bytes: int
    written_bytes: int
    arenas_lost: int
    arenas_recoded: int
    arenas_to_recode: int
    arenas_held: int


NewDevice: TypeAlias = Path | DeviceSpec
DeviceRef: TypeAlias = int | Path | DeviceStatus


def _real(value: float | None, what: str) -> float | None:
    if value is None or isinstance(value, int | float):
        return value
    raise InvalidArgument(f"{what} must be a number, not {value!r}")


def spec_text(device: NewDevice) -> bytes:
    """A path object is only ever a path, whatever commas it has."""
    if isinstance(device, os.PathLike):
        device = DeviceSpec(device)
    return to.text(str(device) if isinstance(device, DeviceSpec) else device, "a device")


def spec_texts(devices: NewDevice | Iterable[NewDevice]) -> list[bytes]:
    if isinstance(devices, str | bytes) or not isinstance(devices, Iterable):
        return [spec_text(devices)]
    return [spec_text(device) for device in devices]


def _name(device: DeviceRef) -> bytes:
    if isinstance(device, DeviceStatus):
        device = device.number
    if isinstance(device, int):
        return b"%d" % unsigned(device, "a device's number", 32)
    name = spec_text(device)
    return os.path.join(b".", name) if isinstance(device, os.PathLike) and name.isdigit() else name


class Membership(OpenStore):
    """The methods of `Store` that change its devices.

    A device is named by its number or its last location. All of these may run beside backups and
    gc. If one is stopped, nothing is lost, and the same call goes on from where it was. Without
    `allow_weaker`, each refuses a change after which the store would survive fewer devices, disks
    or sites. A default code follows the number of devices.
    """

    def devices(self) -> list[DeviceStatus]:
        """Which devices there are. Unlike `status`, it does not say which have damage."""
        return [build(DeviceStatus, fields) for fields in native.list_devices(self._native)]

    def add_device(
        self, device: NewDevice, *, code: Code | str | None = None, allow_weaker: bool = False
    ) -> int:
        """Make an empty folder a device, and return its number. New data goes there at once, and
        old data when `rebalance` moves it. Adding one that is being retired calls that off.
        `code`, as in `recode`, is the store's from then on."""
        return native.add(self._native, spec_text(device), new_spec_of(code), bool(allow_weaker))

    def set_device(self, device: DeviceRef, properties: str, *, allow_weaker: bool = False) -> None:
        """Change the properties that a text such as "capacity=8TB,site=office" names. One with
        nothing after its "=" is unsaid again."""
        native.update(
            self._native, _name(device), to.text(properties, "the properties"), bool(allow_weaker)
        )

    def replace_device(
        self,
        old: DeviceRef,
        new: NewDevice,
        *,
        one_device_at_a_time: bool = False,
        force: bool = False,
        allow_weaker: bool = False,
        dry_run: bool = False,
        progress: Observer | None = None,
    ) -> MoveReport:
        """Fill the empty `new` with the shards of `old`: copied where they can be read, and
        otherwise rebuilt. It takes the number and the site of `old`, which is never used again.

        If `old` is missing and some arenas cannot be rebuilt without it, the rest are, it stays
        listed, and `Unrecoverable` is raised. `force` gives those arenas up.
        """
        options = native.MoveOptions(
            bool(one_device_at_a_time), bool(force), bool(dry_run), bool(allow_weaker)
        )
        return MoveReport(
            **native.replace(self._native, _name(old), spec_text(new), options, progress)
        )

    def retire_device(
        self,
        device: DeviceRef,
        *,
        one_device_at_a_time: bool = False,
        force: bool = False,
        allow_weaker: bool = False,
        dry_run: bool = False,
        progress: Observer | None = None,
    ) -> MoveReport:
        """Like `replace_device`, but the other devices take the shards, and old data is recoded
        if the code changes. Without `force`, it refuses if they lack the room."""
        options = native.MoveOptions(
            bool(one_device_at_a_time), bool(force), bool(dry_run), bool(allow_weaker)
        )
        return MoveReport(**native.retire(self._native, _name(device), options, progress))

    def rebalance(
        self,
        *,
        one_device_at_a_time: bool = False,
        allow_weaker: bool = False,
        dry_run: bool = False,
        progress: Observer | None = None,
    ) -> MoveReport:
        """Recode and move old data until it is coded and spread as new data would be, and each
        device has its share. It needs every device. In a store that is `locked`, it only moves."""
        options = native.MoveOptions(
            bool(one_device_at_a_time), False, bool(dry_run), bool(allow_weaker)
        )
        return MoveReport(**native.rebalance(self._native, options, progress))
