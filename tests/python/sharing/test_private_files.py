"""Deduplication among users who do not trust each other."""

import hashlib
import itertools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support import chunk_models
from support.arenas import arena_bytes, arenas_by_size, rewrite_arena
from support.commands import run
from support.encrypted_reader import without_origin
from support.encrypted_stores import create_encrypted
from support.files import MB, contents, describe, flipped, noise, sample_tree, write_tree
from support.private_reader import (
    converge,
    key_bytes,
    publish_root,
    roots,
    stored_chunks,
    write_folder,
)
from support.stores import DEVICES, collect_garbage, offline, reopened, shards, used_bytes

plain_only = pytest.mark.plain_only
ONE, TWO, THREE = (sw.UserKey.generate() for _ in range(3))
SECRET = sw.UserKey.generate("secret")


def put(store, key, name, data, secret=SECRET):
    Path(name).write_bytes(data)
    return store.private_files(key).put(name, secret=secret)


def fetched(store, key, file):
    target = Path(f"got-{os.urandom(4).hex()}")
    store.private_files(key).get(file, target)
    return describe(target) if target.is_dir() else target.read_bytes()


def names(store, key):
    return [file.name for file in store.private_files(key).list()]


@pytest.mark.parametrize("size", [2 * MB, pytest.param(100 * MB, marks=pytest.mark.full)])
@plain_only
def test_two_users_store_the_same_data_once_and_see_only_their_own(store, size):
    data = noise(size)
    put(store, ONE, "ours", data)
    alone = used_bytes()
    put(store, TWO, "ours too", data)
    assert 1.5 * size < alone < used_bytes() < 1.02 * alone

    diaries = {ONE: put(store, ONE, "first", b"one's"), TWO: put(store, TWO, "second", b"two's")}
    assert names(store, ONE) == ["ours", "first"]
    assert names(store, TWO) == ["ours too", "second"]
    assert fetched(store, ONE, "ours") == fetched(store, TWO, "ours too") == data
    for key, other in ((ONE, TWO), (TWO, ONE)):
        for wanted in (diaries[other].id, diaries[other].name):
            with pytest.raises(sw.NotFound):
                fetched(store, key, wanted)
        opened = [root.id.hex() for root in roots() if root.map_key(key_bytes(key.text()))]
        assert sorted(opened) == sorted(file.id for file in store.private_files(key).list())


def test_a_folder_comes_back_as_it_was_with_two_devices_lost(store):
    source = sample_tree()
    write_tree(source, {os.fsdecode(b"caf\xe9"): b"x", "skip.o": b"y"})
    report = store.private_files(ONE).put(source, exclude="*.o")
    expected = describe(source)
    del expected["skip.o"]
    assert (report.files, report.size_bytes, report.problems) == (6, 1_245_001, [])
    with offline("disk1", "disk4"):
        assert fetched(reopened(), ONE, "source") == expected


@plain_only
def test_the_secret_sets_who_deduplicates_and_an_edit_costs_little(store):
    data = noise(MB)
    put(store, ONE, "file", data)
    assert put(store, TWO, "file", data[:5000] + b"more" + data[5000:]).stored_bytes < MB / 4
    assert put(store, TWO, "file", data, sw.UserKey.generate("secret")).stored_bytes > MB
    assert put(store, ONE, "file", data, None).stored_bytes > MB
    assert put(store, TWO, "file", data, None).stored_bytes > MB
    assert put(store, TWO, "file", data, None).stored_bytes < MB / 50


@plain_only
def test_a_reader_written_from_the_format_agrees_and_nothing_is_in_the_clear(store):
    small, text, large = noise(999), b"compressible words " * 200, noise(1_500_000, 1)
    write_tree("payroll", {"a-small": small, "inner/b-text": text, "z-large": large})
    store.private_files(ONE).put("payroll", secret=SECRET)
    (root,) = roots()
    assert root.read(root.map_key(key_bytes(ONE.text()))) == (
        b"payroll",
        [
            (0, b"", b""),
            (1, b"a-small", small),
            (1, b"inner", b""),
            (2, b"b-text", text),
            (1, b"z-large", large),
        ],
    )
    chunks, guess = stored_chunks(), converge(key_bytes(SECRET.text()), small)
    assert chunks[hashlib.sha256(guess).digest()] == guess
    visible = b"".join([*chunks.values(), *contents(*DEVICES, "store").values()])
    hidden = [b"payroll", b"a-small", b"compressible", small[:16], large[:16]]
    hidden += [hashlib.sha256(small).digest(), key_bytes(ONE.public_key)]
    assert [each for each in hidden if each in visible] == []


