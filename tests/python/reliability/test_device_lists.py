"""Lists of devices as people really save them."""

import codecs

import pytest

import shardwell as sw

TB = 10**12
EXPECTED = [
    sw.PlannedDevice("/mnt/a", 8 * TB, "Zürich", 0.015),
    sw.PlannedDevice("/mnt/b", 4_500_000_000_000, "Zürich", 0.02),
    sw.PlannedDevice("s3://bucket/x", None, "cloud", 0.001),
]
CLEAN = """\
location,capacity,site,afr
/mnt/a,8TB,Zürich,1.5%
/mnt/b,4.5TB,Zürich,2%
s3://bucket/x,,cloud,0.1%
"""
TABLES = {
    "clean": CLEAN,
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF without a last end": CLEAN.replace("\n", "\r\n").rstrip(),
    "marked UTF-8": codecs.BOM_UTF8 + CLEAN.encode(),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "a device commented out": CLEAN + "#/mnt/c,8TB,,\n#ordered in May\n# /mnt/d,8TB,,\n",
    "German spreadsheet": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("%", " %"),
    "spaced": CLEAN.replace(",", " , ").replace("TB", "\u00a0tb"),
    "titles and totals": "Disk size by site,,,\n\n# as of May\n" + CLEAN + ",,,\nTotal,12.5TB,,\n",
    "a total with words": CLEAN + "Total (3 devices),12.5TB,,\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "respelt site": CLEAN.replace("Zürich,2", "zu\u0308rich.,2"),
    "joined files": CLEAN.replace("s3:", "location,capacity,site,afr\ns3:"),
    "units in the titles": """\
Site,"AFR (%)",Notes,Mount Point,Size [TB],
Zürich,1.5,"top shelf,
left",/mnt/a,8,
ZÜRICH,2,3.5" disk,/mnt/b,"4,5",
cloud,0.1,,s3://bucket/x,unlimited
""",
    "Markdown": """\
| Device | Capacity | Site | Failure rate |
|:--|--:|---|---|
| /mnt/a | 8 TB | Zürich | 0.015 |
| /mnt/b | 4500 GB | Zürich | 0.02 |
| s3://bucket/x | n/a | cloud | 1e-3 |
""",
    "aligned": """\
LOCATION       CAPACITY  SITE    AFR
/mnt/a         8 TB      Zürich  1.5%
/mnt/b         4.5 TB    Zürich  2%
s3://bucket/x  -         cloud   0.1%
""",
    "TOML": """\
site = "Zürich"
[[device]]
location = "/mnt/a"
capacity = "8 TB"
afr = 0.015
[[device]]
Location = "/mnt/b"
capacity_tb = 4.5
AFR = "2%"
[[device]]
url = "s3://bucket/x"
site = "cloud"
afr = "0.1%"
""",
    "inline TOML": """\
devices = [
  {path = "/mnt/a", size = 8_000_000_000_000, site = "Zürich", afr = "1.5%"},
  {path = "/mnt/b", size = 4.5e12, site = "Zürich", mtbf = 438300},
  {path = "s3://bucket/x", site = "cloud", afr = 0.001},
]
""",
}


