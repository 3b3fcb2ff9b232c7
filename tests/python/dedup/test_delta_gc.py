"""Tests that gc frees the bases that only deltas need, and keeps all that is live."""

import random
import shutil

import pytest

import shardwell as sw
from support.edits import edited, prose, versions
from support.files import MB, noise, write_tree
from support.mappings import Watched, everything_in, name_of, size_of
from support.stores import DEVICES, collect_garbage, reopened, shards


def shard_bytes(devices=DEVICES):
    return sum(path.stat().st_size for path in shards(*devices))


def history_of_a_tree(count):
    """Yields a tree as it is edited. A part of each file is new each time."""
    files = {"text": prose(400_000), "noise": noise(300_000), "constant": noise(100_000, 1)}
    for number in range(count):
        yield files
        files = files | {
            "text": edited(files["text"][30_000:], number) + prose(30_000, number + 10),
            "noise": edited(files["noise"][30_000:], number) + noise(30_000, number + 10),
        }


def test_gc_leaves_the_newest_version_within_15_percent_of_a_new_store(store):
    for files in history_of_a_tree(8):
        store.backup(write_tree("source", files))
    store.forget(store.snapshots()[:-1])
    store.gc()
    others = [f"new{number}" for number in range(6)]
    sw.Store.create("new", others, "rs:4+2").backup("source")
    assert shard_bytes() < 1.15 * shard_bytes(others)
    assert {name: reopened().cat("latest", name) for name in files} == files
    assert store.scrub().damage == []
    assert store.gc().written_bytes == 0


def forget_the_oldest_of_ten(store, **gc_options):
    """Returns the bytes that gc wrote, and the store's size over what it was."""
    history = versions(10, MB)
    ids = [store.backup(write_tree("source", {"file": data})).id for data in history]
    assert store.gc().arenas_repacked  # It joins the versions in one arena.
    before = shard_bytes()
    store.forget(ids[0])
    written_bytes = store.gc(**gc_options).written_bytes
    assert [reopened().cat(one, "file") for one in ids[1:]] == history[1:]
    return written_bytes, shard_bytes() / before


def test_gc_keeps_a_base_that_many_versions_need(store):
    written_bytes, growth = forget_the_oldest_of_ten(store)
    assert written_bytes < MB
    assert growth < 1.02


def test_freeing_such_a_base_anyway_does_not_inflate_the_versions(store, encrypted):
    written_bytes, growth = forget_the_oldest_of_ten(store, max_unused=0)
    assert written_bytes > MB
    assert growth < (1.45 if encrypted else 1.1)  # Keyed cuts move further at each edit.


def test_stored_deltas_stay_small_once_deltas_are_turned_off(store, encrypted):
    history = versions(10, MB)
    ids = [store.backup(write_tree("source", {"file": data})).id for data in history]
    store.upgrade(deltas=False)
    before = shard_bytes()
    store.forget(ids[0])
    assert store.gc().arenas_repacked
    store.recode("rs:4+2,matrix=isal-cauchy")
    # Whole, they would take eight times as much.
    assert shard_bytes() < (1.5 if encrypted else 1.02) * before
    assert [reopened().cat(one, "file") for one in ids[1:]] == history[1:]


def test_an_open_file_finds_its_chunks_after_gc_has_freed_their_bases(store):
    old, new = versions(2, 3 * MB)
    ids = [store.backup(write_tree("source", {"file": data})).id for data in (old, new)]
    with reopened().open_file(ids[1], "file") as file:
        assert file.read(10) == new[:10]
        store.forget(ids[0])
        assert store.gc(max_unused=0).arenas_repacked
        file.seek(2 * MB)
        assert file.read() == new[2 * MB :]


def chunk_store_with(history):
    items = {}
    with sw.ChunkStore(items) as content:
        for data in history:
            content.put(data)
            content.flush()
    return items


@pytest.mark.plain_only
def test_gc_leaves_a_chunk_store_within_15_percent_of_a_new_one():
    history = [b"".join(files.values()) for files in history_of_a_tree(8)]
    items = chunk_store_with(history)
    with sw.ChunkStore(items) as content:
        for data in history[:-1]:
            content.release(name_of(data))
        content.gc()
    assert size_of(items) < 1.15 * size_of(chunk_store_with(history[-1:]))
    assert everything_in(items) == {name_of(history[-1]): history[-1]}


