from . import analysis, codes, device, gf, keys, membership, plan, shamir, shard, simd, store, tune

__all__ = [
    "analysis",
    "codes",
    "device",
    "gf",
    "keys",
    "membership",
    "plan",
    "shamir",
    "shard",
    "simd",
    "store",
    "tune",
]
