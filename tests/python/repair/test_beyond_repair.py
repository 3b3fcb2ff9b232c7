"""Tests how scrub and restore report data that is beyond repair, and how a backup heals it."""

import shardwell as sw
from support.arenas import arenas, largest_arena
from support.commands import run
from support.files import describe, noise, wait_for_mtime_tick, write_tree
from support.stores import reopened, restored, shards


def test_what_is_beyond_repair_is_named_and_a_plain_backup_heals_it(store):
    write_tree("source", {"safe": noise(50_000)})
    unharmed = store.backup("source")
    older = set(shards())
    names = [f"folder/{number:03}" for number in range(130)]
    write_tree("source", {name: noise(3000, 1 + seed) for seed, name in enumerate(names)})
    wait_for_mtime_tick()
    harmed = [store.backup("source").id for _ in range(2)]
    expected = describe("source")
    victims = largest_arena()[:3]
    assert not older & set(victims)
    for path in victims:
        with path.open("r+b") as shard:
            shard.seek(1000)
            shard.write(bytes(5000))

    report = reopened().scrub()
    assert sorted(report.broken) == sorted(harmed)
    assert [(loss.path, sorted(loss.snapshots)) for loss in report.losses] == [
        (name, sorted(harmed)) for name in names
    ]
    assert f"lost: {names[-1]} in " in run("scrub", "store", status=1).stdout
    message = run("restore", "store", harmed[0], "out", status=1).stderr
    assert all(name in message for name in names)
    assert describe("out").keys() == {".", "safe", "folder"}
    assert "safe" in restored(store, unharmed)

    reopened().backup("source")
    assert restored(reopened(), harmed[0]) == expected
    assert not reopened().scrub().data_lost


def test_a_folder_whose_list_is_lost_is_named_even_by_a_quick_audit(store, saved):
    for path in min(arenas(), key=lambda paths: paths[0].stat().st_size)[:3]:
        path.unlink()
    for quick in (False, True):
        losses = reopened().scrub(quick=quick).losses
        assert losses == [sw.Loss("", True, [store.snapshot("latest").id])]
