"""The arithmetic of cutting a stream into segments, each of which is encoded on its own."""

from typing import TypedDict

from shardwell._core.fragments import HEADER_BYTES


class SegmentInfo(TypedDict):
    """The lengths to pass to `encode`, and those of the fragments that it then returns."""

    segment_size: int
    last_segment_size: int
    fragment_size: int
    last_fragment_size: int
    num_segments: int


def segment_info(k: int, data_bytes: int, segment_bytes: int) -> SegmentInfo:
    """A last segment of fewer than `k` bytes joins the one before it."""
    count = -(-data_bytes // segment_bytes)
    if count > 1 and data_bytes - (count - 1) * segment_bytes < k:
        count -= 1
    if count == 1:
        segment_bytes = data_bytes
    last_bytes = data_bytes - (count - 1) * segment_bytes
    return {
        "segment_size": segment_bytes,
        "last_segment_size": last_bytes,
        "fragment_size": HEADER_BYTES + -(-segment_bytes // k),
        "last_fragment_size": HEADER_BYTES + -(-last_bytes // k),
        "num_segments": count,
    }


def parts_of_range(first: int, last: int, info: SegmentInfo) -> dict[int, tuple[int, int]]:
    """For each segment that holds some of the bytes `first` to `last`, the first and last there."""
    size, final = info["segment_size"], info["num_segments"] - 1
    # The last segment may be longer than the others.
    start, end = min(first // size, final), min(last // size, final)
    return {
        segment: (max(first - segment * size, 0), last - end * size if segment == end else size - 1)
        for segment in range(start, end + 1)
    }
