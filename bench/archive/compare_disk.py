"""Speed against restic and borg, with the repositories and the restored files on disk."""

from contest import OPERATIONS, Contest

import commands
import corpus
from backup_tools import PEERS, PLAIN, installed, name_peers
from report import Report, parser, reporting


def main(report: Report) -> None:
    with commands.scratch(report.options.build) as work:
        contest = Contest(installed(PLAIN, *PEERS), report.options, work)
    with report.section("disk") as section:
        name_peers(section, *PEERS)
        contest.add_table(section)
        for operation in OPERATIONS:
            what = f"{operation.capitalize()} on disk, over the faster of restic and borg"
            section.target(what, contest.ratios(operation, PLAIN), "at least", 1, promised=False)


if __name__ == "__main__":
    with reporting(corpus.with_options(parser(__doc__, rounds=1))) as started:
        main(started)
