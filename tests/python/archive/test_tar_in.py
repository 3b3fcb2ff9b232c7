"""backup --tar, on streams from GNU tar and from Python's tarfile."""

import bz2
import gzip
import io
import lzma
import os
import random
import subprocess
import tarfile
from datetime import datetime
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import OverlongReader, describe, flipped, noise, write_tree
from support.stores import listed, restored
from support.tars import ACCESS_ACL, acl, awkward_tree, hard_link, member, symlink, tar_of

EVERYTHING = ["--format=pax", "--sparse", "--acls", "--xattrs", "--xattrs-include=user.*"]


class Trickle(io.BytesIO):
    def __init__(self, data, piece_bytes):
        super().__init__(data)
        self.piece_bytes = piece_bytes

    def read(self, size):
        return super().read(min(size, self.piece_bytes))


def back_up(store, *members, **options):
    return store.backup_tar(io.BytesIO(tar_of(*members)), **options)


def series(snapshot):
    return snapshot.host, snapshot.name, snapshot.paths


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_tar_of_a_tree_gives_the_snapshot_that_a_backup_of_it_gives(store, locale):
    top = awkward_tree()
    subprocess.run(["tar", "-cf", "a.tar", *EVERYTHING, top], check=True)
    environment = {**os.environ, "LC_ALL": locale}
    moved = run_json("backup", "store", "a.tar", "--tar", "--as", top, env=environment)["snapshot"]
    later = store.backup(top)
    assert list(store.diff(moved, later)) == []
    assert store.entry(moved) == store.entry(later)
    assert series(store.snapshot(moved)) == series(later)
    assert (later.new_bytes, later.problems) == (0, [])
    assert store.snapshot(moved).files == later.files
    assert restored(store, moved) == describe(top)


@pytest.mark.parametrize("form", ["gnu", "oldgnu", "pax --sparse-version=0.0"])
def test_other_forms_keep_names_links_and_holes(store, form):
    top = awkward_tree()
    moved = store.backup_tar_command(["tar", "-cS", "--format", *form.split(), top], paths=top)
    later = store.backup(top)
    assert {change.kind for change in store.diff(moved, later)} <= {"metadata"}
    assert store.entry(moved, "second").link_group == store.entry(later, "a/first").link_group


def test_the_fields_of_ustar_and_pax_are_kept(store):
    long_name = "d" * 120 + "/" + "f" * 90
    device = member("disk", type=tarfile.BLKTYPE, devmajor=8, devminor=17, mode=0o660, gid=6)
    ustar = tar_of(member(long_name, b"x", mtime=5), device, format=tarfile.USTAR_FORMAT)
    store.backup_tar(io.BytesIO(ustar))
    assert store.entry("latest", long_name).mtime_ns == 5 * 10**9
    disk = store.entry("latest", "disk")
    assert (disk.type, disk.device_major, disk.device_minor) == ("block-device", 8, 17)
    assert (disk.mode, disk.gid) == (0o660, 6)
    back_up(store, member("f", uid=2**32 - 2, pax_headers={"mtime": "9000000000.000000123"}))
    file = store.entry("latest", "f")
    assert (file.uid, file.mtime_ns) == (2**32 - 2, 9 * 10**18 + 123)


def test_an_acl_rule_for_an_unknown_name_is_a_warning(store):
    text = "user::rw-,user:no-such-user:r--,user:1234:rw-,group::---,mask::rw-,other::---"
    report = back_up(store, member("f", mode=0o660, pax_headers={"SCHILY.acl.access": text}))
    assert ["no-such-user" in problem.message for problem in report.problems] == [True]
    entry = store.entry(report, "f")
    assert (entry.mode, entry.attributes) == (0o660, {ACCESS_ACL: acl(6, 6, 0, 6)})


@pytest.mark.parametrize("piece_bytes", [1, 700, 10**6])
@pytest.mark.parametrize("key", ["access", "default", "ace"])
def test_an_acl_that_cannot_be_parsed_is_a_warning(store, key, piece_bytes):
    bad = {f"SCHILY.acl.{key}": "user::rwx,wizard:1234:r-x,group::---,other::---"}
    stream = tar_of(member("skipped", bytes(3000)), "a", member("d/", pax_headers=bad), "z")
    report = store.backup_tar(Trickle(stream, piece_bytes), exclude="skipped")
    assert [(problem.path, "ACL" in problem.message) for problem in report.problems] == [
        ("d/", True)
    ]


