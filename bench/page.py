"""Makes the tables and charts of docs/performance.md from the data files in bench/results/.

Each generated part of the page lies between `<!-- begin NAME -->` and `<!-- end NAME -->`. A
benchmark updates the page when it ends, and `python bench/page.py` does so without measuring.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import results
from results import Figure, Result, Table

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"

Saved = Mapping[str, Result]
Panels = dict[str, dict[str, tuple[float, float]]]

# The benchmarks whose "Ratio" columns are our speed over a peer's: what each times, and the peer.
_COMPARISONS = {
    "codec": ("Reed-Solomon", "ISA-L, klauspost"),
    "packets": ("Packets", "ISA-L"),
    "c": ("ISA-L's calls, and the C interface", "ISA-L, C++"),
    "wide": ("Wide stripes", "Leopard, reed-solomon-simd"),
    "families": ("XOR codes", "A plain XOR loop"),
    "kernels": ("Multiplying a region by a constant", "GF-Complete"),
    "pyeclib": ("Shards from Python", "pyeclib"),
    "compat": ("`shardwell.compat`", "zfec, pyeclib"),
    "chunker": ("Chunking", "mincdc"),
    "backup": ("Backups in memory", "restic, borg"),
    "disk": ("Backups on disk", "restic, borg"),
    "startup": ("Start-up", "restic, borg"),
    "mount": ("Reading through a mount", "restic"),
    "deploy": ("Deploying an image", "`zstd -d`"),
    "s3": ("Backups to S3", "restic"),
}
_OPERATIONS = ("Encode", "Repair")
_PACKET_OPERATIONS = ("Encode", "Accumulate", "Plan and repair")
_WIDE_OPERATIONS = ("Encode", "Repair M lost", "Repair one lost")


def table(rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> str:
    """A Markdown table. The first row is the heading, and columns of figures align right."""
    heading, *body = rows
    columns = zip(heading, *body, strict=True)
    widths = [min(32, max(3, *map(len, column))) for column in columns]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(width) if number < text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |"

    rule = ["-" * (width - 1) + "-:"[number >= text_columns] for number, width in enumerate(widths)]
    return "\n".join(map(line, [heading, rule, *body]))


def _number(figure: Figure) -> float:
    """NaN for a figure that is text, such as "in the noise"."""
    return math.nan if isinstance(figure, str) else figure


def _link(name: str) -> str:
    return f"[{name}](../bench/results/{name}.json)"


def _variants(saved: Saved, benchmark: str) -> dict[str, Result]:
    """The results of one benchmark, which has several if it runs for each instruction set."""
    return {name: result for name, result in saved.items() if name.split("-")[0] == benchmark}


def _source(saved: Saved, *names: str) -> str:
    """A caption that links to each data file and names the software that it measured."""
    return "\n".join(f"*{_link(name)}: {saved[name]['software']}.*" for name in names)


def _excerpt(saved: Saved, name: str, title: str, columns: Sequence[str]) -> str:
    """Some columns of one saved table, for the cases that have them all."""

    def cell(column: str, figure: Figure) -> str:
        is_ratio = column.startswith(("Ratio", "Of the smaller"))
        return f"{figure:.2f}" if is_ratio and not isinstance(figure, str) else str(figure)

    rows = [
        [case, *(cell(column, row[column]) for column in columns)]
        for case, row in saved[name]["tables"][title].items()
        if row.keys() >= set(columns)
    ]
    return f"{table([[title, *columns], *rows])}\n\n{_source(saved, name)}"


def _codec(saved: Saved) -> str:
    coders, example = ("shardwell", "ISA-L", "klauspost"), "rs:10+4 64 KiB"
    rows = [["Kernels", "Operation", *coders, "Mean ratio", "Lowest", "Highest"]]
    for name, result in _variants(saved, "codec").items():
        for operation in _OPERATIONS:
            cases = result["tables"][f"{operation}, GB/s"]
            ratios = [_number(row["Ratio"]) for row in cases.values()]
            spread = (statistics.geometric_mean(ratios), min(ratios), max(ratios))
            cells = [*(str(cases[example][one]) for one in coders), *(f"{r:.2f}" for r in spread)]
            rows.append([name.removeprefix("codec-"), operation, *cells])
    return f"{table(rows, text_columns=2)}\n\n{_source(saved, *_variants(saved, 'codec'))}"


def _ratios(saved: Saved, benchmark: str, operations: Sequence[str], suffix: str = "") -> str:
    """A row for each instruction set and case, with the ratios of each operation's table."""

    def cell(found: Sequence[Mapping[str, Figure]]) -> str:
        ratios = (_number(row[key]) for row in found for key in row if key.startswith("Ratio"))
        return ", ".join(f"{ratio:.{2 if ratio < 10 else 0}f}" for ratio in ratios)

    variants = _variants(saved, benchmark)
    rows = [["Kernels", "Case", *operations]]
    for name, result in variants.items():
        tables = [result["tables"][operation + suffix] for operation in operations]
        for case in tables[0]:
            # An operation may have several rows for a case, such as "rs:10+3 160 B, 3 lost".
            found = ([row for key, row in one.items() if key.startswith(case)] for one in tables)
            rows.append([name.partition("-")[2], case, *map(cell, found)])
    return f"{table(rows, text_columns=2)}\n\n{_source(saved, *variants)}"


