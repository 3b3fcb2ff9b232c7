"""Tests how a backup resolves paths and patterns through symlinks and from any working folder."""

import os
import unicodedata
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.files import write_tree
from support.stores import listed


def repoint(link, target):
    Path(link).unlink(missing_ok=True)
    os.symlink(target, link)


def test_a_link_that_is_pointed_at_each_new_release_is_one_series(store):
    write_tree("etc", {"conf": b"x"})
    for release in ("1", "2", "3"):
        write_tree(f"srv/{release}", {"version": release.encode()})
        repoint("srv/current", release)
        alone, beside = store.backup("srv/current"), store.backup(["srv/current", "etc"])
    assert (alone.name, alone.paths) == ("current", [os.path.abspath("srv/current")])
    assert listed(store, beside) == ["etc", "etc/conf", "srv", "srv/current", "srv/current/version"]
    assert store.cat(beside, os.path.abspath("srv/current/version")) == b"3"
    store.retain(sw.Retention(last=1))
    assert [snapshot.id for snapshot in store.snapshots()] == [alone.id, beside.id]


def test_a_link_on_the_way_and_a_link_to_a_file_keep_their_names(store):
    write_tree(".", {"data/home/u/file": b"x", "data/home/other": b"x", "dump.7": b"7"})
    repoint("home", "data/home")
    repoint("dump", "dump.7")
    store.backup(["home/u", "dump"])
    assert listed(store) == ["dump", "home", "home/u", "home/u/file"]
    assert store.cat("latest", "dump") == b"7"


def test_a_named_link_inside_another_source_stays_a_link_if_its_target_is_there(store):
    write_tree(".", {"srv/1/file": b"1", "elsewhere/file": b"2"})
    repoint("srv/inner", "1")
    repoint("srv/outer", "../elsewhere")
    store.backup(["srv", "srv/inner", "srv/outer"])
    assert listed(store) == ["1", "1/file", "inner", "outer", "outer/file"]
    assert store.entry("latest", "inner").link_target == "1"


def test_the_working_folder_is_as_the_shell_shows_it(store, scratch, monkeypatch):
    write_tree("releases", {"1/file": b"1", "shared/file": b"2"})
    repoint("current", "releases/1")
    os.chdir("current")
    monkeypatch.setenv("PWD", str(scratch / "current"))
    assert store.backup(".").paths == [str(scratch / "current")]
    assert store.backup("../shared").paths == [str(scratch / "releases/shared")]


HOME = ["u/.ssh/key", "u/id_rsa", "u/notes"]


def included(store, paths, *patterns):
    """Returns the files of HOME that a backup with these exclude patterns would read."""
    preview = store.preview_backup(paths, exclude=patterns)
    assert preview.problems == []
    return [name for name in HOME if any(path.endswith(name) for path in preview.to_read)]


@pytest.fixture
def home(scratch):
    write_tree("root/home", dict.fromkeys(HOME, b"x"))
    write_tree(".", {"root/etc/conf": b"x", "var/log": b"x"})
    repoint("link", "root")


@pytest.mark.parametrize(
    "pattern",
    [
        "root/home/u/id_rsa",
        "./root/home/u/id_rsa",
        "root/etc/../home/u/id_rsa",
        "link/home/*/id_rsa",
        "{here}/root/home/u/id_rsa",
        "{here}/link/home/u/id_rsa",
        "{here}/root/**/id_rsa",
        "{here}/li*/home/u/id_rsa",
        "/u/id_rsa",
        "/home/u/id_rsa",
        "**/home/u/id_rsa",
    ],
)
def test_a_pattern_means_the_same_whatever_the_other_sources(store, home, scratch, pattern):
    for source in ("root/home", "link/home"):
        for others in ([], ["root/etc"], ["root/etc", "var"]):
            found = included(store, [source, *others], pattern.format(here=scratch))
            assert found == ["u/.ssh/key", "u/notes"], (source, others)


@pytest.mark.parametrize("pattern", ["~/.ssh", "$HOME/.ssh/", "${HOME}/.ssh", "/home/$WHO/.ssh"])
def test_a_pattern_may_use_the_home_folder_and_variables(store, home, monkeypatch, pattern):
    monkeypatch.setenv("HOME", os.path.abspath("link/home/u"))
    monkeypatch.setenv("WHO", "u")
    assert included(store, "root/home", pattern) == ["u/id_rsa", "u/notes"]


