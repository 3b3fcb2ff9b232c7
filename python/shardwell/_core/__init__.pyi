from . import codes, device, gf, shamir, shard, simd, store, tune

__all__ = ["codes", "device", "gf", "shamir", "shard", "simd", "store", "tune"]