@pytest.mark.plain_only
@pytest.mark.parametrize("interrupts", ["gc", "put"])
def test_a_chunk_store_may_free_bases_at_any_moment_of_a_put_and_the_reverse(interrupts):
    old, new, newer = versions(3, 30_000)
    start = chunk_store_with([old, new])
    with sw.ChunkStore(start) as content:
        content.release(name_of(old))

    def gc(backing):
        with sw.ChunkStore(backing, threads=1) as content:
            content.gc(max_unused=0, grace_seconds=0)

    def put(backing):
        for _ in range(2):  # A put that loses the race says so, and is repeated.
            try:
                with sw.ChunkStore(backing, threads=1) as content:
                    return content.put(newer)
            except sw.Conflict:
                continue
        raise AssertionError("the second attempt met no gc")

    outer, inner = (put, gc) if interrupts == "gc" else (gc, put)

    def race(moment):
        items, steps = dict(start), []

        def before(verb, key):
            if verb != "get":
                steps.append(key)
                if len(steps) == moment:
                    inner(items)

        outer(Watched(items, before))
        return items if len(steps) >= moment else None

    moment = 1
    while items := race(moment):
        assert everything_in(items) == {name_of(new): new, name_of(newer): newer}, moment
        moment += 1
    assert moment > 5


class Model:
    """A store whose files are edited at random, beside what each snapshot must hold."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.files = {"a": noise(40_000, seed), "b": prose(60_000, seed), "c": noise(3000)}
        self.snapshots = {}
        self.stores = 0
        self.store = self.new_store()

    def new_store(self):
        self.stores += 1
        self.path = f"store{self.stores}"
        devices = [f"{self.path}-disk{number}" for number in range(4)]
        return sw.Store.create(self.path, devices, "rs:2+2", chunk_bytes=4096)

    def backup(self):
        chance = self.chance
        if self.snapshots and chance.random() < 0.2:
            self.files = chance.choice(list(self.snapshots.values()))
        else:
            data = self.files[chance.choice("abc")]
            start, end = sorted(chance.choices(range(len(data)), k=2))
            part = edited(data[start:end], chance.random(), chance.choice([100, 1000]))
            data = data[:start] + chance.randbytes(chance.randrange(2000)) + part + data[end:]
            self.files = self.files | {chance.choice("abc"): data}
        name = f"{chance.getrandbits(64):x}"
        shutil.rmtree("source", ignore_errors=True)
        source = write_tree("source", self.files)
        self.store.backup(source, name=name, compare_by_value=chance.random() < 0.2)
        self.snapshots[name] = self.files

    def forget(self):
        for name in list(self.snapshots):
            if self.chance.random() < 0.4:
                self.store.forget(name)
                del self.snapshots[name]

    def gc(self):
        self.store.gc(max_unused=self.chance.choice([0, 0.05, 0.5]), grace_seconds=0)

    def recode(self):
        code = self.chance.choice(["rs:2+2", "rs:3+1"])
        self.store.recode(code, strong_code="mirror:4", shared=0.3, allow_weaker=True)

    def copy(self):
        source, self.store = self.store, self.new_store()
        source.copy_to(self.store)

    def change_format(self):
        self.store.upgrade(
            deltas=self.chance.random() < 0.7,
            compression=self.chance.choice([0, 1, 9]),
            chunker=self.chance.choice(["minimum", "gear"]),
        )

    def drop_cache(self):
        self.store.close()
        shutil.rmtree(f"{self.path}/cache", ignore_errors=True)
        self.store = reopened(self.path)

    def check(self):
        for name, files in self.snapshots.items():
            assert {path: self.store.cat(name, path) for path in files} == files


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 6))]
)
def test_every_snapshot_of_edited_files_follows_a_model(seed):
    model = Model(seed)
    steps = [Model.backup] * 16 + [Model.forget, Model.gc] * 4
    steps += [Model.recode, Model.change_format] * 2 + [Model.copy, Model.drop_cache]
    for step in model.chance.sample(steps, len(steps)):
        step(model)
        if step is not Model.backup:
            model.check()
    collect_garbage(model.store)
    model.check()
    assert model.store.scrub().damage == []
