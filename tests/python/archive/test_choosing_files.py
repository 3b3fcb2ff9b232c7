"""Tests the lists of paths that a backup reads, and the excludes that are not patterns."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import write_tree
from support.stores import listed

SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
FILES = {
    "cache/CACHEDIR.TAG": SIGNATURE + b"\n# a comment\n",
    "cache/deep/object": b"cached",
    "forged/CACHEDIR.TAG": b"Signature: another",
    "forged/file": b"kept",
    "scratch/.nobackup": b"",
    "scratch/file": b"scratch",
    "src/file": b"12345",
}


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"exclude_caches": True}, "--exclude-caches"),
        ({"exclude_if_present": ".nobackup"}, "--exclude-tag=.nobackup"),
    ],
)
def test_marked_folders_are_left_out_as_gnu_tar_does(store, options, flag, threads):
    write_tree("work", FILES)
    subprocess.run(["tar", "-cf", "peer.tar", flag, "work"], check=True, capture_output=True)
    with tarfile.open("peer.tar") as peer:
        wanted = sorted(name.removeprefix("work/") for name in peer.getnames()[1:])
    assert sw.Store.open("store", threads=threads).backup("work", **options).problems == []
    assert sorted(listed(store)) == wanted and len(wanted) < 12


def test_a_marker_may_have_to_start_with_a_text_and_is_never_waited_for(store):
    write_tree("work", FILES | {"piped/file": b"kept"})
    os.mkfifo("work/piped/CACHEDIR.TAG")
    store.backup("work", exclude_if_present="CACHEDIR.TAG:Signature: an")
    assert "forged/file" not in listed(store)
    assert {"cache/deep/object", "piped/file"} <= set(listed(store))
    with pytest.raises(sw.InvalidArgument, match="with no slash"):
        store.backup("work", exclude_if_present="a/b")


def test_a_named_path_in_a_marked_folder_is_kept_and_a_marked_source_is_warned_of(store):
    write_tree("work", FILES)
    store.backup(["work", "work/cache/deep"], exclude_caches=True)
    assert "cache/deep/object" in listed(store)
    (problem,) = store.backup("work/cache", exclude_caches=True).problems
    assert "since it has CACHEDIR.TAG" in problem.message


def test_only_files_over_the_limit_are_left_out(store):
    write_tree("work", {"at": bytes(1024), "over": bytes(1025), "folder/over": bytes(2000)})
    run("backup", "store", "work", "--exclude-larger-than", "1K")
    assert listed(store) == ["at", "folder"]
    store.backup(["work/at", "work/over"], exclude_larger_than_bytes=1024)
    assert listed(store) == ["at", "over"]


def test_a_list_may_have_comments_wildcards_and_odd_names(store, monkeypatch, scratch):
    names = ["#literal", " spaced ", "star*", "stars", "a.txt", "b.txt", "home", "café", "-"]
    write_tree(".", dict.fromkeys(names, b"x"))
    monkeypatch.setenv("HOME", str(scratch))
    lines = "# A comment\n\n#literal\n spaced \nstar*\n  *.txt \n~/home\ncafe\u0301\n-\n"
    Path("list").write_text(lines, "utf-8-sig", newline="\r\n")
    run("backup", "store", "--files-from", "list")
    assert sorted(listed(store)) == sorted(set(names) - {"stars"})


@pytest.mark.parametrize("option", ["--files-from", "--files-from-raw"])
def test_listed_symlinks_stay_links_and_hidden_files_are_found(store, option):
    write_tree(".", {"work/.hidden": b"x", "work/a/b/deep.c": b"y", "elsewhere/key": b"z"})
    os.symlink("../elsewhere", "work/out")
    os.symlink("absent", "work/dangling")
    raw = subprocess.check_output(["find", "work", "!", "-type", "d", "-print0"], text=True)
    lists = {"--files-from": "work/[!a]*\nwork/**/*.c\n", "--files-from-raw": raw}
    run("backup", "store", option, "-", input=lists[option])
    assert listed(store) == [".hidden", "a", "a/b", "a/b/deep.c", "dangling", "out"]
    assert store.entry("latest", "out").link_target == "../elsewhere"
    with pytest.raises(sw.InvalidArgument, match="it is a symlink"):
        store.backup("work/out", keep_as_links=["work/out"])


def test_excludes_apply_to_a_list_of_a_folder_and_all_in_it(store):
    write_tree("work", {"a/secret.key": b"x", "a/kept": b"y"})
    found = subprocess.check_output(["find", "work"], text=True)
    run("backup", "store", "--files-from", "-", "--exclude", "*.key", input=found)
    assert listed(store) == ["a", "a/kept"]
    assert store.snapshot("latest").paths == [os.path.abspath("work")]


def test_a_raw_list_from_a_pipe_adds_to_the_paths(store):
    write_tree("work", {"two\nlines": b"x", "other": b"y", "unlisted": b"z"})
    report = run_json(
        "backup", "store", "work/other", "--files-from-raw", "-", input="work/two\nlines\0"
    )
    assert report["files"] == 2


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("option", "content", "status", "cause"),
    [
        ("--files-from", ".\nabsent\n", 1, "line 2: cannot back up 'absent'"),
        ("--files-from", "# nothing\n", 2, "lists no path"),
        ("--files-from", "a\0b\0", 2, "use --files-from-raw"),
        ("--files-from-raw", "list\0li", 2, "cut short"),
    ],
)
def test_a_bad_list_makes_no_snapshot(store, option, content, status, cause):
    Path("list").write_text(content)
    assert cause in run("backup", "store", option, "list", status=status).stderr
    assert store.snapshots() == []
