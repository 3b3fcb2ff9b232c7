"""Attributes, directed links and queries of a volume, from Python and the command line."""

import errno
import os
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.in_process import invoke_json
from support.released_checks import DEVICES, STORES, attached, check_the_rest
from support.stores import reopened


@pytest.fixture
def volume(store):
    """A plot that was made from a table, which was made from raw data."""
    made = store.volume("work")
    for path in ("raw", "table", "out/plot"):
        made.write(path, b"first")
    made.add_link("table", "raw", {"role": "input"})
    made.add_link("out/plot", "table", {"role": "input"})
    return made


CHAIN = [("out/plot", "table"), ("table", "raw")]


def ends(links):
    return [(link.source, link.target) for link in links]


def paths(entries):
    return [entry.path for entry in entries]


def test_links_follow_renames_and_each_version_keeps_its_own_paths(volume):
    before = volume.version()
    volume.rename("out", "results")
    volume.rename("table", "results/t")
    assert ends(volume.links("raw", backwards=True, recursive=True)) == [
        ("results/t", "raw"),
        ("results/plot", "results/t"),
    ]
    assert ends(volume.links("out/plot", before, recursive=True)) == CHAIN
    assert volume.diff_links(before) == []


def test_the_links_of_a_pair_are_told_apart_by_their_attributes(volume):
    newest = volume.add_link("table", "raw", {"role": "input", "by": b"\xff\0"})
    assert volume.add_link("table", "raw", {"role": "input"}) == newest
    volume.remove_links("table", "raw", {"role": "input"}, exact=True)
    (left,) = volume.links("table")
    assert os.fsencode(left.attributes["by"]) == b"\xff\0"
    volume.tag_links("table", "raw", {"by": None, "n": "2"})
    assert volume.links("table") == [sw.VolumeLink("table", "raw", {"role": "input", "n": "2"})]


SAVES = {
    "renames a new file over it": ["write new", "rename new table"],
    "moves it to a backup first": ["rename table table~", "write table"],
    "and deletes the backup": ["rename table table~", "write table", "remove table~"],
    "hard-links a backup first": ["write new", "link table table~", "rename new table"],
    "has it open": ["write new", "rename table .fuse_hidden01", "rename new table"],
}


@pytest.mark.parametrize("steps", SAVES.values(), ids=SAVES)
def test_links_stay_with_a_file_that_an_editor_saves(volume, steps):
    before = volume.version()
    for name, *arguments in map(str.split, steps):
        getattr(volume, name)(*arguments, *[b"second"] * (name == "write"))
    assert volume.read("table") == b"second"
    assert ends(volume.query_links()) == CHAIN
    assert volume.diff_links(before) == []
    for path in ("out", "table"):
        volume.revert(before, path)
        assert ends(volume.query_links()) == CHAIN


def test_a_new_file_takes_no_links_from_one_that_was_moved_away_or_deleted(volume):
    volume.rename("raw", "raw.1")
    volume.remove("out/plot")
    volume.write("raw", b"")
    volume.write("out/plot", b"")
    assert ends(volume.query_links()) == [("table", "raw.1")]


def test_a_diff_shows_a_link_to_a_new_file_under_the_old_name_of_a_linked_one(volume):
    before = volume.version()
    volume.rename("raw", "raw.1")
    volume.write("raw", b"second")
    after = volume.add_link("table", "raw", {"role": "input"})
    link = sw.VolumeLink("table", "raw", {"role": "input"})
    assert [(one.kind, one.link) for one in volume.diff_links(before)] == [("linked", link)]
    assert [(one.kind, one.link) for one in volume.diff_links(after, before)] == [
        ("unlinked", link)
    ]


def test_a_diff_shows_no_link_after_a_revert_that_gives_folders_each_others_links(volume):
    volume.create("other", "folder")
    volume.add_link("out", "raw")
    before = volume.add_link("other", "raw")
    volume.rename("out", "other")
    volume.revert(before)
    assert volume.diff_links(before) == []


def test_deleted_files_lose_their_links_and_regain_them_when_reverted_one_by_one(volume):
    before = volume.tag("raw", {"stage": "raw"})
    volume.remove("raw")
    volume.remove("table")
    assert volume.query_links() == volume.query({"stage": "raw"}) == []
    changes = volume.diff_links(before)
    assert [(one.kind, one.entry.path) for one in changes] == [("unlinked", a) for a, _ in CHAIN]
    assert ("metadata", "out/plot") in [(one.kind, one.entry.path) for one in volume.diff(before)]
    assert ends(one.link for one in volume.diff_links(before, path="out")) == CHAIN[:1]
    volume.revert(before, "table")
    volume.revert(before, "raw")
    assert ends(volume.query_links()) == CHAIN
    assert paths(volume.query({"stage": "raw"})) == ["raw"]


