"""Tests the modes of scrub, the order of repairs, inner parity, and repair in each code family."""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import (
    TracedStore,
    arenas,
    fill_arenas,
    forge_first_block,
    interrupt_scrub,
    largest_arena,
)
from support.commands import run, run_json
from support.files import contents, describe, flip_bit, noise, sample_tree, write_tree
from support.memory_pool import MemoryPool
from support.shard_reader import read_object, read_shard
from support.stores import DEVICES, offline, reopened, restored, shards

BLOCK_RECORD_BYTES = 4096 + 8


def flip_bits(count, stride, **layout):
    devices = DEVICES[:count]
    store = sw.Store.create("store", devices, threads=1, **layout)
    data = noise(40)
    store.backup(write_tree("source", {"file": data}))
    whole = contents(*devices)
    flips = [(path, at) for path in sorted(whole) for at in range(len(whole[path]))]
    for path, at in flips[::stride]:
        damaged = bytearray(whole[path])
        damaged[at] ^= 1 << at % 8
        path.write_bytes(damaged)
        store = sw.Store.open("store", threads=1)
        with store.open_file("latest", "file") as file:
            assert file.read() == data, (path, at)
        assert [damage.repaired for damage in store.scrub(repair=True).damage] == [True], (path, at)
        assert path.read_bytes() == whole[path], (path, at)
    assert contents(*devices) == whole


LAYOUTS = [(1, {"code": "rs:2+1"}), (2, {"code": "rs:1+1", "inner_parity": "4+1"})]


@pytest.mark.parametrize(("count", "layout"), LAYOUTS)
def test_a_flipped_bit_in_any_file_is_repaired(count, layout):
    flip_bits(count, 47, **layout)


@pytest.mark.full
@pytest.mark.plain_only
@pytest.mark.parametrize(("count", "layout"), LAYOUTS)
def test_a_flipped_bit_in_every_byte_of_every_file_is_repaired(count, layout):
    flip_bits(count, 1, **layout)


def test_damage_on_every_device_and_in_every_stripe_is_repaired(store, saved):
    whole = contents(*DEVICES)
    choose = random.Random(3)
    for paths in arenas():
        label, payload = read_shard(whole[paths[0]])
        for stripe, start in enumerate(range(0, len(payload), 4096)):
            for path in choose.sample(paths, 2):
                within = choose.randrange(min(4096, len(payload) - start) + 8)
                flip_bit(path, len(label.raw) + stripe * BLOCK_RECORD_BYTES + within)
        for path in paths:
            flip_bit(path, choose.choice([20, -20]))
    for record in os.listdir("disk0/catalog"):
        for device in choose.sample(DEVICES, 5):
            flip_bit(Path(device, "catalog", record))
    for device in DEVICES:
        flip_bit(Path(device, choose.choice(["label", "label.copy"])))
    shutil.rmtree("store/cache")
    assert restored(reopened()) == saved
    assert all(damage.repaired for damage in reopened().scrub(repair=True).damage)
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("corrupt", [Path.unlink, flip_bit])
def test_the_most_endangered_are_repaired_first(corrupt):
    fill_arenas(sw.Store.create("store", DEVICES, "rs:2+4"), 5)
    found = arenas()
    for paths, count in zip(found, [1, 3, 0, 4, 2], strict=True):
        for path in paths[:count]:
            corrupt(path)
    watched = TracedStore()
    assert all(damage.repaired for damage in watched.store.scrub(repair=True).damage)
    assert list(dict.fromkeys(watched.puts)) == [found[i][0].stem for i in (3, 1, 4, 0)]


