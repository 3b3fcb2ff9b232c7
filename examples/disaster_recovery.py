"""The disaster recovery code: a little wide parity over data that is already mirrored.

Mirrors serve every read and the repair of single disks. The parity, 0.3% of the data, is touched
only by writes, and saves the buckets whose two copies fail together. After Greenan, Miller, Schwarz
and Long, "Disaster Recovery Codes" (StorageSS 2007).
"""

import random

import shardwell as sw

BUCKETS = 1000
BUCKET_BYTES = 4096


class MirroredBuckets:
    """Two copies of each bucket, and one Reed-Solomon stripe across them all."""

    def __init__(self) -> None:
        self.code = sw.Code(f"rs:{BUCKETS}+3")  # Past 256 blocks, this is in GF(2^16).
        empty = bytes(BUCKET_BYTES)
        self.copies: list[list[bytes | None]] = [[empty, empty] for _ in range(BUCKETS)]
        self.parity = [bytearray(BUCKET_BYTES) for _ in range(self.code.m)]

    def write(self, bucket: int, data: bytes) -> None:
        self.code.update_parity(bucket, self.read(bucket), data, self.parity)
        self.copies[bucket] = [data, data]

    def read(self, bucket: int) -> bytes:
        return self._mirrored(bucket) or self._recover()[bucket]

    def _mirrored(self, bucket: int) -> bytes | None:
        first, second = self.copies[bucket]
        return first or second

    def _recover(self) -> list[bytes]:
        """Read one copy of everything, rebuild what has none, and mirror it all again."""
        survivors = [self._mirrored(bucket) for bucket in range(BUCKETS)]
        print(f"rebuilding {survivors.count(None)} buckets that lost both copies")
        data = self.code.repair_blocks([*survivors, *self.parity])[:BUCKETS]
        self.copies = [[block, block] for block in data]
        return data


def main() -> None:
    source = random.Random(1)
    contents = [source.randbytes(BUCKET_BYTES) for _ in range(BUCKETS)]
    store = MirroredBuckets()
    for bucket, data in enumerate(contents):
        store.write(bucket, data)

    # A rack fails: a fifth of the buckets lose one copy, and three lose both.
    for bucket in source.sample(range(BUCKETS), BUCKETS // 5):
        store.copies[bucket][source.randrange(2)] = None
    for bucket in source.sample(range(BUCKETS), 3):
        store.copies[bucket] = [None, None]

    assert [store.read(bucket) for bucket in range(BUCKETS)] == contents
    print(f"all {BUCKETS} buckets are intact, for {store.code.m / BUCKETS:.1%} more space")


if __name__ == "__main__":
    main()
