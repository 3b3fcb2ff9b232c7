"""Links and queries against a plain model, which is given the same random operations."""

import collections
import contextlib
import random

import pytest

import shardwell as sw
from support.link_model import Model, Refused, pairs
from support.memory_pool import MemoryPool

FILES = ["a", "a~", "b", "c", "D/a", "D/a~", "D/b", "E/a", "E/b"]
FOLDERS = ["D", "E"]
QUERIES = [{"x": "1"}, {"x": ""}, {"y": "1"}, {"x": "1", "y": ""}]


def random_operation(choose, states):
    """Returns the name of a method, and its arguments and options."""
    model = states[max(states)]

    def attributes(*values):
        return {key: choose.choice(["", "1", *values]) for key in "xy" if choose.random() < 0.6}

    def existing():
        return choose.choice(list(model.files) if choose.random() < 0.95 else FILES)

    linked = choose.choice([*model.query_links({}), ("a", "b")])[:2]
    files, past = choose.choices(FILES, k=2), choose.choice(list(states)[-25:])
    name, arguments, options, _ = choose.choices(
        operations := [
            ("append", [files[0], b"x"], {}, 16),
            ("link", files, {}, 5),
            ("rename", files, {}, 10),
            ("rename", choose.choice([["a", "a~"], ["D/a", "D/a~"]]), {}, 4),
            ("rename", choose.sample(FOLDERS, 2), {}, 3),
            ("remove", [choose.choice(FILES + FOLDERS)], {"recursive": True}, 6),
            ("tag", [existing(), attributes(None)], {}, 14),
            ("add_link", [existing(), existing(), attributes()], {}, 28),
            ("remove_links", [*linked, attributes()], {"exact": choose.random() < 0.3}, 6),
            ("tag_links", [*linked, attributes(None), attributes()], {}, 8),
            ("revert", [past, ""], {}, 3),
            ("revert", [past, choose.choice(FILES + FOLDERS)], {}, 8),
        ],
        [operation[-1] for operation in operations],
    )[0]
    return name, arguments, options


def plain(links):
    return [(link.source, link.target, pairs(link.attributes)) for link in links]


def check(volume, version, model):
    assert plain(volume.query_links(at=version)) == model.query_links({})
    for wanted in QUERIES:
        assert [entry.path for entry in volume.query(wanted, version)] == model.query(wanted)
        assert plain(volume.query_links(wanted, version)) == model.query_links(wanted)
    for number, path in enumerate({model.paths(file)[0] for file in model.files.values()}):
        how = {"backwards": (version + number) % 2 == 0, "recursive": version % 3 == 0}
        assert sorted(plain(volume.links(path, version, **how))) == model.links(path, **how)


class Run:
    """Two writers of one volume, and the model of each version that it keeps."""

    def __init__(self, seed):
        self.choose, self.pool = random.Random(seed), MemoryPool(3, "rs:2+1")
        self.writers = [self.pool.store.volume("v", window=0), self.pool.open().volume("v")]
        self.states = {1: Model()}
        self.seen = collections.Counter()

    def expect(self, name, arguments, options):
        """Returns the model after an operation, or None if the operation must be refused."""
        model = self.states[max(self.states)].copy()
        if name == "revert":
            arguments = [self.states[arguments[0]], arguments[1]]
        with contextlib.suppress(Refused):
            getattr(model, name)(*arguments, **options)
            return model
        return None

    def step(self, writer, reader):
        """Makes one change. A hook of the pool may make another one before it is committed."""
        name, arguments, options = operation = random_operation(self.choose, self.states)
        try:
            version = getattr(writer, name)(*arguments, **options)
        except (sw.IoError, sw.NotFound):
            assert self.expect(*operation) is None, operation
            return
        self.record(reader, version, operation)

    def record(self, reader, version, operation):
        name, arguments, _ = operation
        self.states[version] = model = self.expect(*operation)
        assert model is not None, operation
        self.seen[name] += 1
        if name == "revert" and not arguments[1]:
            assert model.query_links({}) == self.states[arguments[0]].query_links({})
            assert reader.diff_links(arguments[0], version) == []
        check(reader, version, model)

    def race(self):
        """Lets one writer commit just as the other is about to, which must then start again."""
        first, second = self.choose.sample(self.writers, 2)
        contested = f".{max(self.states) + 1}."

        def overtake(_disk, action, name):
            if action == "put" and name.startswith("journal/") and contested in name:
                self.pool.clear_hook()
                self.seen["race"] += 1
                self.step(second, second)

        self.pool.hook = overtake
        self.step(first, second)
        self.pool.clear_hook()

    def crash(self):
        name, arguments, options = operation = random_operation(self.choose, self.states)
        if self.expect(*operation) is None:
            return
        method = getattr(self.pool.open().volume("v"), name)
        with self.crashing(self.choose.randrange(3)):
            method(*arguments, **options)
        if (newest := self.writers[0].version()) in self.states:
            self.seen["crash before the commit"] += 1
            check(self.writers[1], newest, self.states[newest])
        else:
            self.seen["crash after the commit"] += 1
            self.record(self.writers[1], newest, operation)

    def crash_while_packing(self):
        victim = self.pool.open().volume("v")
        with self.crashing(self.choose.randrange(25)):
            victim.pack()

    @contextlib.contextmanager
    def crashing(self, write):
        reached = self.pool.before_write(write, self.pool.crash)
        try:
            yield
        except sw.Error:
            assert reached
        self.pool.clear_hook()

    def copy_and_expire(self, destination):
        """Checks every kept version in the packed tree of a copy, and then lets gc drop them."""
        self.pool.store.copy_to(destination)
        copied = destination.volume("v", create=False)
        for version, model in self.states.items():
            check(copied, version, model)
        model = self.states[max(self.states)].copy()
        model.last_holders.clear()
        assert self.pool.store.gc(grace_seconds=0, max_unused=0).versions_dropped > 0
        info = self.writers[0].info()
        self.states = dict.fromkeys(range(info.oldest, info.newest + 1), model)
        check(self.writers[1], info.oldest, model)


@pytest.mark.parametrize(("seed", "rounds"), [(1, 2), pytest.param(2, 10, marks=pytest.mark.full)])
def test_links_and_queries_follow_a_model_through_races_crashes_copies_and_gc(seed, rounds):
    run = Run(seed)
    destination = sw.Store.create("copy")
    events = [lambda: run.step(*run.choose.choices(run.writers, k=2)), run.race, run.crash]
    events += [run.crash_while_packing, run.writers[0].pack]
    for _ in range(rounds):
        for event in run.choose.choices(events, [80, 10, 6, 2, 2], k=200):
            event()
        run.copy_and_expire(destination)
    assert len(+run.seen) == 12, run.seen
