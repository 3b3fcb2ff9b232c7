"""The instruction sets under which the kernels are compared with their peers."""

import os
from collections.abc import Iterator

import shardwell
from report import Report, Section


def compared_isas() -> list[str]:
    """The active instruction set, and also AVX2 unless SHARDWELL_ISA is set.

    AVX2 is added because it is the best that many CPUs have.
    """
    isas = [shardwell.active_isa()]
    if not os.environ.get("SHARDWELL_ISA") and "avx2" in shardwell.available_isas():
        isas.append("avx2")
    return list(dict.fromkeys(isas))


def isa_sections(report: Report, name: str) -> Iterator[tuple[str, Section]]:
    """Yields a section for each instruction set, so a run keeps the results of those it lacks."""
    for isa in compared_isas():
        with report.section(f"{name}-{isa}") as section:
            print(f"\nWith {isa}:")
            yield isa, section
