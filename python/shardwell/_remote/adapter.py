"""Lets the C++ engine open devices that are written in Python."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import TypeAlias

from shardwell._core import device as native
from shardwell._core.store import StoreOptions
from shardwell._dedup.adapter import Adapter
from shardwell._errors import InvalidArgument
from shardwell._remote.device import Device
from shardwell._remote.schemes import url_device

Opener: TypeAlias = Callable[[str], Device | None]


def set_opener(options: StoreOptions, open_device: Opener | None) -> None:
    """Make a store open its devices through `open_device`, and else through `url_device`.

    Each location is opened once in each process, because a forked child must not use its parent's
    connections.
    """
    if open_device is not None and not callable(open_device):
        raise InvalidArgument(f"open_device must be a function, not {open_device!r}")

    @functools.cache
    def adapter(location: str, _process: int) -> object:
        device = open_device(location) if open_device else None
        if device is None and "://" in location:
            device = url_device(location)
            if capsule := _capsule_of(device):
                return capsule
        if device is not None and not isinstance(device, Device):
            raise InvalidArgument(f"open_device must return a Device or None, not {device!r}")
        return None if device is None else Adapter(device, location)

    native.set_opener(
        options, lambda location: adapter(location, os.getpid()), open_device is not None
    )


def _capsule_of(device: Device) -> object | None:
    """Return the C++ device behind `device`, if it has one, for the engine to call without the GIL.

    One that cannot be set up goes through an Adapter, so that each call reports the cause.
    """
    from shardwell._remote.s3 import S3Device

    with contextlib.suppress(Exception):
        return device.native.capsule() if isinstance(device, S3Device) else None
    return None
