"""Drive statistics in the forms that Backblaze's files take."""

import gzip
import random
import zipfile
from datetime import date, timedelta

import pytest

import shardwell as sw
from support.commands import run, run_json

HEADER = "date,serial_number,model,capacity_bytes,failure,smart_1_raw"
FIRST = date(2018, 2, 5)


def rows(spell=date.isoformat):
    """Ten drives for 30 days, two of which fail on days 10 and 20, and one of another model."""
    for day in range(30):
        when = spell(FIRST + timedelta(day))
        for drive in range(10):
            last = {0: 9, 1: 19}.get(drive, 99)
            if day <= last:
                yield f"{when},Z{drive},ST4000DM000,4000787030016,{int(day == last)},7"
        yield f"{when},W0,WDC WD80,8001563222016,0,"


def text(lines, end="\n"):
    return end.join([HEADER, *lines]) + end


CLEAN = text(rows())


def check(models):
    counts = [(m.model, m.capacity_bytes, m.drives, m.drive_days, m.failures) for m in models]
    assert counts == [
        ("ST4000DM000", 4001 * 10**9, 10, 270, 2),
        ("WDC WD80", 8002 * 10**9, 1, 30, 0),
    ]
    years = 270 / 365.25
    assert models[0].afr == pytest.approx(2 / years)
    # Exact limits for a Poisson count of 2 and of 0, from the tables.
    assert models[0].interval == pytest.approx((0.2422 / years, 7.2247 / years), rel=1e-4)
    assert models[1].interval == pytest.approx((0, 3.6889 * 365.25 / 30), rel=1e-4)


def reordered(line):
    when, serial, model, capacity, failure, smart = line.split(",")
    return ",".join([smart, failure, model, "x", when, capacity, serial])