def test_missing_fills_in_absent_shards_and_reads_no_other_arena(store):
    fill_arenas(store, 3)
    whole = contents(*DEVICES)
    absent, rotten = arenas()[0][1], arenas()[2][1]
    absent.unlink()
    flip_bit(rotten)
    watched = TracedStore()
    assert [one.repaired for one in store.scrub(missing=True, repair=False).damage] == [False]
    assert not absent.exists()
    assert [damage.repaired for damage in watched.store.scrub(missing=True).damage] == [True]
    assert {arena for _, arena, _ in watched.bulk_reads()} == {absent.stem}
    assert [path for path in whole if path.read_bytes() != whole[path]] == [rotten]
    assert "Only a full scrub finds rot" in run("scrub", "store", "--missing").stdout
    assert reopened().status().last_scrub is None


def test_one_device_at_a_time_never_returns_to_a_device():
    devices = DEVICES[:3]
    with sw.Store.create("store", devices, "rs:4+2") as store:
        store.put(noise(10_000_000))
    victim = largest_arena(devices)[0]
    before = victim.read_bytes()
    victim.unlink()
    watched = TracedStore()
    watched.store.scrub(missing=True, one_device_at_a_time=True)
    order = [device for device, _, _ in watched.bulk_reads()]
    assert len(order) == 4
    assert order == sorted(order, key=order.index)
    assert victim.read_bytes() == before


def test_parts_share_out_the_arenas_and_together_count_as_a_scrub(store):
    fill_arenas(store, 12)
    for paths in arenas():
        flip_bit(paths[0])
    found = Counter()
    for number in (3, 1, 2):
        assert reopened().status().last_scrub is None
        found.update(damage.object for damage in reopened().scrub(part=(number, 3)).damage)
    assert found == Counter(f"arenas/{paths[0].name}" for paths in arenas())
    assert reopened().status().last_scrub is not None
    assert run_json("scrub", "store", "--repair", "--part", "1/2")["arenas"] == 12
    assert reopened().scrub().damage == []


def test_a_repair_of_one_part_fills_in_the_absent_shards_of_all(store):
    fill_arenas(store, 12)
    own = store.scrub(part=(1, 4096)).arenas
    with offline("disk0"):
        assert reopened().scrub(part=(1, 4096), repair=True).arenas == own
    for position, paths in enumerate(arenas()[:6]):
        paths[position].unlink()
    assert 6 <= reopened().scrub(part=(1, 4096), repair=True).arenas <= 6 + own
    assert reopened().scrub().damage == []


@pytest.mark.plain_only
def test_parts_that_run_at_once_do_not_undo_each_other():
    pool = MemoryPool()
    pool.fill(1)
    long = 1 if pool.store.scrub(quick=True, part=(1, 2)).arenas else 2

    def interfere(disk, action, name):
        if action == "get" and name.startswith("arenas/"):
            pool.clear_hook()
            pool.open().scrub(part=(3 - long, 2))

    pool.hook = interfere
    pool.store.scrub(part=(long, 2))
    assert pool.open().status().last_scrub is not None


def test_damage_is_not_forgotten_while_its_device_is_away(store, saved):
    flip_bit(shards("disk1")[0])
    store.scrub()
    with offline("disk1"):
        store.scrub()
    assert reopened().status().devices[1].state == "damaged"


@pytest.mark.parametrize(
    "options",
    ["--part 0/3", "--part 4/3", "--part 3", "--quick --missing", "--one-device-at-a-time"],
)
def test_scrub_refuses_what_makes_no_sense(store, options):
    run("scrub", "store", *options.split(), status=2)


def test_an_interrupted_scrub_resumes_on_request(store):
    fill_arenas(store, 6)
    found = arenas()
    flip_bit(found[1][0])

    interrupt_scrub(found[4])
    report = reopened().scrub(resume=True)
    assert (report.arenas, len(report.damage)) == (3, 1)
    assert reopened().scrub(resume=True).arenas == 6


def test_a_quick_audit_reads_signatures_and_says_that_it_finds_no_rot(store, saved):
    flip_bit(largest_arena()[0])
    watched = TracedStore()
    assert watched.store.scrub(quick=True).damage == []
    assert watched.bulk_reads() == []
    assert "Only reading finds rot" in run("scrub", "store", "--quick").stdout


