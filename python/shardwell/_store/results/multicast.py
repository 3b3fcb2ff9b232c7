"""The reports of sending and receiving disk images by multicast."""

from dataclasses import dataclass

from shardwell._store.results.images import DeployedTarget

__all__ = ["ImageOffer", "ReceiveReport", "SendReport"]


@dataclass(frozen=True)
class ImageOffer:
    """The image that an `ImageSender` offers."""

    digest: str
    """What receivers must be given. It depends only on the stored image and the key."""
    snapshot: str
    encrypted: bool
    size_bytes: int
    allocated_bytes: int
    compressed_bytes: int
    """All the pieces, with the manifest that lists them."""
    pieces: int


@dataclass(frozen=True)
class SendReport:
    """What an `ImageSender` has done so far."""

    sent_bytes: int
    """The UDP payload of all packets, of every kind."""
    sent_packets: int
    dropped_packets: int
    """Those that arrived damaged, or were for another image."""
    receivers: int
    """A receiver that is started again counts again."""
    finished_receivers: int
    slowdowns: int
    """How often loss has made the sender lower its rate."""


@dataclass(frozen=True)
class ReceiveReport:
    """What `receive_image` fetched, and wrote to each target."""

    size_bytes: int
    allocated_bytes: int
    pieces: int
    """The pieces of data that some target lacked."""
    fetched_bytes: int
    """The compressed size of those `pieces`."""
    dropped_packets: int
    """Those that were damaged, or came from another sender."""
    rejected_pieces: int
    """Those that failed verification, and were fetched again."""
    targets: list[DeployedTarget]