def _c_libraries(saved: Saved) -> str:
    rows = [["Kernels", "Calls", "Mean ratio", "Lowest", "Highest"]]
    for name, result in _variants(saved, "c").items():
        for title, cases in result["tables"].items():
            ratios = [_number(row["Ratio"]) for row in cases.values()]
            spread = (statistics.geometric_mean(ratios), min(ratios), max(ratios))
            cells = (f"{ratio:.2f}" for ratio in spread)
            rows.append([name.removeprefix("c-"), title.removesuffix(", GB/s"), *cells])
    return f"{table(rows, text_columns=2)}\n\n{_source(saved, *_variants(saved, 'c'))}"


def _compat(saved: Saved) -> str:
    sizes = ["4 KiB", "64 KiB", "1 MiB"]
    rows = [["Peer", "Call", *sizes]]
    for title, cases in saved["compat"]["tables"].items():
        calls = (case.removeprefix("1 MiB ") for case in cases if case.startswith("1 MiB"))
        for call in calls:
            ratios = (f"{_number(cases[f'{size} {call}']['Ratio']):.2f}" for size in sizes)
            rows.append([title.removesuffix(", GB/s"), call, *ratios])
    return f"{table(rows, text_columns=2)}\n\n{_source(saved, 'compat')}"


def _chunker(saved: Saved) -> str:
    tables = saved["chunker"]["tables"]
    cached, found = tables["In cache, GB/s"], tables["Duplicates, of gear's"]
    chunkers = ["shardwell", "Keyed", "Gear", "mincdc"]
    rows = [["Data", *chunkers, "Ratio", "Ratio from memory", "Duplicates", "Duplicates, keyed"]]
    for case, row in cached.items():
        ratios = [row["Ratio"], tables["From memory, GB/s"][case]["Ratio"]]
        ratios += [found[case]["shardwell"], found[case]["Keyed"]]
        speeds = (str(row[one]) for one in chunkers)
        rows.append([case, *speeds, *(f"{_number(ratio):.2f}" for ratio in ratios)])
    return f"{table(rows)}\n\n{_source(saved, 'chunker')}"


def _losses(saved: Saved) -> str:
    rows = [["Work", "Against", "Results", "Worst case", "Its ratio", "Cases lost"]]
    for benchmark, (work, peers) in _COMPARISONS.items():
        for name, result in _variants(saved, benchmark).items():
            ratios = [
                (_number(figure), _case_name(title, case, column))
                for title, cases in result["tables"].items()
                for case, row in cases.items()
                for column, figure in row.items()
                if column.startswith("Ratio")
            ]
            if lost := [(ratio, case) for ratio, case in ratios if ratio < 1]:
                ratio, case = min(lost)
                count = f"{len(lost)} of {len(ratios)}"
                rows.append([work, peers, _link(name), f"`{case}`", f"{ratio:.2f}", count])
    return table(rows, text_columns=4)


def _case_name(title: str, case: str, column: str) -> str:
    operation = title.partition(",")[0]
    named = (*_OPERATIONS, *_PACKET_OPERATIONS, *_WIDE_OPERATIONS, "In cache", "From memory")
    prefix = f"{operation.lower()} " if operation in named else ""
    return prefix + case + column.removeprefix("Ratio")