SAVES = {
    "by a rename": [("write", "new"), ("rename", "new", "{}")],
    "with a backup": [("rename", "{}", "{}~"), ("write", "{}")],
    "with a backup that is removed": [("rename", "{}", "{}~"), ("write", "{}"), ("remove", "{}~")],
    "while it is open in a mount": [
        ("write", "new"),
        ("rename", "{}", ".fuse_hidden1"),
        ("rename", "new", "{}"),
        ("remove", ".fuse_hidden1"),
    ],
}


@pytest.mark.parametrize("steps", SAVES.values(), ids=SAVES)
def test_a_reverted_link_finds_a_target_that_was_both_saved_anew_and_renamed(volume, steps):
    def save(path):
        for method, *names in steps:
            content = [b"saved"] if method == "write" else []
            getattr(volume, method)(*(name.format(path) for name in names), *content)

    before = volume.version()
    save("raw")
    volume.rename("raw", "moved")
    save("moved")
    save("moved")
    volume.rename("moved", "out/raw")
    volume.revert(before, "table")
    assert ends(volume.links("table")) == [("table", "out/raw")]
    volume.remove_links("table", "out/raw")
    volume.write("raw", b"another file, with the old name")
    volume.revert(before, "table")
    assert ends(volume.links("table")) == [("table", "out/raw")]


def test_reverting_an_input_keeps_the_later_links_to_it(volume):
    before = volume.version()
    volume.write("raw", b"second")
    volume.add_link("out", "raw")
    volume.add_link("raw", "out")
    volume.revert(before, "raw")
    assert ends(volume.query_links()) == [("out", "raw"), *CHAIN]


def test_a_key_is_an_extended_attribute_with_or_without_its_namespace(volume):
    large = "v" * 100_000
    volume.tag("raw", {"stage": "raw", "trusted.stage": "other", "note": large})
    volume.set_attributes("table", attributes={"stage": b"raw"})
    volume.link("raw", "twin")
    assert list(volume.entry("raw").attributes) == ["trusted.stage", "user.note", "user.stage"]
    for key in ("stage", "user.stage"):
        assert paths(volume.query({key: "raw"})) == ["raw", "table", "twin"]
    assert paths(volume.query({"note": large, "trusted.stage": "other"})) == ["raw", "twin"]
    assert volume.query({"stage": "other"}) == volume.query({"note": large[1:]}) == []
    volume.tag("table", {"user.stage": None})
    assert volume.entry("table").attributes == {}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda v: v.add_link("raw", "absent"), sw.NotFound, "nothing at absent"),
        (lambda v: v.links("absent"), sw.NotFound, "nothing at absent"),
        (lambda v: v.remove_links("raw", "table"), sw.NotFound, "no link from 'raw' to 'table'"),
        (lambda v: v.remove_links("table", "raw", {"a": ""}), sw.NotFound, "those attributes"),
        (lambda v: v.add_link("raw", "out", {"": "x"}), sw.InvalidArgument, "1 to 255 bytes"),
        (lambda v: v.tag("raw", {"k" * 251: "x"}), sw.InvalidArgument, "1 to 255 bytes"),
        (lambda v: v.tag("raw", {"user.": "x"}), sw.InvalidArgument, "a name after 'user.'"),
        (lambda v: v.tag_links("table", "raw", {"a=b": ""}), sw.InvalidArgument, "have '='"),
        (lambda v: v.add_link("raw", "out", {"a": "x" * 65536}), sw.IoError, "at most 64 KiB"),
        (lambda v: v.add_link("raw", "out", {"a": None}), sw.InvalidArgument, "string or bytes"),
        (lambda v: v.tag("raw", {"a": "\ud800"}), sw.InvalidArgument, "cannot be encoded"),
        (lambda v: v.query("stage=raw"), sw.InvalidArgument, "must be a mapping"),
        (lambda v: v.query({}), sw.InvalidArgument, "at least one attribute"),
        (lambda v: v.query({"a": ""}, 99), sw.NotFound, "no version 99"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(volume, call, error, words):
    before = volume.version()
    with pytest.raises(error, match=words) as caught:
        call(volume)
    assert error is not sw.IoError or caught.value.errno == errno.E2BIG
    assert volume.version() == before
    assert ends(volume.query_links()) == CHAIN


def test_writers_that_link_at_once_lose_nothing(volume):
    def write(writer):
        own = reopened().volume("work")
        for number in range(5):
            own.add_link("out", "raw", {"writer": writer, "number": str(number)})

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, "abc"))
    assert len(volume.links("out")) == 15
    assert len(volume.query_links({"writer": "b"})) == 5


