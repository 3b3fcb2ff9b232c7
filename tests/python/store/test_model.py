"""Runs random operations on a store, and compares it with a model of what it must hold.

At most two devices are damaged between repairs, which every code here survives.
"""

import os
import random
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.files import describe, flip_bit, noise, write_tree
from support.stores import DEVICES, restored

CODES = ["rs:4+2", "rs:3+3", "raid6:4", "mirror:3", "chain:3,d=3", "lrc:2+3,groups=1"]


class StoreModel:
    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.store = sw.Store.create("store", DEVICES, chunk_bytes=1024)
        self.devices, self.named = list(DEVICES), len(DEVICES)
        self.away, self.damaged = set(), set()
        self.snapshots, self.puts, self.versions = {}, {}, {}
        self.store.volume("work")
        os.mkdir("source")

    def content(self):
        """Returns data built from only a few pieces, so that chunks are shared, freed and
        reused."""
        return b"".join(noise(5000, self.choose.randrange(12)) for _ in range(3))

    def present(self):
        return [device for device in self.devices if device not in self.away]

    def victim(self):
        """Picks a present device that can be damaged without data loss, or returns None."""
        spare = len(self.damaged) < 2
        candidates = [device for device in self.present() if spare or device in self.damaged]
        if not candidates:
            return None
        self.damaged.add(device := self.choose.choice(candidates))
        return device

    def new_name(self):
        self.named += 1
        return f"disk{self.named}"

    def backup(self):
        write_tree("source", {self.choose.choice(["a", "b", "d/c"]): self.content()})
        if len(self.away) == 2:
            self.come_back()
        self.snapshots[self.store.backup("source").id] = describe("source")

    def put(self):
        if len(self.away) < 2:
            data = self.content()
            self.puts[self.store.put(data)] = data
            self.store.flush()

    def write_to_volume(self):
        if not self.away:
            data = self.content()
            self.versions[self.store.volume("work").replace("file", data)] = data

    def forget(self):
        if self.snapshots:
            snapshot = self.choose.choice(list(self.snapshots))
            self.store.forget(snapshot)
            del self.snapshots[snapshot]

    def gc(self):
        if self.away:
            with pytest.raises(sw.Error, match="missing"):
                self.store.gc()
        else:
            self.store.gc(grace_seconds=0, max_unused=self.choose.choice([0, 0.3]))

    def damage(self):
        if device := self.victim():
            files = sorted(p for p in Path(device).rglob("*") if p.is_file() and p.stat().st_size)
            # The labels tell which device it is, and one of them is left.
            for path in self.choose.sample([p for p in files if p.name != "label"], 2):
                if self.choose.random() < 0.5:
                    path.unlink()
                else:
                    flip_bit(path, self.choose.randrange(path.stat().st_size))

    def leave(self):
        if device := self.victim():
            os.rename(device, f"{device}.away")
            self.away.add(device)

    def come_back(self):
        for device in sorted(self.away):
            os.rename(f"{device}.away", device)
        self.away.clear()

    def repair(self):
        self.come_back()
        report = self.store.scrub(repair=True)
        assert [damage for damage in report.damage if not damage.repaired] == []
        assert self.store.scrub().damage == []
        self.damaged.clear()

    def replace(self):
        """Replaces a device, preferably a missing one, which then reappears at its old path."""
        old, new = self.choose.choice(sorted(self.away) or self.devices), self.new_name()
        if len(self.away) == 2:
            self.come_back()
        self.store.replace_device(old, new)
        self.devices[self.devices.index(old)] = new
        if old in self.away:
            os.rename(f"{old}.away", old)
        self.away.discard(old)
        self.damaged.discard(old)

    def add_or_retire(self):
        self.repair()
        if len(self.devices) == len(DEVICES):
            self.devices.append(self.new_name())
            self.store.add_device(self.devices[-1])
            self.store.rebalance()
        else:
            self.store.retire_device(self.devices.pop(self.choose.randrange(len(self.devices))))

    def recode(self):
        self.repair()
        self.store.recode(self.choose.choice(CODES), allow_weaker=True)

    def lose_the_store_folder(self):
        self.come_back()
        self.store.close()
        shutil.rmtree("store")
        self.store = sw.Store.attach("store", self.choose.sample(self.devices, len(self.devices)))

    def check(self, count):
        assert {snapshot.id for snapshot in self.store.snapshots()} == set(self.snapshots)

        def some(items):
            return self.choose.sample(list(items.items()), min(count, len(items)))

        for snapshot, expected in some(self.snapshots):
            assert restored(self.store, snapshot) == expected
        for name, data in some(self.puts):
            assert self.store.get(name) == data
        for version, data in some(self.versions):
            assert self.store.volume("work").read("file", version) == data


WEIGHTS = {
    StoreModel.backup: 6,
    StoreModel.put: 1,
    StoreModel.write_to_volume: 2,
    StoreModel.forget: 3,
    StoreModel.gc: 3,
    StoreModel.damage: 4,
    StoreModel.leave: 2,
    StoreModel.come_back: 2,
    StoreModel.repair: 1,
    StoreModel.replace: 1,
    StoreModel.add_or_retire: 1,
    StoreModel.recode: 1,
    StoreModel.lose_the_store_folder: 1,
}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in range(1, 9))]
)
def test_no_mix_of_operations_and_harm_loses_or_revives_anything(seed):
    model = StoreModel(seed)
    for step in model.choose.choices(list(WEIGHTS), list(WEIGHTS.values()), k=80):
        print(step.__name__, model.away, model.damaged)
        step(model)
        model.check(1)
    model.repair()
    model.leave()
    model.leave()
    model.check(1000)
