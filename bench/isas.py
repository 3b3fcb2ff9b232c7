"""The instruction sets under which the kernels are compared with their peers."""

import os

import shardwell


def compared_isas() -> list[str]:
    """The set in use and, unless SHARDWELL_ISA chose that, AVX2, the best that many CPUs have."""
    isas = [shardwell.active_isa()]
    if not os.environ.get("SHARDWELL_ISA") and "avx2" in shardwell.available_isas():
        isas.append("avx2")
    return list(dict.fromkeys(isas))
