"""What a command takes when it has next to nothing to do. Keys have each tool's default cost."""

import sys

import commands
from backup_tools import ENCRYPTED, PEERS, PLAIN, Repository, installed, name_peers
from ratios import LIMIT, OURS, Results
from report import Report, parser, reporting

HELP = "`--help`"


def measure(rounds: int) -> Results:
    results = Results()
    tools = installed(PLAIN, ENCRYPTED, *PEERS)
    for _ in range(3 * rounds):
        for tool in (tool for tool in tools if tool != ENCRYPTED):
            results.add(HELP, tool.name, commands.run([*tool.program, "--help"]).seconds)
        results.add(HELP, LIMIT, commands.run([sys.executable, "-c", ""]).seconds)
    with commands.in_memory() as work:
        source = work / "source"
        source.mkdir()
        repositories = [Repository(tool, work, cheap_key=False) for tool in tools]
        for turn in range(rounds):
            (source / "file").write_text(str(turn))
            for repository in repositories:
                for case, operation in (("Back up a tiny file", "backup"), ("List", "snapshots")):
                    timing = repository.run(operation, source, turn)
                    results.add(case, repository.tool.name, timing.seconds)
    return results


def main(report: Report) -> None:
    results = measure(report.options.rounds)
    with report.section("startup") as section:
        name_peers(section, *PEERS)
        peers = [peer.name for peer in PEERS]
        rating = results.rate(section, "Whole command", peers, unrated=[ENCRYPTED.name])
        section.target("`shardwell --help`", 1 / results.best(HELP)[OURS], "about", 0.1, "{:.3f} s")
        what = "Start-up over the faster of restic and borg"
        section.target(what, rating.ratios, "at least", 1, promised=False)


if __name__ == "__main__":
    with reporting(parser(__doc__, rounds=5)) as started:
        main(started)
