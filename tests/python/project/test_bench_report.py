"""The benchmarks rewrite their own sections of docs/performance.md, and nothing else."""

import math
import re

import pytest
from programs import ROOT

import page
import report
from ratios import Results

PAGE = """## Targets
<!-- begin summary -->
<!-- end summary -->
## Two sets
Prose.
<!-- begin codec gfni -->
Earlier figures.
<!-- target ["Old", "At least 1", "0.5", false, "Xeon"] -->
<!-- end codec gfni -->
## Backups, in memory
<!-- begin backup -->
Outdated.
<!-- end backup -->
Causes.
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PAGE", tmp_path / "page.md")
    monkeypatch.setattr(report.machine, "cpu", lambda: "Zen")
    report.PAGE.write_text(PAGE)
    return report.PAGE


def run(fill, *options, name="backup"):
    made = report.parser("", rounds=3)
    with report.reporting(made, ["build", *options]) as started, started.section(name) as section:
        fill(section)


def rows(text):
    lines = re.findall(r"(?m)^\|(?! -+[-:] )(.*)\|$", text)
    return [[cell.strip() for cell in line.split("|")] for line in lines]


def race(section, peers=("restic", "borg")):
    results = Results()
    speeds = {"shardwell": [4, 6, 60], "restic": [2], "borg, a": [3], "borg, b": [1], "Limit": [8]}
    for name, samples in speeds.items():
        for speed in samples:
            results.add("tars", name, 1, speed * 1e9)
    section.target("New", results.rate(section, "GB/s", peers).ratios, "at least", 2)


def test_a_run_replaces_its_section_and_the_summary_has_every_target(path):
    run(race)
    text = path.read_text()
    assert rows(text) == [
        ["Missed", "Goal", "Measured", "On"],
        ["[Old](#two-sets)", "At least 1", "0.5", "Xeon"],
        ["Met", "Goal", "Measured", "On"],
        ["[New](#backups-in-memory)", "At least 2.00", "tars 2.00", "Zen"],
        ["GB/s", "shardwell", "restic", "borg", "Limit", "Ratio", "Of limit"],
        ["tars", "6.0", "2.0", "3.0", "8.0", "2.00", "75%"],
    ]
    assert "Outdated" not in text
    assert PAGE[PAGE.index("## Two") : PAGE.index("\nOutdated")] in text
    assert text.endswith("<!-- end backup -->\nCauses.\n")
    run(race)
    assert path.read_text() == text


def test_another_instruction_set_gets_a_section_beside_the_others(path):
    run(lambda section: section.text("On Arm."), name="codec neon")
    assert re.search(r"(?s)Earlier figures.*On Arm.*## Backups", path.read_text())


@pytest.mark.parametrize(
    "fill",
    [lambda section: race(section, ["restic", "kopia"]), lambda section: section.peer("a", None)],
)
def test_a_missing_peer_is_reported_and_changes_nothing(fill, path, capsys):
    with pytest.raises(SystemExit, match="3"):
        run(fill)
    assert "'backup' lacks" in capsys.readouterr().err
    assert path.read_text() == PAGE


def test_a_run_with_options_only_prints(path, capsys):
    run(race, "--rounds=1")
    assert "75%" in capsys.readouterr().out
    assert path.read_text() == PAGE


@pytest.mark.parametrize(
    ("figures", "relation", "group", "measured"),
    [
        ({"a": 1, "b": 0.9}, "at least", "Missed", "a 1.00; b **0.90**"),
        (1, "under", "Missed", "**1.00**"),
        (1.09, "about", "Met", "1.09"),
        (math.nan, "at most", "Missed", "**in the noise**"),
        (
            dict(zip("abcde", (3, 0.9, 0.5, 0.7, 2), strict=True)),
            "over",
            "Missed",
            "0.50 to 3.00. Missed in 3 of 5, worst: c **0.50**; d **0.70**",
        ),
    ],
)
def test_a_target_is_met_only_if_every_figure_is(figures, relation, group, measured, path):
    run(lambda section: section.target("It", figures, relation, 1), name="codec gfni")
    heading, row = rows(path.read_text())
    assert (heading[0], row[2]) == (group, measured)


def test_a_section_that_the_page_lacks_is_refused():
    with pytest.raises(ValueError, match="begin mount"):
        page.with_section(PAGE, "mount", "Figures.")


def test_every_benchmark_has_a_section_and_a_turn():
    text = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    turns = " ".join(
        re.findall(r"benchmarks\w*=\(([^)]*)", (ROOT / "tools/dev/bench.sh").read_text())
    )
    names = sorted(path.stem.removeprefix("compare_") for path in ROOT.glob("bench/*/compare_*.py"))
    assert names == sorted(turns.split())
    assert [name for name in names if f"<!-- begin {name} " not in text] == []
