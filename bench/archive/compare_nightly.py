"""What the checks in a backup cost: unchanged backups by this build and by an earlier one.

Each keeps a store on disk, and runs the guide's nightly backup and partial scrub for one scrub
period. The builds take turns, and only the backups are timed. The nights run back to back.
That changes nothing: each part is scrubbed every seventh night, so no check would expire anyway.
"""

import os
import statistics
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import commands
import corpus
from report import Report, parser, reporting, show

CHECKOUT = Path(__file__).resolve().parents[2]
LAST_WITHOUT_CHECKS = "01a128e"
PARTS = 7
EARLIER, PRESENT = "Earlier", "This build"

Environment = Mapping[str, str]


def build_revision(revision: str, build: Path) -> Path:
    """The folder that has the package as it was at that revision. It is kept for the next run."""
    ask = ["git", "-C", str(CHECKOUT), "rev-parse", "--verify", f"{revision}^{{commit}}"]
    commit = subprocess.check_output(ask, text=True).strip()
    folder = build / f"shardwell-{commit}"
    if not folder.exists():
        print(f"Building {revision}", flush=True)
        with commands.scratch(build) as work:
            commands.run(["git", "-C", CHECKOUT, "archive", "-o", work / "source.tar", commit])
            install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
            commands.run([*install, "--target", work / "installed", work / "source.tar"])
            (work / "installed").rename(folder)
    return folder


def environment_of(earlier: str, build: Path) -> Environment:
    """Environment variables with which Python imports the earlier build."""
    folder = Path(earlier).resolve() if Path(earlier).is_dir() else build_revision(earlier, build)
    environment = {"PYTHONPATH": str(folder)}
    ask = [sys.executable, "-c", "import shardwell; print(shardwell.__file__)"]
    found = subprocess.check_output(ask, env={**os.environ, **environment}, text=True).strip()
    if not Path(found).is_relative_to(folder):
        raise SystemExit(f"{folder} has no package shardwell that comes before {found}")
    return environment


def measure(
    source: Path, builds: Mapping[str, Environment], nights: int, work: Path
) -> dict[str, list[float]]:
    """The seconds of each night's backup, by build."""

    def run(name: str, command: str, *arguments: str | Path) -> float:
        os.sync()  # Keeps an earlier command's dirty pages out of this one's time.
        words: commands.Command = [*commands.SHARDWELL, command, work / name, *arguments]
        return commands.run(words, env=builds[name]).seconds

    for name in builds:
        run(name, "init", "--code", "rs:4+2")
        run(name, "backup", source)
    seconds: dict[str, list[float]] = {name: [] for name in builds}
    for night in range(nights):
        for name in sorted(builds, reverse=night % 2 == 1):
            seconds[name].append(run(name, "backup", source))
            run(name, "scrub", "--repair", "--part", f"{night % PARTS + 1}/{PARTS}")
    return seconds


def main(report: Report) -> None:
    options = report.options
    builds = {EARLIER: environment_of(options.earlier, options.build), PRESENT: {}}
    if options.source:
        sources = {options.source.name: options.source.resolve()}
    else:
        sources = {name: versions[-1] for name, versions in corpus.versions(options).items()}
    rows = [["Unchanged backup", EARLIER, PRESENT, "Its slowest night", "Ratio of the means"]]
    ratios = {}
    for name, source in sources.items():
        print(f"{options.nights} nights of {name}", flush=True)
        with commands.scratch(options.build) as work:
            seconds = measure(source, builds, options.nights, work)
        earlier, present = (statistics.mean(seconds[build]) for build in (EARLIER, PRESENT))
        ratios[name] = present / earlier
        times = (
            show(1000 * time, "{:.0f} ms") for time in (earlier, present, max(seconds[PRESENT]))
        )
        rows.append([name, *times, show(ratios[name])])
    with report.section("nightly") as section:
        section.table(rows)
        section.target(
            "An unchanged backup's time, over that without checks", ratios, "at most", 1.2
        )


if __name__ == "__main__":
    made = corpus.with_options(parser(__doc__))
    made.add_argument(
        "--earlier",
        default=LAST_WITHOUT_CHECKS,
        help="a git revision, or a folder that has a built package shardwell",
    )
    made.add_argument("--nights", type=int, default=35)
    made.add_argument("--source", type=Path, help="a folder to back up in place of the corpus")
    with reporting(made) as started:
        main(started)