@plain_only
def test_the_secret_decides_the_cuts_as_the_format_says(store):
    data, secret = noise(100_000), key_bytes(SECRET.text())
    put(store, ONE, "file", data)
    ends = chunk_models.cuts(
        chunk_models.keyed("minimum", secret), data, store.status().chunk_bytes
    )
    expected = {converge(secret, data[start:end]) for start, end in itertools.pairwise([0, *ends])}
    assert expected <= set(stored_chunks().values())


def test_sharing_and_revoking(store):
    owner, data = store.private_files(ONE), noise(100_000)
    file = put(store, ONE, "plan", data)
    both = [TWO.public_key, THREE.public_key]
    assert owner.share("plan", both).readers == sorted(both)
    (seen,) = store.private_files(TWO).list()
    assert (seen.id, seen.owner, seen.readers) == (file.id, ONE.public_key, [])
    assert fetched(store, TWO, file.id[:8]) == data
    with pytest.raises(sw.NotFound, match="Another user has shared"):
        fetched(store, TWO, "plan")
    reader = store.private_files(TWO)
    for change in (reader.share, reader.revoke, lambda file, _: reader.remove(file)):
        with pytest.raises(sw.InvalidArgument, match="only its owner"):
            change(file, THREE.public_key)

    assert owner.revoke(file, TWO.public_key).readers == [THREE.public_key]
    collect_garbage(store)
    assert names(store, TWO) == []
    assert fetched(store, THREE, file) == fetched(store, ONE, "plan") == data
    with pytest.raises(sw.NotFound, match="is not shared with"):
        owner.revoke(file, TWO.public_key)


def test_revoking_a_name_takes_every_version_of_it_even_with_devices_missing(store):
    owner = store.private_files(ONE)
    for name, data in (("plan", b"old"), ("other", b"other"), ("plan", b"new")):
        owner.share(put(store, ONE, name, data), TWO.public_key)
    with offline("disk1", "disk4"):
        owner.revoke("plan", TWO.public_key)
    assert names(reopened(), TWO) == ["other"]


@plain_only
def test_revoking_changes_the_map_key_and_gc_erases_the_old_lockbox(store):
    file = put(store, ONE, "plan", b"text")
    store.private_files(ONE).share(file, TWO.public_key)
    (known,) = filter(None, (root.map_key(key_bytes(TWO.text())) for root in roots()))
    store.private_files(ONE).revoke(file, TWO.public_key)
    collect_garbage(store)
    (root,) = roots()
    assert root.map_key(key_bytes(TWO.text())) is None
    assert root.map_key(key_bytes(ONE.text())) not in (None, known)


@plain_only
def test_a_revocation_that_was_cut_short_shows_and_can_be_finished(store):
    file = put(store, ONE, "plan", b"text")
    store.private_files(ONE).share(file, TWO.public_key)
    before = contents(*DEVICES)
    store.private_files(ONE).revoke(file, TWO.public_key)
    for path, record in contents(*DEVICES).items():  # Undo the update that confirms nothing.
        if path not in before and without_origin(record).startswith(b"SWNT\1\0"):
            path.unlink()
    again = reopened()
    assert [one.readers for one in again.private_files(ONE).list()] == [[TWO.public_key]]
    again.private_files(ONE).revoke(file, TWO.public_key)
    assert (names(again, ONE), names(again, TWO)) == (["plan"], [])


@plain_only
def test_changes_at_the_same_time_all_take_effect(store):
    file = put(store, ONE, "plan", b"text")
    first, second = (reopened().private_files(ONE) for _ in range(2))
    for _ in range(3):
        first.share(file, TWO.public_key)
        with ThreadPoolExecutor() as pool:
            revoking = pool.submit(first.revoke, file, TWO.public_key)
            second.share(file, THREE.public_key)
            revoking.result()
        assert [one.readers for one in first.list()] == [[THREE.public_key]]
        first.revoke(file, THREE.public_key)


