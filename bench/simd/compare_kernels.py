"""A 64 KiB region times a constant, against the best of GF-Complete's methods."""

from isas import isa_sections
from ratios import Rating, Results
from report import Report, Section, parser, reporting

PEER = "GF-Complete"
ENOUGH_OF_LIMIT = 0.9


def add_targets(section: Section, rating: Rating, isa: str) -> None:
    """A case that comes within a tenth of the limit passes whatever its ratio."""
    goals: dict[tuple[str, ...], float] = {}
    if isa.startswith("gfni"):
        goals = {("4", "8"): 3, ("16", "32"): 5}
    elif isa == "avx2":
        goals = {("4", "8", "16", "32"): 1.5}
    for widths, goal in goals.items():
        ratios = {
            case: ratio
            for case, ratio in rating.ratios.items()
            if "multiply" in case and case.split()[0].removeprefix("w=") in widths
        }
        excused = [case for case in ratios if rating.shares[case] >= ENOUGH_OF_LIMIT]
        what = f"A region times a constant over GF-Complete, w={', '.join(widths)}, {isa}"
        section.target(what, ratios, "at least", goal, excuse=("or 90% of the limit", excused))


def main(report: Report) -> None:
    program, rounds = report.options.build / "bench/bench_kernels", report.options.rounds
    for isa, section in isa_sections(report, "kernels"):
        env = {"SHARDWELL_ISA": isa}
        results = Results().run(program, repetitions=rounds, min_seconds=0.01, env=env)
        section.peer(PEER, "")  # GF-Complete does not report its version.
        add_targets(section, results.rate(section, "GB/s", [PEER]), isa)


if __name__ == "__main__":
    with reporting(parser(__doc__, rounds=11)) as started:
        main(started)