AFTER_FAILURE = ["2018-03-01,Z0,ST4000DM000,-1,0,", "2018-03-02,Z0,ST4000DM000,-1,1,"]
FORMS = {
    "clean": CLEAN,
    "CR": text(rows(), "\r"),
    "American dates": text(rows(lambda day: f"{day.month}/{day.day}/{day:%y}")),
    "British dates": text(rows(lambda day: f"{day:%d/%m/%Y}")),
    "named months": text(rows(lambda day: f"{day:%d-%b-%y}")),
    "times": text(rows(lambda day: f"{day} 00:00:00")),
    "day numbers": text(rows(lambda day: str((day - date(1899, 12, 30)).days))),
    "German": text(rows(lambda day: f"{day:%d.%m.%Y}")).replace(",", ";"),
    "rounded capacities": CLEAN.replace("4000787030016", "4.00079E+12"),
    "unknown capacities": CLEAN.replace("4000787030016", "-1", 200),
    "other columns": "\n".join(map(reordered, CLEAN.splitlines())),
    "dashes for no failure": CLEAN.replace(",0,", ",-,"),
    "a total with no label": CLEAN + ",,,,2,\n",
    "repeated days": text([*rows(), *rows()]),
    "rows after a failure": text([*AFTER_FAILURE, *rows(), *AFTER_FAILURE]),
    "any order": text(random.Random(1).sample(list(rows()), 300)),
    "title and case": "Drive Stats, Q1\n\n" + CLEAN.swapcase().replace("wdc ", "WDC  ", 9),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rates(tmp_path, form):
    (tmp_path / "stats.csv").write_bytes(FORMS[form].encode())
    check(sw.fit_failure_rates(tmp_path / "stats.csv"))


def test_daily_files_may_be_in_a_folder_or_an_archive(tmp_path):
    (tmp_path / "days").mkdir()
    with zipfile.ZipFile(tmp_path / "q1.zip", "w") as archive:
        for day in (FIRST + timedelta(number) for number in range(30)):
            lines = text(line for line in rows() if line.startswith(str(day)))
            archive.writestr(f"q1/{day}.csv", lines.replace(str(day), f"{day:%d/%m/%Y}"))
            archive.writestr(f"__MACOSX/q1/._{day}.csv", b"\0\5\26\7")
            (tmp_path / f"days/{day}.csv.gz").write_bytes(gzip.compress(lines.encode()))
    for paths in (["days"], ["q1.zip"], ["days", "q1.zip"]):
        check(sw.fit_failure_rates(tmp_path / path for path in paths))


def test_a_model_is_one_however_its_accents_are_composed(tmp_path):
    (tmp_path / "year.csv").write_text("model,drive days,failures\n\xc91,30,0\nE\u03011,70,1\n")
    (model,) = sw.fit_failure_rates(tmp_path / "year.csv")
    assert (model.model, model.drive_days) == ("\xc91", 100)


def test_a_table_of_totals_will_do(tmp_path):
    (tmp_path / "year.csv").write_text(
        "MFG,Model,Drive Size,Drive Count,Drive Days,Drive Failures,AFR\n"
        'Seagate,ST4,4TB,"10,000","3,652,500",100,1.00%\n,Totals,,"10,000","3,652,500",100,\n'
    )
    (model,) = sw.fit_failure_rates(tmp_path / "year.csv")
    assert (model.capacity_bytes, model.drives, model.afr) == (4 * 10**12, 10000, 0.01)
    assert model.interval == pytest.approx((0.008136, 0.012163), rel=1e-4)


@pytest.mark.parametrize(
    "lines",
    [
        ["X,A,10,3000,2", "Y,B,-,700,-"],
        ["X,A,10,3000,2", "Y,B,,700,\u2013", ",,10,3700,2"],
        ["X,A,10,3000,2", "Y,B,,700,0", "Totals,,10,3701,2"],
        [",-,10,3700,2", "X,A,10,3000,2", "Y,B,,700,0"],
        ["X,A,10,3000,2", "X,,10,3000,2", "Y,B,,700,0", "Y,,,700,0", ",,10,3700,2"],
    ],
)
def test_dashes_and_totals_with_no_model_are_read(tmp_path, lines):
    (tmp_path / "year.csv").write_text("\n".join(["MFG,Model,Drives,Drive Days,Failures", *lines]))
    models = sw.fit_failure_rates(tmp_path / "year.csv")
    counts = [(one.model, one.drives, one.drive_days, one.failures) for one in models]
    assert counts == [("A", 10, 3000, 2), ("B", None, 700, 0)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",500,1", "line 3: the row has no model, and its numbers are not the sum"),
        (",3000,30", "line 3: the row has no model"),
        ("model,failures,drive days", "line 3: this header has 'failures' where"),
        ("диск,500,1", "line 3: .* Save the file as UTF-8"),
    ],
)
def test_a_doubtful_row_of_totals_is_refused(tmp_path, row, message):
    (tmp_path / "year.csv").write_text(f"model,drive days,failures\nA,3000,2\n{row}\n", "cp1251")
    with pytest.raises(sw.InvalidArgument, match=message):
        sw.fit_failure_rates(tmp_path / "year.csv")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["2018-02-30,Z,M,1,0,"], "line 2: '2018-02-30' is not a date"),
        (["2018-02-01,Z,M,1,0,", "2018-02-02,Z,M,1,2,"], "line 3: a failure is 0 or 1, not '2'"),
        (["2018-02-01,Z,M,big,0,"], "line 2: 'big' is not a size"),
        (["2018-02-01,,M,1,0,"], "line 2: the row has no serial number"),
        (["2018-02-01,Z,ST40"], "line 2: a failure is 0 or 1"),
        (["01/02/2018,Z,M,1,0,"], "line 2: .* the month or the day first"),
        (["13/02/2018,Z,M,1,0,", "02/14/2018,Z,M,1,0,"], "line 3: .* the day first"),
        ([], "no drive-days"),
    ],
)
def test_a_fault_is_given_with_its_line(tmp_path, lines, message):
    (tmp_path / "stats.csv").write_text(text(lines))
    with pytest.raises(sw.InvalidArgument, match=message):
        sw.fit_failure_rates(tmp_path / "stats.csv")


def test_the_commands_fit_rates_and_plan_with_them(tmp_path):
    (tmp_path / "year.csv").write_text("model,drive days,failures\nST4,365250,14\n")
    (tmp_path / "list.csv").write_text("path,size,model,count\nd,4TB,st4,3\n")
    assert "1.40%" in run("failure-rates", "year.csv", cwd=tmp_path).stdout
    found = run_json("plan", "list.csv", "--statistics", "year.csv", cwd=tmp_path)
    assert found["devices"] == [f"d{number},capacity=4TB,afr=1.4%" for number in (1, 2, 3)]
    (tmp_path / "cut.zip").write_bytes(b"PK\3\4")
    assert "cannot unpack" in run("failure-rates", "cut.zip", cwd=tmp_path, status=2).stderr


def test_two_counts_give_the_poisson_interval_of_the_tables():
    rate = sw.fit_failure_rate(10, 36_525)  # A hundred drive-years.
    assert (rate.afr, *rate.interval) == pytest.approx((0.1, 0.04795, 0.18390), rel=1e-3)