def _machines(saved: Saved) -> str:
    links: dict[str, list[str]] = {}
    for name, result in saved.items():
        links.setdefault(result["hardware"], []).append(_link(name))
    rows = ([hardware, ", ".join(names)] for hardware, names in links.items())
    return table([["Machine", "Results"], *rows], text_columns=2)


def _parts(saved: Saved) -> dict[str, str]:
    tools = ["shardwell", "Encrypted", "restic", "borg"]
    coders = ["shardwell", "pyeclib", "pyeclib with CRC-32", "Ratio"]
    readers = ["One after another", "Side by side", "Fed by asyncio", "Limit"]
    return {
        "codec": _codec(saved),
        "packets": _ratios(saved, "packets", _PACKET_OPERATIONS),
        "c": _c_libraries(saved),
        "compat": _compat(saved),
        "wide": _ratios(saved, "wide", _WIDE_OPERATIONS, ", ratio"),
        "less": _excerpt(saved, "repair_reads", "Repair of one shard", ["Shards' worth", "Reads"]),
        "network": _excerpt(saved, "network", "Open and read, ms", readers),
        "pyeclib": _excerpt(saved, "pyeclib", "One thread, GB/s", coders),
        "chunker": _chunker(saved),
        "size": _excerpt(saved, "size", "MB", [*tools, "Of the smaller"]),
        "backup": _excerpt(saved, "backup", "Seconds", [*tools, "Ratio", "Ratio, encrypted"]),
        "versions": _excerpt(saved, "versions", "Set", ["Serial share", "Size after gc"]),
        "aging": _excerpt(saved, "aging", "After backups", ["200", "20,000", "Growth"]),
        "puts": _excerpt(saved, "puts", "Microseconds, after puts", ["100", "100,000", "Growth"]),
        "arenas": _excerpt(saved, "arenas", "Command, Arenas", ["Seconds", "Requests", "Peak MiB"]),
        "marking": _excerpt(saved, "arenas", "Reads, Threads that mark", ["Seconds", "Peak MiB"]),
        "scale": _excerpt(saved, "scale", "Source, Command", ["Peak MiB", "Seconds"]),
        "losses": _losses(saved),
        "machines": _machines(saved),
    }


def filled(page: str, saved: Saved) -> str:
    """`page` with every generated part made anew. Raises ValueError if it lacks a marker."""
    for name, body in _parts(saved).items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        if page.count(begin) != 1 or page.count(end) != 1 or page.index(begin) > page.index(end):
            raise ValueError(f"the page must have {begin} and then {end}, once each")
        page = f"{page[: page.index(begin)]}{begin}\n\n{body}\n\n{page[page.index(end) :]}"
    return page


def _panel(cases: Table, ratio: str, *, in_seconds: bool) -> dict[str, tuple[float, float]]:
    """For each case, our speed and the limit's, both over the faster peer's."""
    panel = {}
    for case, row in cases.items():
        if ratio in row:
            limit_over_ours = _number(row["Limit"]) / _number(row["shardwell"])
            limit = _number(row["Ratio"]) * (1 / limit_over_ours if in_seconds else limit_over_ours)
            panel[case] = (_number(row[ratio]), limit)
    return panel


def charts(saved: Saved) -> dict[str, tuple[Panels, str]]:
    """The panels of each chart and the name of its peer, by the name of the chart's file."""
    codec, backup = saved["codec-avx2"]["tables"], saved["backup"]["tables"]["Seconds"]
    operations = {
        f"{name}, avx2": _panel(codec[f"{name}, GB/s"], "Ratio", in_seconds=False)
        for name in _OPERATIONS
    }
    stores = {
        "Plain": _panel(backup, "Ratio", in_seconds=True),
        "Encrypted": _panel(backup, "Ratio, encrypted", in_seconds=True),
    }
    return {
        "codec-avx2": (operations, "the faster peer"),
        "backup": (stores, "the faster of restic and borg"),
    }


def update() -> None:
    """Rewrites the page's tables and redraws its charts."""
    # A child inherits its parent's peak memory, so matplotlib is loaded only after measuring.
    import chart

    saved = results.load(results.FOLDER)
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8"), saved), encoding="utf-8")
    for name, (panels, peer) in charts(saved).items():
        chart.draw(PAGE.parent / f"charts/{name}.png", panels, peer)


if __name__ == "__main__":
    update()
