"""Size and speed against restic and borg, with and without encryption, all in memory."""

import statistics
from collections.abc import Mapping

from contest import OPERATIONS, Contest

import commands
import corpus
from backup_tools import ENCRYPTED, PEERS, PLAIN, installed, name_peers
from report import Report, Section, parser, reporting, show

# The least ratios: in the geometric mean, on each set, and on random data.
GOALS = {"backup": (2.5, 1.25, 2), "restore": (2, 1.1, 1.5), "scrub": (1.5, 1.5, 1.5)}
OUR_TOOLS = {"": PLAIN, ", encrypted": ENCRYPTED}


def apart_from_random(figures: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    real = dict(figures)
    random = {name: real.pop(name) for name in {"random"} & real.keys()}
    return real, random


def mean(figures: Mapping[str, float]) -> dict[str, float]:
    return {"": statistics.geometric_mean(figures.values())} if figures else {}


def add_sizes(section: Section, contest: Contest) -> None:
    sizes = contest.sizes
    rows = [["MB", *contest.names]]
    rows += [
        [name, *(f"{sizes[name, tool] / 1e6:.1f}" for tool in contest.names)]
        for name in contest.sets
    ]
    peers = [peer.name for peer in PEERS if peer.name in contest.names]
    for suffix, tool in OUR_TOOLS.items() if peers else ():
        shares = {
            name: sizes[name, tool.name] / min(sizes[name, peer] for peer in peers)
            for name in contest.sets
        }
        cells = [f"Of the smaller{suffix}", *(show(one, bold=one > 1) for one in shares.values())]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
        real, _ = apart_from_random(shares)
        what = f"Size with parity, over the smaller of restic and borg{suffix}"
        section.target(f"{what}, geometric mean", mean(real), "at most", 0.5)
        section.target(what, real, "at most", 0.8)
    section.table(rows)


def add_speeds(section: Section, contest: Contest) -> None:
    contest.add_table(section)
    for operation, (in_the_mean, on_each, on_random) in GOALS.items():
        for suffix, tool in OUR_TOOLS.items():
            what = f"{operation.capitalize()} over the faster of restic and borg{suffix}"
            real, random = apart_from_random(contest.ratios(operation, tool))
            section.target(f"{what}, geometric mean", mean(real), "at least", in_the_mean)
            section.target(what, real, "at least", on_each)
            section.target(f"{what}, random data", random, "at least", on_random)


def add_encryption(section: Section, contest: Contest) -> None:
    rows = [["Extra time", *contest.sets]]
    for operation in OPERATIONS:
        costs = {}
        for name in contest.sets:
            plain, sealed = (contest.seconds(name, operation, t.name) for t in OUR_TOOLS.values())
            costs[name] = sealed / plain - 1
        rows.append([operation, *(show(cost, "{:+.0%}") for cost in costs.values())])
        if operation != "scrub":
            section.target(
                f"What encryption adds to a {operation}", costs, "at most", 0.15, "{:.0%}"
            )
    section.table(rows)


def main(report: Report) -> None:
    tools = installed(PLAIN, ENCRYPTED, *PEERS)
    with commands.in_memory() as work, report.section("size") as section:
        name_peers(section, *PEERS)
        add_sizes(section, Contest(tools, report.options, work, timed=False))
    with commands.in_memory() as work, report.section("backup") as section:
        name_peers(section, *PEERS)
        contest = Contest(tools, report.options, work, enlarged=True)
        add_speeds(section, contest)
    with report.section("encryption") as section:
        add_encryption(section, contest)


if __name__ == "__main__":
    with reporting(corpus.with_options(parser(__doc__, rounds=1))) as started:
        main(started)
