from . import codes, device, gf, keys, membership, shamir, shard, simd, store, tune

__all__ = [
    "codes",
    "device",
    "gf",
    "keys",
    "membership",
    "shamir",
    "shard",
    "simd",
    "store",
    "tune",
]
