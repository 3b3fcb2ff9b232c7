"""Size and speed against restic and borg, on the corpus of make-corpus.

Every version of a set is backed up in turn, from the same path and with fresh times. The last is
then restored and compared with its source, and the repository is scrubbed. The tools take turns.
A tool's start-up is what the same command takes on a repository of one tiny file.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import commands
import corpus
import ratios
from commands import SHARDWELL, Command

OPERATIONS = ("backup", "restore", "scrub")
TINY = "start-up"


class Tool(NamedTuple):
    """Backup runs in the source and restore in the target. {repository} and {n} are filled in."""

    name: str
    program: Command
    init: str
    backup: str
    restore: str
    scrub: str


PLAIN = Tool(
    ratios.OURS,
    SHARDWELL,
    init="init {repository} --code rs:4+2",
    backup="backup {repository} .",
    restore="restore {repository} latest .",
    scrub="scrub {repository}",
)
ENCRYPTED = PLAIN._replace(name="encrypted", init=f"{PLAIN.init} --encrypt")
TOOLS = (
    PLAIN,
    ENCRYPTED,
    Tool(
        "restic",
        ["restic", "--quiet"],
        init="-r {repository} init",
        backup="-r {repository} backup .",
        restore="-r {repository} restore latest --sparse --target .",
        scrub="-r {repository} check --read-data",
    ),
    Tool(
        "borg",
        ["borg"],
        init="init --encryption none {repository}",
        backup="create --compression zstd,3 {repository}::{n} .",
        restore="extract --sparse {repository}::{n}",
        scrub="check --verify-data {repository}",
    ),
)


class Repository:
    """One tool's repository and cache."""

    def __init__(self, tool: Tool, work: Path) -> None:
        self.tool = tool
        self._home = work / tool.name
        self._blank = work / f"{tool.name}.blank"
        self._home.mkdir()
        self.run("init", work, 0)
        self._home.rename(self._blank)

    def reset(self) -> None:
        """A copy and not a new one, since each init of restic gives its key another cost."""
        commands.remove(self._home)
        shutil.copytree(self._blank, self._home)

    def run(self, operation: str, cwd: Path, version: int) -> float:
        words = getattr(self.tool, operation).split()
        filled = [word.format(repository=self._home / "repository", n=version) for word in words]
        env = {
            "RESTIC_PASSWORD": "benchmark",
            "RESTIC_CACHE_DIR": str(self._home / "cache"),
            "BORG_BASE_DIR": str(self._home / "cache"),
        }
        if self.tool == ENCRYPTED:
            env["SHARDWELL_PASSWORD"] = "benchmark"
        os.sync()  # No command pays for what an earlier one left unwritten.
        return commands.run([*self.tool.program, *filled], cwd, env).seconds

    def size_bytes(self) -> int:
        """Of all its files, without shardwell's cache, as the peers keep theirs elsewhere."""
        top = self._home / "repository"
        files = (path for path in top.rglob("*") if top / "cache" not in path.parents)
        return sum(path.stat().st_size for path in files if path.is_file())


class Contest:
    """The samples taken in one working folder."""

    def __init__(self, tools: list[Tool], work: Path) -> None:
        self._source, self._target, self._tiny = work / "source", work / "target", work / "tiny"
        self._tiny.write_text("x")
        self._repositories = [Repository(tool, work) for tool in tools]
        self._names = [tool.name for tool in tools]
        self._seconds: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        self._sizes: dict[tuple[str, str], list[int]] = defaultdict(list)

    def measure(self, name: str, versions: list[Path]) -> None:
        """Take one sample of each operation of each tool, and then one of their start-up."""
        for case, sources in ((name, versions), (TINY, [self._tiny])):
            self._back_up(case, sources)
            for repository in self._repositories:
                self._read_back(case, repository, len(sources))
        self._repositories.append(self._repositories.pop(0))

    def _back_up(self, case: str, versions: list[Path]) -> None:
        for repository in self._repositories:
            repository.reset()
            self._seconds[case, "backup", repository.tool.name].append(0)
        for number, version in enumerate(versions, 1):
            commands.remove(self._source)
            self._source.mkdir()
            commands.run(["cp", "-r", version, self._source / "data"])
            for repository in self._repositories:
                seconds = repository.run("backup", self._source, number)
                self._seconds[case, "backup", repository.tool.name][-1] += seconds

    def _read_back(self, case: str, repository: Repository, version: int) -> None:
        name = repository.tool.name
        self._sizes[case, name].append(repository.size_bytes())
        self._target.mkdir()
        for operation in ("restore", "scrub"):
            seconds = repository.run(operation, self._target, version)
            self._seconds[case, operation, name].append(seconds)
        commands.require_same(self._source, self._target)
        commands.remove(self._target)

    def print_sizes(self, sets: dict[str, list[Path]]) -> None:
        rows = [["MB", *self._names, "of restic's"]]
        for case in sets:
            sizes = {name: statistics.median(self._sizes[case, name]) for name in self._names}
            share = f"{sizes[ratios.OURS] / sizes['restic']:.2f}" if "restic" in sizes else ""
            rows.append([case, *(f"{size / 1e6:.1f}" for size in sizes.values()), share])
        print("\nRepository size. shardwell's includes its parity; the peers have none\n")
        ratios.print_rows(rows)

    def print_speeds(self, title: str, sets: dict[str, list[Path]]) -> None:
        rows = [["seconds", *self._names, "ratio", "encrypted", "with start-up"]]
        for operation in OPERATIONS:
            start_up = self._medians(TINY, operation)
            for case, versions in sets.items():
                whole = self._medians(case, operation)
                count = len(versions) if operation == "backup" else 1
                net = [all_ - count * fixed for all_, fixed in zip(whole, start_up, strict=True)]
                cells = [f"{seconds:.2f}" for seconds in net]
                leads = [lead(net[0], net[2:]), lead(net[1], net[2:]), lead(whole[0], whole[2:])]
                rows.append([f"{operation} {case}", *cells, *leads])
            rows.append([f"{operation} {TINY}", *(f"{s:.2f}" for s in start_up), "", "", ""])
        print(f"\n{title}: medians less start-up, and the faster peer's time over ours\n")
        ratios.print_rows(rows)

    def _medians(self, case: str, operation: str) -> list[float]:
        return [statistics.median(self._seconds[case, operation, name]) for name in self._names]


def lead(ours: float, peers: list[float]) -> str:
    """The best peer's time over ours."""
    if not peers:
        return ""
    return f"{min(peers) / ours:.1f}" if min(ours, *peers) > 0 else "in the noise"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the disk's figures are taken in this folder")
    corpus.add_options(parser)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--places", nargs="+", choices=("memory", "disk"))
    arguments = parser.parse_args()
    sets = corpus.versions(arguments)
    tools = [tool for tool in TOOLS if shutil.which(tool.program[0])]
    for tool in TOOLS:
        if tool not in tools:
            print(f"{tool.name} was not found, so it is left out")
    print("restic encrypts, which it cannot be told not to. borg here does not.")
    folders = {"memory": Path("/dev/shm"), "disk": arguments.build.resolve()}
    for number, place in enumerate(arguments.places or folders):
        with tempfile.TemporaryDirectory(prefix="compare-backup-", dir=folders[place]) as work:
            contest = Contest(tools, Path(work))
            for _ in range(arguments.rounds):
                for name, versions in sets.items():
                    contest.measure(name, versions)
        if number == 0:
            contest.print_sizes(sets)
        contest.print_speeds("In memory" if place == "memory" else "On disk", sets)


if __name__ == "__main__":
    main()