@pytest.mark.parametrize("piece_bytes", [1, 700, 10**6])
def test_an_acl_does_not_change_the_mode_however_the_stream_arrives(store, piece_bytes):
    text = "user::rwx,user:1234:r-x,group::---,mask::r-x,other::---"
    stream = tar_of(
        member("default/", mode=0o2755, pax_headers={"SCHILY.acl.default": text}),
        member("access/", mode=0o1750, pax_headers={"SCHILY.acl.access": text}),
    )
    report = store.backup_tar(Trickle(stream, piece_bytes))
    assert {it.path: it.mode for it in store.ls(report)} == {"access": 0o1750, "default": 0o2755}


def test_the_order_of_members_does_not_matter(store):
    names = ["a/", "a/b/", "a/b/c", "a.b", "a/z", "a-", "e/", *(f"a/{n}" for n in range(300))]
    first = back_up(store, *names)
    random.Random(1).shuffle(names)
    assert list(store.diff(first, back_up(store, *names))) == []
    assert sorted(listed(store)) == sorted(name.rstrip("/") for name in names)


def test_the_last_of_a_name_counts_and_links_keep_what_they_had(store):
    back_up(
        store,
        *(member("f", b"old"), hard_link("g", "./f"), hard_link("h", "g"), member("/f", b"new")),
        *("d/", "d/x", member("d/", mode=0o700)),
        *("was-folder/", "was-folder/x", "was-folder"),
        *(symlink("was-link", "/etc"), "was-link/", "was-link/x"),
    )
    assert listed(store) == ["d", "d/x", "f", "g", "h", "was-folder", "was-link", "was-link/x"]
    assert [store.cat("latest", name) for name in "fgh"] == [b"new", b"old", b"old"]
    f, g, h = (store.entry("latest", name).link_group for name in "fgh")
    assert f == 0 != g == h
    assert store.entry("latest", "d").mode == 0o700


def test_a_folder_with_no_member_is_made_as_tar_makes_it(store):
    report = back_up(store, "a/b/c", time=datetime(2020, 1, 1))
    folder = store.entry(report, "a/b")
    assert (folder.type, folder.mode, folder.uid) == ("folder", 0o755, os.geteuid())
    assert folder.mtime_ns == datetime(2020, 1, 1).timestamp() * 10**9
    assert sorted(restored(store)) == [".", "a", "a/b", "a/b/c"]


@pytest.mark.parametrize(
    ("names", "paths", "options", "expected"),
    [
        (["h/", "h/ann/", "h/ann/w/", "h/ann/w/f"], ["/h/ann/w"], {}, ["f"]),
        (["h/ann/w/f"], ["/h/ann/w/"], {}, ["f"]),
        (["w/", "w/f"], ["/h/ann/w"], {}, ["f"]),
        (["f"], ["/h/ann/w"], {}, ["f"]),
        (["w/f", "z"], ["/h/ann/w"], {}, ["w", "w/f", "z"]),
        (["./", "./w/f"], ["/h/ann/w"], {}, ["w", "w/f"]),
        (["w/f"], ["/h/ann/w"], {"relative_to": "/h/ann/w"}, ["w", "w/f"]),
        (["h/"], ["/h/ann/w"], {}, ["h"]),
        (["h/a/f", "h/b/c/g"], ["/h/b/c", "/h/a"], {}, ["a", "a/f", "b", "b/c", "b/c/g"]),
        (["a/f", "b"], ["/h/a", "/h/b"], {}, ["a", "a/f", "b"]),
        (["etc/f", "h/g"], ["/etc", "/h"], {}, ["etc", "etc/f", "h", "h/g"]),
        (["etc/", "etc/hosts"], ["/etc/hosts"], {}, ["hosts"]),
    ],
)
def test_leading_folders_are_found_from_the_paths(store, names, paths, options, expected):
    report = back_up(store, *names, paths=paths, **options)
    assert (listed(store), report.problems) == (expected, [])
    assert report.paths == sorted(path.rstrip("/") for path in paths)
    assert report.name == (os.path.basename(os.path.commonpath(paths)) or "root")


def test_a_stream_that_does_not_match_its_paths_is_reported(store):
    for options, cause in [
        ({"paths": ["/h/a", "/h/b"]}, "'h/c' is in none of the paths"),
        ({"paths": "/h/a", "relative_to": "/"}, "'h/c' is in none of the paths"),
        ({"paths": "/h/a", "relative_to": "/x"}, "cannot start from /x"),
        ({"relative_to": "/"}, "needs the paths"),
        ({"paths": ""}, "is empty"),
    ]:
        with pytest.raises(sw.InvalidArgument, match=cause):
            back_up(store, "h/a/f", "h/c", **options)
    with pytest.raises(sw.InvalidArgument, match="has nothing at /h/a"):
        back_up(store, "h/", paths="/h/a", relative_to="/")
    assert store.snapshots() == []
    report = back_up(store, "h/a/f", paths=["/h/a", "/h/b"])
    assert [problem.path for problem in report.problems] == ["/h/b"]