@plain_only
def test_a_map_key_alone_is_the_right_to_read(store):
    key = sw.UserKey.generate("map")
    old = put(store, key, "tip", b"old")
    (root,) = roots()
    assert (old.owner, root.lockboxes, root.ephemeral) == ("", [], bytes(32))
    assert root.read(key_bytes(key.text())) == (b"tip", [(0, b"", b"old")])
    handed = sw.UserKey.parse(key.text())
    put(store, handed, "tip", b"")
    assert (fetched(store, key, "tip"), fetched(store, handed, old)) == (b"", b"old")
    assert names(store, ONE) == names(store, sw.UserKey.generate("map")) == []
    with pytest.raises(sw.InvalidArgument, match="hand over the key"):
        store.private_files(key).share(old, ONE.public_key)


def test_maintenance_needs_no_users_key_and_frees_only_what_nobody_needs(store):
    common, own = noise(400_000), noise(400_000, 1)
    put(store, ONE, "file", common + own)
    put(store, TWO, "file", common)
    store.private_files(ONE).remove("file")
    collect_garbage(store)
    assert 1.5 * len(common) < used_bytes() < 1.8 * len(common)
    shards("disk2")[0].unlink()
    assert not store.scrub(repair=True).data_lost
    store.recode("rs:3+3")
    with offline("disk0", "disk1", "disk3"):
        assert fetched(reopened(), TWO, "file") == common
    store.private_files(TWO).remove("file")
    collect_garbage(store)
    assert shards() == []


@plain_only
def test_copy_takes_private_files_to_a_store_with_other_names(store):
    data = noise(300_000)
    put(store, ONE, "file", data)
    with create_encrypted("other", []) as other:
        assert [store.copy_to(other).puts for _ in range(2)] == [1, 0]
        assert fetched(other, ONE, "file") == data


@plain_only
def test_false_content_under_a_name_is_not_relied_on(store):
    files = {"damaged": noise(200_000), "whole": noise(50_000, 1)}
    first = store.private_files(ONE).put(write_tree("source", files), secret=SECRET)
    arena = arenas_by_size()[0]
    rewrite_arena(arena, flipped(arena_bytes(arena), 100_000))

    with pytest.raises(sw.Unrecoverable, match=r"1 file with lost chunks:\n.*out/damaged"):
        reopened().private_files(ONE).get(first, "out")
    assert contents("out") == {Path("out/whole"): files["whole"]}

    again = reopened()
    # Nothing in the arena is trusted any more, so both files are stored again, with their parity.
    assert 375_000 < again.private_files(TWO).put("source", secret=SECRET).stored_bytes < 400_000
    collect_garbage(again)
    assert fetched(again, TWO, "source") == fetched(again, ONE, first) == describe("source")


@plain_only
def test_a_root_that_was_changed_gives_no_other_content(store):
    file = put(store, ONE, "file", noise(999))
    (root,) = roots()
    other = put(store, TWO, "other", noise(999, 1))
    (others,) = (each for each in roots() if each.id.hex() == other.id)
    store.discard_private_file(file)
    # The first name is the listing's, and the second the content's.
    publish_root(root.body.replace(root.names[0][1], others.names[0][1]))
    with pytest.raises(sw.Unrecoverable, match="lost chunks"):
        fetched(reopened(), ONE, file)


def forge_folder(store, entries, prover=ONE):
    keys = ONE.public_key, prover.text(), THREE.public_key
    return write_folder(store, entries, *map(key_bytes, keys))


@plain_only
def test_only_the_owner_can_name_the_owner_and_bad_roots_stop_nobody(store):
    genuine = forge_folder(store, [(1, b"empty", 0, b"")])
    forge_folder(store, [], prover=TWO)
    publish_root(b"SN\1\0\0Ucut short")
    listed = store.private_files(THREE).list()
    assert [(file.id, file.owner) for file in listed] == [(genuine, ONE.public_key)]
    assert list(fetched(store, THREE, genuine)) == [".", "empty"]


