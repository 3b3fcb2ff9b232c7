"""Size and speed against restic and borg, with and without encryption, all in memory."""

from contest import OPERATIONS, Contest

import commands
import corpus
from backup_tools import ENCRYPTED, PEERS, PLAIN, RESTIC, installed, name_peers
from report import Report, Section, parser, reporting, show

GOALS = {"backup": 2, "restore": 1.5, "scrub": 1.5}
OUR_TOOLS = {"": PLAIN, ", encrypted": ENCRYPTED}


def add_sizes(section: Section, contest: Contest) -> None:
    rows = [["MB", *contest.names]]
    rows += [
        [name, *(f"{contest.sizes[name, tool] / 1e6:.1f}" for tool in contest.names)]
        for name in contest.sets
    ]
    for suffix, tool in OUR_TOOLS.items() if RESTIC.name in contest.names else ():
        sizes = contest.sizes
        shares = {name: sizes[name, tool.name] / sizes[name, RESTIC.name] for name in contest.sets}
        cells = [f"Of restic's{suffix}", *(show(one, bold=one > 1) for one in shares.values())]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
        random = {name: shares.pop(name) for name in {"random"} & shares.keys()}
        section.target(f"Size with parity, over restic's{suffix}", shares, "under", 1)
        if tool == PLAIN:
            section.target("Size with parity, over restic's", random, "under", 1, promised=False)
    section.table(rows)


def add_speeds(section: Section, contest: Contest) -> None:
    contest.add_table(section)
    for operation in OPERATIONS:
        for suffix, tool in OUR_TOOLS.items():
            what = f"{operation.capitalize()} over the faster of restic and borg{suffix}"
            section.target(what, contest.ratios(operation, tool), "at least", GOALS[operation])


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
    with commands.in_memory() as work:
        contest = Contest(installed(PLAIN, ENCRYPTED, *PEERS), report.options, work)
    for name, add in (("size", add_sizes), ("backup", add_speeds)):
        with report.section(name) as section:
            name_peers(section, *PEERS)
            add(section, contest)
    with report.section("encryption") as section:
        add_encryption(section, contest)


if __name__ == "__main__":
    with reporting(corpus.with_options(parser(__doc__, rounds=3))) as started:
        main(started)
