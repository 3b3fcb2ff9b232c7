"""libshardwell_isal against ISA-L, through the same calls, and the C interface against C++."""

import statistics

from isas import isa_sections
from ratios import Results
from report import Report, Section, parser, reporting

PEER = "ISA-L"
TABLES = {
    "encode": "Encode, GB/s",
    "repair": "Repair, GB/s",
    "vandermonde": "Encode with `gf_gen_rs_matrix`, GB/s",
    "update": "`ec_encode_data_update`, GB/s",
    "raid": "RAID parity, GB/s",
    "prepare": "Invert, and make tables",
}


def rate(section: Section, results: Results, isa: str) -> None:
    section.peer(PEER, results.context.get(PEER))
    ratios = {
        name: results.rate(section, heading, [PEER], prefix=name).ratios
        for name, heading in TABLES.items()
        if results.cases(name)
    }
    interface = results.rate(section, "Through C, GB/s", ["C++"], prefix="interface")
    if section.missing:
        return
    dense = {name: ratios[name] for name in ("encode", "repair")}
    every = {f"{name} {case}": r for name, one in dense.items() for case, r in one.items()}
    means = {
        name: statistics.geometric_mean(r for case, r in one.items() if case.endswith("iB"))
        for name, one in dense.items()
    }
    costs = {case: 1 / ratio - 1 for case, ratio in interface.ratios.items()}
    section.target(f"ISA-L's calls over ISA-L, geometric mean, {isa}", means, "at least", 1.2)
    section.target(f"ISA-L's calls over ISA-L, every case, {isa}", every, "at least", 0.95)
    section.target(f"Cost of the C interface at 4 KiB, {isa}", costs, "under", 0.03, "{:.1%}")


def main(report: Report) -> None:
    program, rounds = report.options.build / "bench/bench_c_libraries", report.options.rounds
    for isa, section in isa_sections(report, "c"):
        env = {"SHARDWELL_ISA": isa}
        results = Results().run(
            program, "-^interface", repetitions=rounds, min_seconds=0.01, env=env
        )
        # A difference of a percent or two takes many more samples to see, and several processes,
        # because the random place of a stack moves it by as much.
        for _ in range(12):
            results.run(program, "^interface", repetitions=rounds, min_seconds=0.005, env=env)
        rate(section, results, isa)


if __name__ == "__main__":
    with reporting(parser(__doc__, rounds=7)) as started:
        main(started)
