from . import codes, gf, shamir, shard, store, tune

__all__ = ["codes", "gf", "shamir", "shard", "store", "tune"]