@pytest.fixture
def read(tmp_path):
    def read_list(content, name="devices.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return sw.read_devices(tmp_path / name, **{"warn": lambda _: None} | options)

    return read_list


@pytest.mark.parametrize("form", TABLES)
def test_every_form_gives_the_same_devices(read, form):
    assert read(TABLES[form]) == EXPECTED


@pytest.mark.parametrize(
    ("word", "encoding", "line"),
    [("диск", "cp1251", 3), ("硬盘", "gbk", 3), ("Zürich", "cp1252", 3), ("b", "utf-16-le", 1)],
)
def test_no_encoding_is_guessed(read, word, encoding, line):
    content = f"location,capacity\n/mnt/a,8TB\n/mnt/{word},8TB\n"
    with pytest.raises(sw.InvalidArgument, match=f"line {line}: .* Save the file as UTF-8"):
        read(content.encode(encoding))
    assert read(content)[1].location == f"/mnt/{word}"


@pytest.mark.parametrize("name", ["NA", "None", "null", "Nan", '"#1"', "location"])
def test_any_word_is_a_name(read, name):
    word = name.strip('"')
    expected = [sw.PlannedDevice(word, 8 * TB, word)]
    assert read(f"location,capacity,site\n{name},8TB,{name}\n") == expected
    toml = f'[[device]]\nlocation = "{word}"\ncapacity = "8TB"\nsite = "{word}"\n'
    assert read(toml, "devices.toml") == expected


def test_a_row_that_is_taken_for_a_total_is_named(read):
    warnings = []
    read(CLEAN + "sum,8TB,,\n", warn=warnings.append)
    assert len(warnings) == 1 and "line 5: 'sum' is taken for a total" in warnings[0]


def test_a_column_that_is_not_used_is_named(read):
    warnings = []
    read(CLEAN.replace("afr", "arf"), warn=warnings.append)
    assert len(warnings) == 1 and warnings[0].endswith("line 1: not used: 'arf'")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("8TB", "8", "line 2: .* Give its unit"),
        ("8TB", "8 TV", "line 2: '8 TV' is not a size"),
        ("8TB", '"8,000 GB"', "line 2: the comma .* thousands or decimals"),
        ("8TB", "8.000 GB", "line 2: the point .* thousands or decimals"),
        ("8TB", "", "line 2: '/mnt/a' has no capacity"),
        ("1.5%", "1,5%", "line 2: 5 values under 4 titles"),
        ("1.5%", "1.5", "line 2: .* more than 100%"),
        ("2%", "0.5", r"line 3: '0.5' is ambiguous"),
        ("2%", "0%", "line 3: .* above 0"),
        ("/mnt/b", "/mnt/a/", "line 3: .* on line 2 too"),
        ("/mnt/b", "", "line 3: the device has no location"),
        ("/mnt/b", '"/mnt/b', "line 3: a quote is opened"),
        ("cloud", "a/b", "line 4: a site's name"),
        ("capacity", "room", "line 1: expected a header with location and capacity"),
        ("site", "size", "line 1: 'capacity' and 'size' both"),
        ("/mnt/b", "#2", "line 3: '#2' may start a row or a comment"),
        ("s3:", "location,site,capacity,afr\ns3:", "line 4: this header has 'site' where"),
        ("s3:", "Location,Capacity (GB),Site,AFR\ns3:", "line 4: .* the same columns and units"),
        (CLEAN, "", "is empty"),
        (CLEAN, "location,capacity", "lists no devices"),
        (CLEAN, "PK\3\4", "Save it as CSV"),
        (CLEAN, "location,capacity,count\nd,8TB,100\ne,8TB,100", "line 3: .* at most 128"),
    ],
)
def test_a_fault_in_a_table_is_given_with_its_line(read, old, new, message):
    with pytest.raises(sw.InvalidArgument, match=message):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"8 TB"', "8 TB", "line 4: this is not TOML .* straight quotes"),
        ('"2%"', '"two"', "line 9: 'two' is not a rate"),
        ('"Zürich"', '"Zürich"\n[defaults]\nsite = "Bern"', "line 2: site is given twice"),
        ('"2%"', "[2]", "line 9: give AFR one"),
        ("capacity_tb = 4.5\n", "", "line 6: '/mnt/b' has no capacity"),
    ],
)
def test_a_fault_in_toml_is_given_with_its_line(read, old, new, message):
    with pytest.raises(sw.InvalidArgument, match=message):
        read(TABLES["TOML"].replace(old, new), "devices.toml")


def test_a_model_takes_its_rate_from_the_statistics(read):
    statistics = [
        sw.DriveModel("HGST HUH721212", None, 9, 90000, 3, 0.0121749, (0.002, 0.04)),
        sw.DriveModel("ST8000", None, 9, 90000, 0, 0, (0, 0.015)),
    ]
    rows = "path,size,model,afr\na,8TB,huh721212,\nb,8TB,Seagate ST8000,\nc,8TB,other,3%\n"
    assert [one.afr for one in read(rows, statistics=statistics)] == [0.01217, 0.015, 0.03]
    with pytest.raises(sw.InvalidArgument, match="line 4: the statistics have no model 'other'"):
        read(rows.replace("3%", ""), statistics=statistics)


@pytest.mark.parametrize("model", ["Crucial MX500 2TB", "Samsung SSD"])
def test_a_model_that_only_ends_like_another_does_not_get_its_rate(read, model):
    statistics = [
        sw.DriveModel(name, None, 9, 90000, 3, 0.012, (0.002, 0.04))
        for name in ("SAMSUNG SSD 870 EVO 2TB", "SEAGATE SSD")
    ]
    rows = "path,size,model\na,2TB,SSD 870 EVO 2TB\n"
    assert read(rows, statistics=statistics)[0].afr == 0.012
    with pytest.raises(sw.InvalidArgument, match="line 3: the statistics have no model"):
        read(f"{rows}b,2TB,{model}\n", statistics=statistics)
