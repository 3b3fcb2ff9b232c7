"""Backup, restore and scrub by several tools, which take turns, on the corpus of make-corpus.

Every version of a set is backed up in turn, from the same path and with fresh times. The last is
then restored, and the repository is scrubbed. Each tool's start-up time is subtracted. It is
estimated as the time of the same command on a repository of one tiny file. The time to load a
Python program varies by more than the shortest commands take, so that part is measured in each run.
"""

import argparse
import itertools
import math
import statistics
from collections import defaultdict
from pathlib import Path

import commands
import corpus
from backup_tools import ENCRYPTED, PEERS, PLAIN, Repository, Timing, Tool
from ratios import LIMIT, OURS
from report import Section, show, show_ratio

OPERATIONS = ("backup", "restore", "scrub")
_TINY = "start-up"
_TINY_VERSIONS = 4
_REPEATS = 3


class Contest:
    def __init__(
        self,
        tools: list[Tool],
        options: argparse.Namespace,
        work: Path,
        *,
        timed: bool = True,
        enlarged: bool = False,
    ) -> None:
        """Repositories and restored files go in `work`. The sources are in memory.

        A contest that is not `timed` has only `sizes`. For `enlarged`, see corpus.COPIES.
        """
        self.sets: list[str] = list(options.sets)
        self.sizes: dict[tuple[str, str], int] = {}
        self.names = [tool.name for tool in tools]
        self._target = work / "target"
        self._repositories = [Repository(tool, work) for tool in tools]
        self._limits: dict[str, dict[str, float]] = {}
        self._samples: dict[tuple[str, str, str], dict[int, list[Timing]]] = defaultdict(
            lambda: defaultdict(list)
        )
        sets: dict[str, list[Path]] = {_TINY: [], **corpus.versions(options)}
        for name, versions in sets.items():
            print(name, flush=True)
            copies = corpus.COPIES[name] if versions and enlarged else 1
            if versions and timed:
                limits = corpus.limits(options, versions)
                self._limits[name] = {key: copies * value for key, value in limits.items()}
            with commands.in_memory() as memory:
                self._source = memory / "source"
                self._source.mkdir()
                staged = _stage(versions, copies, memory)
                # A backup's time is a sum over the versions, which evens out noise as repeats do.
                rounds = max(options.rounds, _REPEATS // len(staged)) if timed else 1
                for turn in range(rounds):
                    self._measure(name, staged, reads_back=timed and turn == 0)

    def _in_turn(self) -> list[Repository]:
        self._repositories.append(self._repositories.pop(0))
        return self._repositories

    def _measure(self, name: str, versions: list[Path], *, reads_back: bool) -> None:
        data = self._source / "data"
        for number, version in enumerate(versions):
            version.rename(data)
            for repository in self._in_turn():
                timing = repository.run("backup", self._source, number)
                place = 0 if name == _TINY else number
                self._samples[name, "backup", repository.tool.name][place].append(timing)
            if reads_back and version == versions[-1]:
                self._read_back(name, number)
            data.rename(version)
        for repository in self._repositories:
            self.sizes[name, repository.tool.name] = repository.size_bytes()
            repository.reset()

    def _read_back(self, name: str, version: int) -> None:
        for operation, turn in itertools.product(OPERATIONS[1:], range(_REPEATS)):
            for repository in self._in_turn():
                self._target.mkdir()
                timing = repository.run(operation, self._target, version)
                self._samples[name, operation, repository.tool.name][0].append(timing)
                if operation == "restore" and turn == 0:
                    commands.require_same(self._source, self._target)
                commands.remove(self._target)

    def seconds(self, name: str, operation: str, tool: str, *, whole: bool = False) -> float:
        """The median time, summed over the versions.

        Start-up is subtracted unless `whole` is set. Returns NaN if no time remains.
        """

        def medians_of(case: str) -> list[float]:
            return [
                statistics.median(
                    one.seconds - (0 if whole else one.loading_seconds) for one in timings
                )
                for timings in self._samples[case, operation, tool].values()
            ]

        medians = medians_of(name)
        start_up = 0 if whole else medians_of(_TINY)[0]
        left = sum(medians) - len(medians) * start_up
        return left if left > 0 else math.nan

    def _best_peer(self, name: str, operation: str, *, whole: bool = False) -> float:
        peers = (peer.name for peer in PEERS if peer.name in self.names)
        times = [self.seconds(name, operation, peer, whole=whole) for peer in peers]
        return math.nan if any(map(math.isnan, times)) else min(times, default=math.nan)

    def ratios(self, operation: str, tool: Tool, *, whole: bool = False) -> dict[str, float]:
        """The faster peer's time over the tool's, by set."""
        return {
            name: self._best_peer(name, operation, whole=whole)
            / self.seconds(name, operation, tool.name, whole=whole)
            for name in self.sets
        }

    def add_table(self, section: Section) -> None:
        rated = {"Ratio": (PLAIN, False)}
        if ENCRYPTED.name in self.names:
            rated["Ratio, encrypted"] = (ENCRYPTED, False)
        rated["With start-up"] = (PLAIN, True)
        rows = [["Seconds", *self.names, LIMIT, *rated, "Of limit"]]
        for operation, name in itertools.product(OPERATIONS, self.sets):
            limit = self._limits[name][operation]
            times = [*(self.seconds(name, operation, tool) for tool in self.names), limit]
            leads = (self.ratios(operation, t, whole=whole)[name] for t, whole in rated.values())
            share = show(limit / self.seconds(name, operation, OURS), "{:.0%}")
            cells = (show(time, "{:.3f}" if time < 0.2 else "{:.2f}") for time in times)
            rows.append([f"{operation} {name}", *cells, *map(show_ratio, leads), share])
        for operation in OPERATIONS:
            times = [self.seconds(_TINY, operation, tool, whole=True) for tool in self.names]
            rows.append([f"{operation} {_TINY}", *map(show, times), *[""] * (len(rated) + 2)])
        section.table(rows)


def _stage(versions: list[Path], copies: int, folder: Path) -> list[Path]:
    """Copies each version into `folder`, with fresh times. With no versions, makes tiny ones."""
    staged = [folder / str(number) for number in range(len(versions) or _TINY_VERSIONS)]
    for path, version in itertools.zip_longest(staged, versions):
        if version is None:
            path.write_text(path.name)
        elif copies == 1:
            commands.run(["cp", "-r", version, path])
        else:
            corpus.enlarge(version, path, copies)
    return staged
