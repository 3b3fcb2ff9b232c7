"""The instruction sets under which the kernels are compared with their peers."""

import os
from collections.abc import Iterator

import shardwell
from report import Report, Section


def compared_isas() -> list[str]:
    """The set in use and, unless SHARDWELL_ISA chose that, AVX2, the best that many CPUs have."""
    isas = [shardwell.active_isa()]
    if not os.environ.get("SHARDWELL_ISA") and "avx2" in shardwell.available_isas():
        isas.append("avx2")
    return list(dict.fromkeys(isas))


def isa_sections(report: Report, name: str, title: str) -> Iterator[tuple[str, Section]]:
    """Each set has a section of its own, so a run leaves alone those that its CPU lacks."""
    for isa in compared_isas():
        with report.section(f"{name} {isa}") as section:
            section.text(f"### {title} with {isa}")
            yield isa, section