def test_a_quick_audit_finds_shards_that_are_absent_cut_or_of_other_data(store, saved):
    whole = contents(*DEVICES)
    nodes, data = sorted(arenas(), key=lambda paths: paths[0].stat().st_size)
    nodes[0].unlink()
    os.truncate(nodes[1], 200)
    arena = read_object([whole[path] for path in data[:4]])
    other = sw.Code("rs:4+2").encode(b"?" + arena[1:], object_id=data[0].stem, sign=True)
    assert other[1] == whole[data[1]]
    data[5].write_bytes(other[5])
    causes = {Path(one.object).name: one.cause for one in store.scrub(quick=True).damage}
    assert causes.keys() == {nodes[0].name, nodes[1].name, data[5].name}
    assert "signature disagrees" in causes[data[5].name]
    store.scrub(quick=True, repair=True)
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize(("wrong", "absent"), [(0, None), (4, None), (4, 0), (0, 5)])
def test_a_shard_with_a_forged_block_is_rewritten_and_never_spread(store, saved, wrong, absent):
    whole = contents(*DEVICES)
    paths = largest_arena()
    forge_first_block(paths[wrong])
    if absent is not None:
        paths[absent].unlink()
    assert not store.scrub(repair=True).data_lost
    assert contents(*DEVICES) == whole


@pytest.mark.own_encryption
def test_an_encrypted_store_is_repaired_without_its_password():
    sw.Store.create("store", DEVICES, password="secret", key_cost=1).backup(sample_tree())
    whole = contents(*DEVICES)
    paths = largest_arena()
    forge_first_block(paths[4])
    paths[0].unlink()
    flip_bit(Path("disk2/label"))
    flip_bit(next(Path("disk3/catalog").iterdir()))
    assert "contents went unchecked" in run("scrub", "store", "--repair").stdout
    assert contents(*DEVICES) == whole
    for path in paths[:3]:
        flip_bit(path)
    assert "MAY BE LOST" in run("scrub", "store", status=1).stdout


def test_inner_parity_repairs_a_sector_from_its_own_device():
    run("init", "store", *DEVICES, "--inner-parity", "62+2")
    reopened().backup(sample_tree())
    whole = contents(*DEVICES)
    for path in largest_arena():
        with path.open("r+b") as shard:
            shard.seek(10 * 4096)
            shard.write(bytes(4096))
    assert restored(reopened()) == describe("source")
    assert not reopened().scrub(repair=True).data_lost
    assert contents(*DEVICES) == whole


# Maps each code to the most shards that rebuilding its first shard may read.
FAMILIES = {
    "rs:3+2,w=16,layout=planes": 3,
    "rs:3+2,w=4": 3,
    "raid6:4": 4,
    "mirror:3": 1,
    "lrc:6+4,groups=2": 3,
    "chain:6,d=3": 2,
    "stepped:6,d=3": 4,
    "hd:6,d=4": 5,
    "spc:4": 2,
    "rdp:4": 3,
    "evenodd:6": 5,
    "xcode:3": 2,
    "star:6": 5,
    "xor:3,parity=3/6/5": 2,
}


@pytest.mark.parametrize("spec", FAMILIES)
def test_every_family_survives_its_distance_and_rebuilds_by_its_plan(spec):
    code = sw.Code(spec)
    devices = [f"disk{number}" for number in range(code.n)]
    data = noise(200_000)
    with sw.Store.create("store", devices, spec, inner_parity="8+1") as store:
        name = store.put(data)
    whole = contents(*devices)
    paths = largest_arena(devices)
    with offline(*(path.parts[0] for path in paths[: code.distance - 1])):
        assert reopened().get(name) == data
    paths[0].unlink()
    watched = TracedStore()
    watched.store.scrub(missing=True)
    assert len({device for device, _, _ in watched.bulk_reads()}) <= FAMILIES[spec]
    assert contents(*devices) == whole
    assert reopened().scrub(quick=True).damage == reopened().scrub().damage == []
