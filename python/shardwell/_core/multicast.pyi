from collections.abc import Sequence

from shardwell._arguments import ProgressCallback
from shardwell._core.store import Store
from shardwell._core.users import UserKey
from shardwell._store.results.multicast import ImageOffer, ReceiveReport, SendReport

class Channel:
    def __init__(
        self, interface: bytes, group: bytes | None, port: int | None, ttl: int, /
    ) -> None: ...

class ImageSender:
    def offer(self) -> ImageOffer: ...
    def report(self) -> SendReport: ...
    def serve(self) -> None: ...
    def stop(self) -> None: ...

def open_sender(
    store: Store,
    snapshot: bytes,
    channel: Channel,
    path: bytes,
    key: UserKey | None,
    bytes_per_second: float,
    packet_bytes: int,
    compression: int,
    wait_for: int,
    stop_after: int,
    spool_folder: bytes,
    observer: ProgressCallback | None,
    /,
) -> ImageSender: ...
def receive_image(
    digest: bytes,
    targets: Sequence[bytes],
    channel: Channel,
    key: UserKey | None,
    update: bool,
    overwrite: bool,
    timeout_seconds: float,
    cache_folder: bytes,
    observer: ProgressCallback | None,
    /,
) -> ReceiveReport: ...
