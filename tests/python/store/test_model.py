"""Random lives of a store, against a model that knows only what each snapshot must hold.

Harm is done to at most two devices between repairs, which every code here survives.
"""

import os
import random
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.stores import DEVICES, describe, noise, restored, rot, write_tree

CODES = ["rs:4+2", "rs:3+3", "raid6:4", "mirror:3", "chain:3,d=3", "lrc:2+3,groups=1"]


class Life:
    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.store = sw.Store.create("store", DEVICES, chunk_bytes=1024)
        self.devices, self.named = list(DEVICES), len(DEVICES)
        self.away, self.harmed = set(), set()
        self.snapshots, self.puts, self.versions = {}, {}, {}
        self.store.volume("work")
        os.mkdir("source")

    def content(self):
        """Of few kinds, so that chunks are shared, die and come back."""
        return b"".join(noise(5000, self.choose.randrange(12)) for _ in range(3))

    def present(self):
        return [device for device in self.devices if device not in self.away]

    def victim(self):
        """A present device that may be harmed, if there is one."""
        spare = len(self.harmed) < 2
        candidates = [device for device in self.present() if spare or device in self.harmed]
        if not candidates:
            return None
        self.harmed.add(device := self.choose.choice(candidates))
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
                    rot(path, self.choose.randrange(path.stat().st_size))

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
        self.harmed.clear()

    def replace(self):
        """Mostly a missing device, which then turns up again where it was."""
        old, new = self.choose.choice(sorted(self.away) or self.devices), self.new_name()
        if len(self.away) == 2:
            self.come_back()
        self.store.replace_device(old, new)
        self.devices[self.devices.index(old)] = new
        if old in self.away:
            os.rename(f"{old}.away", old)
        self.away.discard(old)
        self.harmed.discard(old)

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
    Life.backup: 6,
    Life.put: 1,
    Life.write_to_volume: 2,
    Life.forget: 3,
    Life.gc: 3,
    Life.damage: 4,
    Life.leave: 2,
    Life.come_back: 2,
    Life.repair: 1,
    Life.replace: 1,
    Life.add_or_retire: 1,
    Life.recode: 1,
    Life.lose_the_store_folder: 1,
}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.full) for n in range(1, 9))]
)
def test_no_mix_of_operations_and_harm_loses_or_revives_anything(seed):
    life = Life(seed)
    for step in life.choose.choices(list(WEIGHTS), list(WEIGHTS.values()), k=80):
        print(step.__name__, life.away, life.harmed)
        step(life)
        life.check(1)
    life.repair()
    life.leave()
    life.leave()
    life.check(1000)