def test_a_new_volume_has_nothing_of_a_deleted_one(store, volume):
    volume.tag("", {"stage": "top"})
    volume.add_link("", "")
    assert paths(volume.query({"stage": "top"})) == [""]
    store.delete_volume("work")
    again = store.volume("work")
    assert again.query({"stage": "top"}) == again.query_links() == []


def test_a_snapshot_says_that_it_keeps_no_links(store, volume):
    assert volume.snapshot(at=4).problems == []
    assert "keeps no directed links" in run("volume", "snapshot", "store", "work").stderr


@pytest.mark.own_encryption
@pytest.mark.parametrize("name", STORES)
def test_a_released_volume_answers_queries_and_takes_links(name):
    with attached(name) as store:
        volume = store.volume("work")
        volume.write("d/result", b"")
        unindexed = volume.tag("file", {"stage": "raw"})
        volume.add_link("d/result", "file")
        store.gc(max_unused=0, grace_seconds=0)
        check_the_rest(store)
        for at in (unindexed, None):
            assert paths(volume.query({"stage": "raw"}, at)) == ["file"]
        assert ends(volume.links("file", backwards=True)) == [("d/result", "file")]
        volume.revert(unindexed)
        assert volume.query_links() == []


def stored_format():
    """Reads the format of the volume `work` from its tree, as docs/formats/volume.md says."""
    reader = runpy.run_path(str(Path(__file__).parents[3] / "examples/read_without_shardwell.py"))
    store = reader["Store"]([Path(device) for device in DEVICES])
    (root,) = (one for one in store.live_roots() if one.kind == b"V" and one.text() == b"work")
    _newest, _oldest, _exists = (root.varint() for _ in range(3))
    page, key = reader["Node"](store.chunk(root.extent()[2])), b""
    assert page.varint() == 0, "the tree is one leaf"
    while key != b"s":
        key, _version, fields = key[: page.varint()] + page.text(), page.varint(), page.text()
        if page.varint() % 2:
            page.extent()
    settings = reader["Fields"](fields)
    return [settings.varint() for _ in range(3)][-1]


@pytest.mark.full
@pytest.mark.parametrize("upgrade", [False, True])
def test_a_released_volume_keeps_its_format_while_its_release_could_use_it(upgrade):
    with attached("plain-1") as store:
        volume = store.volume("work")
        volume.tag("file", {"stage": "raw"})
        volume.pack()
        assert stored_format() == 1
        if upgrade:
            store.upgrade()
            volume.set_attributes("", attributes={"user.stage": b"top"})
        else:
            volume.add_link("file", "")
        assert stored_format() == 2
        assert paths(volume.query({"stage": "raw"})) == ["file"]


def test_the_commands_set_find_compare_and_remove(volume):
    def text(line, **options):
        name, *rest = line.split()
        return run("volume", name, "store", "work", *rest, **options).stdout

    def json(line):
        name, _, rest = line.partition(" ")
        return invoke_json(f"volume {name} store work {rest}")

    before = json("tag raw stage=raw 'formula=a = b' draft=")["version"]
    assert text("tag raw --remove darft").startswith("Nothing changed.")
    assert text("tag raw --remove draft").startswith("Tagged.")
    assert json("tags raw") == {"user.formula": "a = b", "user.stage": "raw"}
    assert [entry["path"] for entry in json(f"query stage=raw draft= --at {before}")] == ["raw"]
    assert json("query stage=raw draft=") == []

    json("link table raw role=check")
    json("tag table --link raw --where role=check 'by=a b'")
    json("unlink out/plot table")
    assert json("links raw role=input --to -r") == [
        {"source": "table", "target": "raw", "attributes": {"role": "input"}}
    ]
    assert json("query --links role=check") == json("links table 'by=a b'") != []
    assert text(f"diff --at {before}") == (
        "- out/plot -> table  role=input\n+ table -> raw  'by=a b'  role=check\n"
    )
    assert [line["action"] for line in json(f"log table --since {before}")] == [
        "add-link", "tag-links", "remove-links",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("query store work stage", "not KEY=VALUE"),
        ("link store work raw out a=1 a=2", "two values"),
        ("tag store work raw", "give KEY=VALUE"),
        ("tag store work raw --remove a=1", "takes a KEY"),
        ("tag store work raw a=1 --exact", "need --link"),
        ("query store work --links -l", "--long is for files"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(volume, line, words):
    with pytest.raises(Exception, match=words):
        invoke_json(f"volume {line}")
