"""Which instruction sets the kernels can use."""

from shardwell._core import simd

__all__ = ["active_isa", "available_isas"]


def active_isa() -> str:
    """The instruction set in use: the one that `SHARDWELL_ISA` names, or else this CPU's best.

    Raises InvalidArgument if the variable names none that this CPU runs.
    """
    return simd.active_isa()


def available_isas() -> list[str]:
    """The instruction sets that this CPU runs, from `scalar` to the best."""
    return simd.available_isas()
