"""Changes to an encrypted store's journal by someone who has devices, and makes checksums fit."""

import hashlib
from pathlib import Path

import pytest

import shardwell as sw
from support.sealed import CODE, PASSWORD, create, flipped, locked, unlocked
from support.stores import DEVICES, contents, noise, run

pytestmark = pytest.mark.own_encryption

# Version 1 is packed. The journal has a coded version 2, and a copied version 3.
DATA = noise(3000)


@pytest.fixture(autouse=True)
def _written(scratch):
    with create() as store:
        store.volume("work").write("coded", DATA)
        store.volume("work").write("copied", b"tiny")


def objects(pattern, devices=DEVICES):
    return [path for device in devices for path in Path(device).glob(f"journal/*.{pattern}*")]


def rewrite(path, change):
    body = change(path.read_bytes()[:-16])
    path.write_bytes(body + hashlib.sha256(body).digest()[:16])


def elsewhere():
    """Through a STORE that has seen nothing."""
    return sw.Store.attach("elsewhere", DEVICES, password=PASSWORD)


def check_files(store):
    volume = store.volume("work")
    assert (volume.read("coded"), volume.read("copied")) == (DATA, b"tiny")


FIELDS = {"magic": 0, "version": 4, "tag": 5, "parent": 13, "code": 25, "size": 28, "hash": 30}


@pytest.mark.parametrize("device", ["disk0", "disk1"])
def test_a_changed_header_is_read_around_and_repaired_without_the_password(device):
    before = contents(*DEVICES)
    (path,) = objects("2.e", [device])
    for field, at in {**FIELDS, "signature": -1}.items():
        rewrite(path, lambda body, at=at: flipped(body, at))
        check_files(unlocked())
        (damage,) = locked().scrub(repair=True).damage
        assert "forged" in damage.cause and contents(*DEVICES) == before, field


def test_an_entry_under_another_name_is_named_and_not_spread():
    (path,) = objects("3.e", ["disk5"])
    later_term = path.name.replace(".e0", ".e1")
    for name in (later_term, path.name.replace(".3.", ".4.")):
        path.with_name(name).write_bytes(path.read_bytes())
        before = contents(*DEVICES)
        (damage,) = locked().scrub(repair=True).damage
        assert name in damage.object and "forged" in damage.cause
        with pytest.raises(sw.Unrecoverable, match=name):
            unlocked().volume("work").write("f", b"")
        assert contents(*DEVICES) == before
        path.with_name(name).unlink()
        check_files(unlocked())


def test_a_planted_floor_hides_nothing_from_a_scrub():
    (floor,) = objects("1.f", ["disk5"])
    floor.with_name(floor.name.replace(".1.", ".9.")).write_bytes(floor.read_bytes())
    (share,) = objects("2.s", ["disk1"])
    share.unlink()
    report = locked().scrub(repair=True)
    found = {(damage.object.split(".", 1)[1][:3], damage.repaired) for damage in report.damage}
    assert found == {("9.f", False), ("2.s", True)} and share.exists()


@pytest.mark.parametrize("positions", [[0], [5], [1, 2]])
def test_false_shares_are_read_around_and_repaired_without_the_password(positions):
    before = contents(*DEVICES)
    shares = {path.read_bytes()[2:-2]: path for path in objects("2.s")}
    body, name = bytes(CODE.decode(list(shares))), objects("2.s")[0].name[:32]
    true = CODE.encode(body, object_id=name)
    false = CODE.encode(flipped(body, *range(0, len(body), 500)), object_id=name)
    for position in positions:
        shares[true[position]].write_bytes(b"\1\0" + false[position] + b"\1\0")
    check_files(unlocked())
    assert len(locked().scrub(repair=True).damage) == len(positions)
    assert sorted(contents(*DEVICES).values()) == sorted(before.values())


def take_away_the_newest():
    taken = {path: path.read_bytes() for path in objects("3.e")}
    for path in taken:
        path.unlink()
    return taken


def test_the_decider_cannot_put_a_commit_that_lost_in_the_place_of_the_winner():
    winner = take_away_the_newest()
    elsewhere().volume("work").write("copied", b"the loser")
    for path in objects("3.e", DEVICES[1:]):
        path.write_bytes(winner[path])
    check_files(unlocked())
    assert len(locked().scrub(repair=True).damage) == 1
    assert {path: path.read_bytes() for path in objects("3.e")} == winner


def test_a_rollback_gives_a_warning_and_stops_the_volume_until_it_is_accepted(monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    take_away_the_newest()
    (warning,) = locked().warnings()
    assert "version 3 of a volume was written through this STORE" in warning
    assert "is damaged: version 3" in run("volume", "list", "store", status=3).stderr
    store = unlocked()
    assert warning in store.status().findings
    volume = store.volume("work")
    assert volume.read("coded", at=2) == DATA
    store.gc()
    for attempt in (lambda: volume.read("coded"), lambda: volume.write("f", b"")):
        with pytest.raises(sw.Unrecoverable, match="rolled back"):
            attempt()
    Path(warning.rpartition(" remove ")[2]).unlink()
    assert volume.write("f", b"") == 3 and store.warnings() == []


def test_a_rollback_shows_even_after_another_machine_has_written_over_it():
    take_away_the_newest()
    other = elsewhere()
    other.volume("work").write("copied", b"other")
    other.gc()
    with pytest.raises(sw.Unrecoverable, match="version 3 of volume work was written"):
        unlocked().volume("work").read("copied")


def test_what_another_machine_packs_or_deletes_is_no_rollback():
    other = elsewhere()
    other.volume("work").write("more", b"")
    other.gc()
    check_files(unlocked())
    other.delete_volume("work")
    store = unlocked()
    assert (store.warnings(), store.volume("work").ls()) == ([], [])
