"""A benchmark replaces its own data file, and docs/performance.md is made from the data files."""

import math
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

import page
import report
import results
from ratios import Results
from report import Section

BENCH = Path(__file__).resolve().parent
Fill = Callable[[Section], None]


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Points the benchmarks at copies of the page and the results, and returns the latter."""
    monkeypatch.setattr(page, "PAGE", Path(shutil.copy(page.PAGE, tmp_path)))
    monkeypatch.setattr(results, "FOLDER", shutil.copytree(results.FOLDER, tmp_path / "results"))
    return results.FOLDER


def run(fill: Fill, *options: str, name: str = "disk") -> None:
    made = report.parser("", rounds=3)
    with report.reporting(made, ["build", *options]) as started, started.section(name) as section:
        fill(section)


def race(section: Section, peers: Sequence[str] = ("restic", "borg")) -> None:
    samples = Results()
    speeds = {"shardwell": [1, 2, 60], "restic": [3], "borg, a": [4], "borg, b": [1], "Limit": [8]}
    for name in speeds:
        for speed in speeds[name]:
            samples.add("tars", name, 1, speed * 1e9)
    section.target("New", samples.rate(section, "GB/s", peers).ratios, "at least", 2)


def test_a_run_replaces_only_its_own_results_and_updates_the_page(folder: Path) -> None:
    before = results.load(folder)
    run(race)
    after = results.load(folder)
    row = {"shardwell": 2, "restic": 3, "borg": 4, "Limit": 8, "Ratio": 0.5, "Of limit": "25%"}
    assert after["disk"]["tables"] == {"GB/s": {"tars": row}}
    assert after["disk"]["targets"] == [
        {"what": "New", "goal": "At least 2.00", "measured": "tars 0.50", "is_met": False}
    ]
    assert {**after, "disk": before["disk"]} == before
    assert re.search(r"disk.json\) *\| `tars` +\| +0.50 \| +1 of 1 \|", page.PAGE.read_text())
    assert (page.PAGE.parent / "charts/backup.png").exists()


def test_another_instruction_set_gets_a_row_beside_the_others() -> None:
    saved = results.load(results.FOLDER)
    text = page.filled(page.PAGE.read_text(), {**saved, "codec-neon": saved["codec-avx2"]})
    assert re.search(r"(?s)\| avx2 +\| Encode.*\| neon +\| Encode", text)


@pytest.mark.parametrize(
    "fill",
    [lambda section: race(section, ["restic", "kopia"]), lambda section: section.peer("a", None)],
)
def test_a_missing_peer_is_reported_and_changes_nothing(
    fill: Fill, folder: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    before = results.load(folder)
    with pytest.raises(SystemExit, match="3"):
        run(fill)
    assert "'disk' lacks" in capsys.readouterr().err
    assert results.load(folder) == before


def test_a_run_with_options_only_prints(folder: Path, capsys: pytest.CaptureFixture[str]) -> None:
    before = results.load(folder)
    run(race, "--rounds=1")
    assert "25%" in capsys.readouterr().out
    assert results.load(folder) == before


@pytest.mark.parametrize(
    ("figures", "relation", "is_met", "measured"),
    [
        ({"a": 1, "b": 0.9}, "at least", False, "a 1.00; b 0.90"),
        (1, "under", False, "1.00"),
        (1.09, "about", True, "1.09"),
        (math.nan, "at most", False, "in the noise"),
        (
            dict(zip("abcde", (3, 0.9, 0.5, 0.7, 2), strict=True)),
            "over",
            False,
            "0.50 to 3.00. Missed in 3 of 5, worst: c 0.50; d 0.70",
        ),
    ],
)
def test_a_target_is_met_only_if_every_figure_is(
    figures: float | dict[str, float], relation: str, is_met: bool, measured: str, tmp_path: Path
) -> None:
    run(lambda section: section.target("It", figures, relation, 1), f"--results={tmp_path}")
    [target] = results.load(tmp_path)["disk"]["targets"]
    assert (target["is_met"], target["measured"]) == (is_met, measured)


def test_a_page_that_lacks_a_marker_is_refused() -> None:
    with pytest.raises(ValueError, match="begin codec"):
        page.filled("Prose.", results.load(results.FOLDER))


def test_the_page_shows_the_saved_results() -> None:
    text = page.PAGE.read_text(encoding="utf-8")
    assert page.filled(text, results.load(results.FOLDER)) == text


def test_every_benchmark_has_results_a_method_and_a_place_in_dev_bench() -> None:
    script = (BENCH.parent / "tools/dev/bench.sh").read_text()
    listed = " ".join(re.findall(r"benchmarks\w*=\(([^)]*)", script))
    names = sorted(path.stem.removeprefix("compare_") for path in BENCH.glob("*/compare_*.py"))
    assert names == sorted(listed.split())
    assert set(names) <= {name.split("-")[0] for name in results.load(results.FOLDER)}
    methods = (BENCH.parent / "docs/internals/benchmarks.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in methods] == []
