"""How much a store grows when it is given the same, or almost the same, 100 MB again."""

import os
from pathlib import Path

import commands
from commands import SHARDWELL
from report import Report, parser, reporting

SIZE_BYTES = 100_000_000


def held_after(work: Path, *words: str) -> int:
    """The bytes on the devices of work/store, after a command."""
    commands.run([*SHARDWELL, *words], work)
    return sum(path.stat().st_size for path in work.glob("store/devices/**/*") if path.is_file())


def snapshots(work: Path) -> tuple[float, float]:
    held_after(work, "init", "store")
    first, again = (held_after(work, "backup", "store", "file") for _ in range(2))
    (work / "file").write_bytes(b"x" + (work / "file").read_bytes())
    return again / first - 1, held_after(work, "backup", "store", "file") / again - 1


def two_users(work: Path) -> float:
    held_after(work, "init", "store")
    held_after(work, "private", "keygen", "secret", "--kind=secret")
    sizes = []
    for key in ("one", "other"):
        held_after(work, "private", "keygen", key)
        put = ["private", "put", "store", "file", f"--key={key}", "--secret=secret"]
        sizes.append(held_after(work, *put))
    return sizes[1] / sizes[0] - 1


def main(report: Report) -> None:
    with commands.in_memory() as work:
        (work / "file").write_bytes(os.urandom(SIZE_BYTES))
        unchanged, shifted = snapshots(work)
        commands.remove(work / "store")
        shared = two_users(work)
    cases = (
        ("A second backup of unchanged data", unchanged, 0.01),
        ("A backup with one byte inserted at the front", shifted, 0.01),
        ("A second user's private copy", shared, 0.02),
    )
    with report.section("dedup") as section:
        section.table([["100 MB", "Adds"], *([what, f"{more:.3%}"] for what, more, _ in cases)])
        for what, more, goal in cases:
            section.target(f"{what} adds", more, "under", goal, "{:.3%}")


if __name__ == "__main__":
    with reporting(parser(__doc__)) as started:
        main(started)
