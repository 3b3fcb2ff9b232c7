"""Deploying one disk image to many machines at once, over UDP multicast."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from shardwell._arguments import (
    Path,
    ProgressCallback,
    as_bytes,
    as_bytes_list,
    as_optional_bytes,
    optional_unsigned,
    real,
    unsigned,
)
from shardwell._core import multicast as native
from shardwell._errors import InvalidArgument
from shardwell._store.open_store import OpenStore
from shardwell._store.options import SnapshotRef, encode_snapshot
from shardwell._store.private_files import UserKey, _native_key

if TYPE_CHECKING:
    from typing_extensions import Self

    from shardwell._store.results.multicast import ImageOffer, ReceiveReport, SendReport

__all__ = ["ImageSender", "receive_image"]


def _channel(interface: str, group: str | None, port: int | None, ttl: int) -> native.Channel:
    return native.Channel(
        as_bytes(interface, "the interface"),
        as_optional_bytes(group, "the group"),
        optional_unsigned(port, "the port", 16),
        unsigned(ttl, "the TTL", 31),
    )


def _serve(sender: native.ImageSender, ended: Future[None]) -> None:
    try:
        sender.serve()
    except Exception as error:
        ended.set_exception(error)
    else:
        ended.set_result(None)


def _stop(sender: native.ImageSender, thread: threading.Thread) -> None:
    sender.stop()
    if thread is not threading.current_thread():  # The garbage collector may run in any thread.
        thread.join()


class ImageSender:
    """Serves an image on a thread of its own, until it is closed. Get one from `Store.multicast`.

    Its methods may be called from any thread. Leaving a `with` block closes it, and it also
    stops once nothing refers to it.
    """

    def __init__(self, sender: native.ImageSender) -> None:
        if not isinstance(sender, native.ImageSender):
            raise InvalidArgument("get an ImageSender from Store.multicast")
        self._native = sender
        self._ended: Future[None] = Future()
        thread = threading.Thread(target=_serve, args=(sender, self._ended), daemon=True)
        thread.start()
        weakref.finalize(self, _stop, sender, thread)

    @property
    def offer(self) -> ImageOffer:
        """The image, with the digest that receivers need."""
        return self._native.offer()

    def report(self) -> SendReport:
        """Return what has been sent so far."""
        return self._native.report()

    def stop(self) -> None:
        """Make the sender stop soon, without waiting for it."""
        self._native.stop()

    def wait(self) -> SendReport:
        """Wait until `stop_after` receivers have finished, or until another thread calls `stop`.

        Raises the error that stopped the sender, if one did.
        """
        self._ended.result()
        return self.report()

    def close(self) -> None:
        """Stop the sender and wait for it, which frees its port and its compressed image."""
        self.stop()
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Multicasting(OpenStore):
    """The method of `Store` that sends an image to many machines."""

    def multicast(
        self,
        snapshot: SnapshotRef,
        *,
        interface: str,
        group: str | None = None,
        port: int | None = None,
        ttl: int = 1,
        path: Path = "",
        key: UserKey | None = None,
        bytes_per_second: float = 12.5e6,
        packet_bytes: int = 1472,
        compression: int = 3,
        wait_for: int = 0,
        stop_after: int = 0,
        spool_folder: Path = "",
        progress: ProgressCallback | None = None,
    ) -> ImageSender:
        """Read and compress an image, and start to serve it to callers of `receive_image`.

        The sender is silent until it is asked, and has no further need of the store.

        - `interface`: the only network interface to use, by its name or an IPv4 address.
        - `group`, `port`: by default 239.255.83.87 and 7387. The next port is used too.
        - `ttl`: 1 keeps packets on the local network.
        - `path`: selects the image in a snapshot of a folder.
        - `key`: a map key, which encrypts the image. An encrypted store requires one.
        - `bytes_per_second`: the limit on the rate. Heavy loss lowers the rate.
        - `packet_bytes`: the longest UDP payload.
        - `compression`: zstd's level, or 0 for none.
        - `wait_for`: hold the image back, for two minutes at most, until this many are ready.
        - `stop_after`: stop once this many receivers have finished. Zero means never.
        - `spool_folder`: where the compressed image is kept; by default in the store's cache.
        """
        sender = native.open_sender(
            self._native,
            encode_snapshot(snapshot),
            _channel(interface, group, port, ttl),
            as_bytes(path, "the path"),
            None if key is None else _native_key(key),
            real(bytes_per_second, "bytes_per_second"),
            unsigned(packet_bytes, "packet_bytes", 63),
            unsigned(compression, "compression", 31),
            unsigned(wait_for, "wait_for", 63),
            unsigned(stop_after, "stop_after", 63),
            as_bytes(spool_folder, "the spool folder"),
            progress,
        )
        return ImageSender(sender)


def receive_image(
    digest: str,
    targets: Path | Iterable[Path],
    *,
    interface: str,
    group: str | None = None,
    port: int | None = None,
    ttl: int = 1,
    key: UserKey | None = None,
    update: bool = False,
    overwrite: bool = False,
    timeout_seconds: float = 30,
    cache_folder: Path = "",
    progress: ProgressCallback | None = None,
) -> ReceiveReport:
    """Receive the image with this `digest` from `Store.multicast`, and write it to `targets`.

    It needs no store, and writes no byte that it has not verified. Targets, `update` and
    `overwrite` are as for `Store.deploy`, and an unfinished target is resumed. `group`, `port` and
    `key` must be the sender's.

    Raises `IoError` if the sender is silent for `timeout_seconds`, or if no good piece comes in ten
    times as long. `cache_folder` holds a small file for each unfinished target, and is by default
    shardwell under $XDG_CACHE_HOME or ~/.cache.
    """
    return native.receive_image(
        as_bytes(digest, "the digest"),
        as_bytes_list(targets, "a target"),
        _channel(interface, group, port, ttl),
        None if key is None else _native_key(key),
        bool(update),
        bool(overwrite),
        real(timeout_seconds, "timeout_seconds"),
        as_bytes(cache_folder, "the cache folder"),
        progress,
    )
