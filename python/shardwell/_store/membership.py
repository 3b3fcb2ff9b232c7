"""Adding, replacing, retiring and rebalancing a store's devices."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, TypeAlias

from shardwell._arguments import Path, ProgressCallback, as_bytes, optional_unsigned, unsigned
from shardwell._core import membership as native
from shardwell._errors import InvalidArgument
from shardwell._store.open_store import OpenStore
from shardwell._store.options import encode_new_code

if TYPE_CHECKING:
    from shardwell._codes.shards import Code
    from shardwell._store.results.healing import MoveReport
    from shardwell._store.results.status import DeviceStatus


__all__ = ["DeviceSpec"]


@dataclass(frozen=True)
class DeviceSpec:
    """A device's location and properties.

    Any argument that takes a `DeviceSpec` also takes a plain path, or text such as
    "/mnt/a,capacity=4TB,site=home,read-cost=10,afr=1.5%". `str()` gives that text.

    `afr` is the chance that the device fails within a year. `read_cost` is by default 1 for a
    folder and 10 for a URL. A property that is out of range raises `InvalidArgument`.
    """

    location: Path
    _: KW_ONLY
    capacity_bytes: int | None = None
    site: str = ""
    read_cost: float | None = None
    afr: float | None = None

    def __post_init__(self) -> None:
        str(self)  # Formatting validates the properties.

    @classmethod
    def parse(cls, text: str) -> DeviceSpec:
        """Parse text such as "/mnt/a,capacity=4TB". Raises `InvalidArgument` if it is malformed."""
        return cls(**native.parse_spec(as_bytes(text, "a device")))

    def __str__(self) -> str:
        return native.spec_text(
            as_bytes(self.location, "a device"),
            optional_unsigned(self.capacity_bytes, "capacity_bytes", 63),
            as_bytes(self.site, "a site"),
            _real(self.read_cost, "read_cost"),
            _real(self.afr, "afr"),
        )


NewDevice: TypeAlias = Path | DeviceSpec
DeviceRef: TypeAlias = "int | Path | DeviceStatus"


def _real(value: float | None, what: str) -> float | None:
    if value is None or isinstance(value, int | float):
        return value
    raise InvalidArgument(f"{what} must be a number, not {value!r}")


def spec_text(device: NewDevice) -> bytes:
    """Encode a device for the extension. Commas in a path object never start properties."""
    if isinstance(device, os.PathLike):
        device = DeviceSpec(device)
    return as_bytes(str(device) if isinstance(device, DeviceSpec) else device, "a device")


def spec_texts(devices: NewDevice | Iterable[NewDevice]) -> list[bytes]:
    """Apply `spec_text` to each device. A single device counts as a list of one."""
    if isinstance(devices, str | bytes) or not isinstance(devices, Iterable):
        return [spec_text(devices)]
    return [spec_text(device) for device in devices]


def _encode_device(device: DeviceRef) -> bytes:
    """Encode a device's number or location.

    A path object such as `3` becomes `./3`, to differ from the number.
    """
    from shardwell._store.results.status import DeviceStatus

    if isinstance(device, DeviceStatus):
        device = device.number
    if isinstance(device, int):
        return b"%d" % unsigned(device, "a device's number", 32)
    name = spec_text(device)
    return os.path.join(b".", name) if isinstance(device, os.PathLike) and name.isdigit() else name


class Membership(OpenStore):
    """The methods of `Store` that change its devices.

    A device is identified by its number or by its last location. These methods may run during
    backups and gc. If one is interrupted, nothing is lost, and the same call resumes it. Unless
    `allow_weaker` is true, each refuses a change after which the store would survive the loss of
    fewer devices, disks or sites. A default code follows the number of devices.
    """

    def devices(self) -> list[DeviceStatus]:
        """Return the store's devices. Unlike `status`, this does not report which have damage."""
        return native.list_devices(self._native)

    def add_device(
        self, device: NewDevice, *, code: Code | str | None = None, allow_weaker: bool = False
    ) -> int:
        """Add an empty folder or bucket as a device, and return its number.

        New data is placed on it at once, and old data when `rebalance` moves it. Adding a device
        that is being retired cancels the retirement. `code`, as in `recode`, becomes the store's
        code.
        """
        return native.add(
            self._native, spec_text(device), encode_new_code(code), bool(allow_weaker)
        )

    def set_device(self, device: DeviceRef, properties: str, *, allow_weaker: bool = False) -> None:
        """Change a device's properties, given as text such as "capacity=8TB,site=office".

        A property with nothing after its "=" is cleared, and one that is not named stays as it is.
        """
        native.update(
            self._native,
            _encode_device(device),
            as_bytes(properties, "the properties"),
            bool(allow_weaker),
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
        progress: ProgressCallback | None = None,
    ) -> MoveReport:
        """Move the shards of `old` to the empty device `new`, rebuilding those that cannot be read.

        The new device takes over the number and the site of `old`, which is never used again.

        If `old` is missing and some arenas cannot be rebuilt without it, the others are rebuilt,
        `old` stays listed, and `Unrecoverable` is raised. `force` abandons those arenas.
        """
        options = native.MoveOptions(
            bool(one_device_at_a_time), bool(force), bool(dry_run), bool(allow_weaker)
        )
        return native.replace(self._native, _encode_device(old), spec_text(new), options, progress)

    def retire_device(
        self,
        device: DeviceRef,
        *,
        one_device_at_a_time: bool = False,
        force: bool = False,
        allow_weaker: bool = False,
        dry_run: bool = False,
        progress: ProgressCallback | None = None,
    ) -> MoveReport:
        """Move a device's shards to the other devices, and remove it from the store.

        It works like `replace_device`, and also recodes old data if the code changes. Without
        `force`, it refuses if the other devices lack the space.
        """
        options = native.MoveOptions(
            bool(one_device_at_a_time), bool(force), bool(dry_run), bool(allow_weaker)
        )
        return native.retire(self._native, _encode_device(device), options, progress)

    def rebalance(
        self,
        *,
        one_device_at_a_time: bool = False,
        allow_weaker: bool = False,
        dry_run: bool = False,
        progress: ProgressCallback | None = None,
    ) -> MoveReport:
        """Recode and move old data until it is coded and placed as new data would be.

        It needs every device. In a store that is `locked`, it moves shards but does not recode.
        """
        options = native.MoveOptions(
            bool(one_device_at_a_time), False, bool(dry_run), bool(allow_weaker)
        )
        return native.rebalance(self._native, options, progress)