@pytest.mark.parametrize("paths", [["top"], ["top/a", "top/b"], ["top", "top/a/build/keep"]])
def test_excludes_leave_out_what_they_leave_out_of_files(store, scratch, paths):
    names = ["a/x.o", "a/k.o", "a/build/y", "a/build/keep/z", "b/build", "b/c/d", "b/c/e", "a/c/d"]
    write_tree("top", {name: noise(1000, seed) for seed, name in enumerate(names)})
    exclude = ["*.o", "!k.o", "build/", "/c/d", f"{scratch}/top/b/c/e"]
    moved = store.backup_tar_command(["tar", "-c", *paths], paths=paths, exclude=exclude)
    later = store.backup(paths, exclude=exclude)
    assert listed(store, moved) == listed(store, later)
    assert "a/x.o" not in listed(store, moved)
    assert moved.read_bytes == moved.size_bytes


def test_excludes_that_a_stream_cannot_honour_are_refused(store):
    with pytest.raises(sw.InvalidArgument, match="not markers or sizes"):
        back_up(store, "a", exclude_caches=True)


def test_data_that_was_passed_over_is_never_missed_in_silence(store):
    with pytest.raises(sw.InvalidArgument, match="--relative-to /w"):
        back_up(store, "w/f", "z", paths="/w", exclude="/f")
    with pytest.raises(sw.InvalidArgument, match="hard link to a member that is excluded"):
        back_up(store, "a", hard_link("b", "a"), paths=["/w/a", "/w/b"], exclude="/w/a")
    report = back_up(store, "a.o", hard_link("b", "a.o"), "c", hard_link("d.o", "c"), exclude="*.o")
    assert [problem.path for problem in report.problems] == ["b"]
    assert listed(store) == ["c"]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (["../x"], r"\.\. in its name"),
        (["a/../../x"], r"\.\. in its name"),
        ([symlink("l", "/etc"), "l/x"], "below a symlink"),
        (["l/x", symlink("l", "/etc")], "earlier members are below it"),
        ([symlink("l", "/etc"), hard_link("m", "l"), "m/x"], "below a symlink"),
        (["f", "f/x"], "below a file"),
        ([hard_link("h", "/etc/passwd")], "not an earlier member"),
        ([hard_link("h", "../ok")], "not an earlier member"),
        ([symlink("l", "."), hard_link("h", "l/ok")], "not an earlier member"),
        (["d/", hard_link("h", "d")], "which is a folder"),
        ([symlink(".", "/etc")], "is the top"),
        ([symlink("l", "")], "no target"),
        ([member("")], "has no name"),
        (["d/" * 1025], "nested too deeply"),
        ([member("f", uid=2**32)], "out of range"),
        ([member("f", b"x", pax_headers={"GNU.sparse.map": "9,1"})], "map of its holes"),
    ],
)
def test_a_member_that_leads_out_or_makes_no_sense_is_refused(store, members, cause):
    with pytest.raises(sw.FormatError, match=cause):
        back_up(store, "ok", *members)
    assert store.snapshots() == []


def test_a_stream_that_is_cut_anywhere_makes_no_snapshot(store):
    whole = tar_of("a", member("é", bytes(1500)), "d/")
    end = (len(whole.rstrip(b"\0")) + 511) // 512 * 512 + 1024
    for size in [*range(0, end, 256), end - 1]:
        with pytest.raises(sw.FormatError, match="cut short|empty"):
            store.backup_tar(io.BytesIO(whole[:size]))
    assert store.snapshots() == []
    assert store.backup_tar(io.BytesIO(whole[:end])).files == 2


def test_a_stream_that_is_no_sound_tar_is_refused_with_the_cause(store):
    whole = tar_of("a", "b", "c")
    for stream, cause in [
        (tar_of(), "no members"),
        (whole + whole, "more data after an end marker"),
        (whole[:1024] + bytes(512) + whole[1536:], "more data after an end marker"),
        (whole[:1024] + b"x" + whole[1025:], "damaged or cut short at or after 'a'"),
        (noise(5000), "not in tar format"),
        (gzip.compress(noise(5000)), "not in tar format"),
    ]:
        with pytest.raises(sw.FormatError, match=cause):
            store.backup_tar(io.BytesIO(stream))
    assert store.snapshots() == []


