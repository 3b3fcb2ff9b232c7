from . import codes, gf, shamir, shard, simd, store, tune

__all__ = ["codes", "gf", "shamir", "shard", "simd", "store", "tune"]