@pytest.mark.parametrize(
    "entries",
    [
        [(1, b"../outside/file", 0, b"")],
        [(0, b"outside/file", 0, b"")],
        [(1, b"link", 2, b"../outside"), (2, b"file", 0, b"")],
        [(1, b"link", 2, b"../outside"), (1, b"link", 1, b""), (2, b"file", 0, b"")],
    ],
)
@plain_only
def test_a_shared_folder_cannot_write_outside_its_target(store, entries):
    os.mkdir("outside")
    with pytest.raises(sw.Error, match=r"unsafe|in no folder|exists"):
        store.private_files(THREE).get(forge_folder(store, entries), "target")
    assert os.listdir("outside") == []


@plain_only
def test_a_broken_file_stops_gc_until_it_is_discarded(store):
    file = put(store, ONE, "file", noise(100_000))
    for path in shards():
        path.unlink()
    shutil.rmtree("store/cache")
    again = reopened()
    with pytest.raises(sw.Unrecoverable, match=f"the private file {file.id}"):
        collect_garbage(again)
    again.discard_private_file(file.id)
    collect_garbage(again)
    with pytest.raises(sw.NotFound):
        again.discard_private_file(file.id)


@plain_only
def test_key_files_survive_editors_and_refuse_mistakes():
    ONE.save("me.key")
    saved = Path("me.key").read_text()
    assert Path("me.key").stat().st_mode & 0o777 == 0o600
    with pytest.raises(sw.Error, match="exists"):
        TWO.save("me.key")
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
        for text in (saved, saved.replace("\n", " \r\n"), saved.upper().strip()):
            Path("edited").write_bytes(text.encode(encoding))
            assert sw.UserKey.load("edited").text() == ONE.text()
    line = ONE.text()
    mistyped = line[:30] + ("1" if line[30] == "0" else "0") + line[31:]
    for text in ("", line[:-1], mistyped, line + "\n" + line, ONE.public_key):
        with pytest.raises(sw.InvalidArgument) as refused:
            sw.UserKey.parse(text)
        assert line[32:48] not in str(refused.value) + repr(ONE)


@plain_only
def test_mistakes_are_refused_and_change_nothing(store):
    files = store.private_files(ONE)
    put(store, ONE, "file", b"text")
    before = contents(*DEVICES)
    zeros = "shardwell1-public-" + "0" * 64
    zeros += hashlib.sha256(zeros.encode()).hexdigest()[:8]
    for message, call in {
        "opens nothing": store.private_files(SECRET).list,
        "another kind of key": lambda: files.put("file", secret=TWO),
        "does not exist": lambda: files.put("absent"),
        "exists": lambda: files.get("file", "file"),
        "a private one": lambda: files.share("file", TWO.text()),
        "your own": lambda: files.revoke("file", ONE.public_key),
        "no identity's": lambda: files.share("file", zeros),
        "whole id": lambda: store.discard_private_file("file"),
    }.items():
        with pytest.raises(sw.Error, match=message):
            call()
    assert contents(*DEVICES) == before


@plain_only
def test_the_commands(store):
    ONE.save("one.key")
    write_tree("source", {"file": b"text"})
    os.chmod("source/file", 0o4755)
    os.mkfifo("source/pipe")

    def private(*arguments, status=0):
        return json.loads(run("private", *arguments, "--json", status=status).stdout)

    public = private("keygen", "two.key")["public_key"]
    stored = private("put", "store", "source", "--key", "one.key", status=3)
    assert [Path(problem["path"]).name for problem in stored["problems"]] == ["pipe"]
    assert private("share", "store", "source", public, "--key", "one.key")["readers"] == [public]
    assert f"by {ONE.public_key}" in run("private", "list", "store", "--key", "two.key").stdout
    assert private("get", "store", stored["id"], "out", "--key", "two.key")["files"] == 1
    assert Path("out/file").stat().st_mode & 0o7777 == 0o755
    assert private("discard", "store", stored["id"]) == {"id": stored["id"]}
    assert names(store, ONE) == []