def through(program):
    return lambda data: subprocess.check_output([program, "-c"], input=data)


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, bz2.compress, lzma.compress]
    + [pytest.param(through(name), id=name, marks=pytest.mark.full) for name in ("zstd", "lz4")],
)
def test_a_compressed_stream_is_read_and_its_checksum_counts(store, compress):
    data = noise(300_000)
    whole = tar_of(member("f", data), "g")
    packed = compress(whole)
    for stream in (packed, compress(whole[:700]) + compress(whole[700:])):
        assert store.cat(store.backup_tar(Trickle(stream, 499)), "f") == data
    followed = [packed + more for more in (b"x", tar_of("h"), bytes(600_000) + b"x")]
    for stream in (flipped(packed, 150_000), packed[:-2], packed[:150_000], *followed):
        with pytest.raises(sw.FormatError, match="damaged or cut short"):
            store.backup_tar(io.BytesIO(stream))
    Path("packed").write_bytes(packed)
    with pytest.raises(sw.Error, match="failed with status 7"):
        store.backup_tar_command(["sh", "-c", "cat packed; exit 7"])
    assert len(store.snapshots()) == 2


def test_padding_and_a_name_like_a_magic_number_mislead_nothing(store):
    whole = tar_of("BZh91AY&SY")
    for stream in (whole, gzip.compress(whole) + bytes(9000)):
        assert listed(store, store.backup_tar(io.BytesIO(stream))) == ["BZh91AY&SY"]
    for each in (bz2, lzma):
        assert store.backup_tar(io.BytesIO(each.compress(tar_of("a")) + bytes(9000))).files == 1
    for more in (b"junk", bytes(512) + gzip.compress(whole)):
        with pytest.raises(sw.FormatError):
            store.backup_tar(io.BytesIO(gzip.compress(whole) + more))


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_an_incremental_dump_is_refused_unless_it_has_every_file(store, form):
    write_tree("work", {"Notes": b"old", "New/Name": b"old"})
    command = ["tar", f"--format={form}", "--listed-incremental=state", "-c", "work"]
    full = store.backup_tar_command(command, paths="work")
    assert restored(store, full).keys() == describe("work").keys()
    # Tar takes files to be unchanged if they are older than the time in this file.
    version, _, rest = Path("state").read_bytes().partition(b"\n")
    Path("state").write_bytes(version + b"\n4000000000" + rest[rest.index(b"\0") :])
    with pytest.raises(sw.FormatError, match="incremental dump"):
        store.backup_tar_command(command, paths="work")
    assert [snapshot.id for snapshot in store.snapshots()] == [full.id]


def test_a_source_that_fails_makes_no_snapshot_even_after_a_whole_stream(store):
    Path("a.tar").write_bytes(tar_of("a"))
    done = run("backup", "store", "--tar", "--from-command", "cat a.tar; exit 7", status=1)
    assert "failed with status 7" in done.stderr
    with pytest.raises(sw.Error, match="failed with status 1"):
        store.backup_tar_command(["false"])
    with pytest.raises(ZeroDivisionError):
        store.backup_tar(io.BytesIO(tar_of("a")), progress=lambda done, total: 1 / 0)
    with pytest.raises(sw.InvalidArgument, match="more bytes than it was asked for"):
        store.backup_tar(OverlongReader())
    with pytest.raises(sw.NotFound):
        store.backup_tar("absent.tar")
    with pytest.raises(sw.InvalidArgument, match="is a folder"):
        store.backup_tar(".")
    assert store.snapshots() == []


def test_the_command_reads_standard_input_and_takes_a_time_a_host_and_paths(store):
    options = ["--as", "/h/a", "--as", "/h/b", "--host", "old", "--time", "2020-02-03 04:05Z"]
    run("backup", "store", "-", "--tar", *options, input=tar_of("h/a/f", "h/b"), text=False)
    (snapshot,) = store.snapshots()
    assert series(snapshot) == ("old", "h", ["/h/a", "/h/b"])
    assert snapshot.time.isoformat() == "2020-02-03T04:05:00+00:00"
    assert store.cat(snapshot, "/h/a/f") == b"h/a/f"
    for wrong in (["x", "--as", "/h"], ["x", "y", "--tar"], ["x", "--tar", "--dry-run"]):
        assert "--tar" in run("backup", "store", *wrong, status=2).stderr


@pytest.mark.plain_only
def test_only_tar_needs_libarchive(store, scratch):
    write_tree("libraries", {"libarchive.so.13": b"not a library"})
    Path("a.tar").write_bytes(tar_of("a"))
    environment = {**os.environ, "LD_LIBRARY_PATH": str(scratch / "libraries")}
    run("backup", "store", "a.tar", env=environment)
    done = run("backup", "store", "a.tar", "--tar", env=environment, status=1)
    assert "apt-get install libarchive13" in done.stderr