def test_names_that_look_like_variables_are_still_matched(store):
    write_tree("source", dict.fromkeys(["$RECYCLE.BIN/x", "~$draft.docx", "$HOME", "kept"], b"x"))
    assert not store.backup("source", exclude=["$RECYCLE.BIN/", "~$*", "$HOME"]).problems
    assert listed(store) == ["kept"]


def test_accents_match_however_they_are_composed(store):
    composed, apart = (unicodedata.normalize(form, "caf\u00e9") for form in ("NFC", "NFD"))
    write_tree("source", dict.fromkeys([f"{composed}/{apart}", f"{apart}/{composed}", "e"], b"x"))
    for name in (composed, apart):
        assert store.backup("source", exclude=[f"{name}/{name}", "[\u00e9]"]).files == 1


def test_a_named_path_that_a_pattern_spells_is_left_out(store, home):
    paths = ["root/home/u/id_rsa", "root/home/u/notes", "root/home/u/.ssh"]
    assert included(store, paths, "root/home/u/id_rsa", "root/home/u/.ssh/") == ["u/notes"]
    assert included(store, paths, "id_rsa") == ["u/.ssh/key", "u/notes"]
    assert included(store, paths, "id_*", "!root/home/u/id_rsa") == HOME
    assert "since it was named" in store.backup(paths, exclude="id_*").problems[0].message
    with pytest.raises(sw.InvalidArgument, match="also excluded"):
        store.backup(paths, exclude=paths)


def test_a_pattern_for_what_is_inside_never_empties_a_source(store):
    write_tree("logs", dict.fromkeys(["logs/old", "today"], b"x"))
    write_tree("var/cache", {"kept": b"x"})
    store.backup("logs", exclude=["/logs/*", "logs"])
    assert listed(store) == ["today"]
    store.backup("var/cache", exclude=["cache/*", "**/cache/**", os.path.abspath("var") + "/**"])
    assert listed(store) == ["kept"]


def test_a_pattern_with_two_meanings_leaks_under_neither_and_is_named(store):
    write_tree(".", dict.fromkeys(["site/key", "site/site/key", "site/kept", "b/key"], b"x"))
    for paths, pattern, files in (("site", "site/key", 1), (["site", "b"], "*/key", 1)):
        report = store.backup(paths, exclude=pattern)
        assert report.files == files
        assert "may start at a source or" in report.problems[0].message
    assert "since it was named" in store.backup(["site", "b"], exclude="b").problems[0].message


MISTYPED = {
    b"  id_rsa": "indented",
    b'"id_rsa"': "quotes",
    b"id_rsa # the key": "comment",
    b"id_rsa\t": "tab",
    b"caf\xe9": "not UTF-8",
    b"u\\id_rsa": "separated by /",
    b"*.pem,*.key": "a line",
    b"- id_rsa": "rsync",
    b"$NO_SUCH_VARIABLE/.ssh": "variable",
}


def test_a_line_that_matched_nothing_and_looks_mistyped_is_named(store, home):
    write_tree("root/home", {" indented": b"x"})
    harmless = [b"*.absent", b"  # a comment", b" indented"]
    Path("patterns").write_bytes(b"\n".join([*MISTYPED, *harmless]))
    lines = run("backup", "store", "root/home", "--exclude-file", "patterns", status=3).stderr
    for line, cause in zip(lines.splitlines(), MISTYPED.values(), strict=True):
        assert cause in line.partition("matched nothing")[2]


def test_a_pattern_may_start_at_the_folder_that_holds_the_sources(store):
    write_tree("x", dict.fromkeys(["proj/a.key", "proj/proj/code", "cache/stale"], b"x"))
    assert not store.backup(["x/proj", "x/cache"], exclude=["/proj/*.key", "cache/*"]).problems
    assert listed(store) == ["cache", "proj", "proj/proj", "proj/proj/code"]


def test_a_line_that_matched_in_one_spelling_is_not_named(store):
    write_tree("source", {"Caf\u00e9 #1.mp3": b"x", "kept": b"x"})
    assert not store.backup("source", exclude="Caf\u00e9 #1.mp3").problems
