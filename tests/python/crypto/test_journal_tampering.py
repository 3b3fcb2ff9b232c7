"""Tests tampering with an encrypted store's journal by someone who can write to its devices."""

from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run
from support.encrypted_stores import PASSWORD, create_encrypted, open_locked, open_unlocked
from support.files import contents, flipped, noise
from support.forgery import with_checksum
from support.stores import CODE, DEVICES

pytestmark = pytest.mark.own_encryption

# Version 1 is packed. The journal has a coded version 2, and a copied version 3.
DATA = noise(3000)


@pytest.fixture(autouse=True)
def _written(scratch):
    with create_encrypted() as store:
        store.volume("work").write("coded", DATA)
        store.volume("work").write("copied", b"tiny")


def journal_files(pattern, devices=DEVICES):
    return [path for device in devices for path in Path(device).glob(f"journal/*.{pattern}*")]


def rewrite_entry(path, change):
    path.write_bytes(with_checksum(change(path.read_bytes()[:-16])))


def attach_fresh():
    """Opens the store through a new store folder, which has no record of earlier versions."""
    return sw.Store.attach("elsewhere", DEVICES, password=PASSWORD)


def check_files(store):
    volume = store.volume("work")
    assert (volume.read("coded"), volume.read("copied")) == (DATA, b"tiny")


FIELDS = {"magic": 0, "version": 4, "tag": 5, "parent": 13, "code": 25, "size": 28, "hash": 30}


@pytest.mark.parametrize("device", ["disk0", "disk1"])
def test_a_changed_header_is_read_around_and_repaired_without_the_password(device):
    before = contents(*DEVICES)
    (path,) = journal_files("2.e", [device])
    for field, at in {**FIELDS, "signature": -1}.items():
        rewrite_entry(path, lambda body, at=at: flipped(body, at))
        check_files(open_unlocked())
        (damage,) = open_locked().scrub(repair=True).damage
        assert "forged" in damage.cause and contents(*DEVICES) == before, field


def test_an_entry_under_another_name_is_named_and_not_spread():
    (path,) = journal_files("3.e", ["disk5"])
    later_term = path.name.replace(".e0", ".e1")
    for name in (later_term, path.name.replace(".3.", ".4.")):
        path.with_name(name).write_bytes(path.read_bytes())
        before = contents(*DEVICES)
        (damage,) = open_locked().scrub(repair=True).damage
        assert name in damage.object and "forged" in damage.cause
        with pytest.raises(sw.Unrecoverable, match=name):
            open_unlocked().volume("work").write("f", b"")
        assert contents(*DEVICES) == before
        path.with_name(name).unlink()
        check_files(open_unlocked())


def test_a_planted_floor_hides_nothing_from_a_scrub():
    (floor,) = journal_files("1.f", ["disk5"])
    floor.with_name(floor.name.replace(".1.", ".9.")).write_bytes(floor.read_bytes())
    (share,) = journal_files("2.s", ["disk1"])
    share.unlink()
    report = open_locked().scrub(repair=True)
    found = {(damage.object.split(".", 1)[1][:3], damage.repaired) for damage in report.damage}
    assert found == {("9.f", False), ("2.s", True)} and share.exists()


@pytest.mark.parametrize("positions", [[0], [5], [1, 2]])
def test_false_shares_are_read_around_and_repaired_without_the_password(positions):
    before = contents(*DEVICES)
    shares = {path.read_bytes()[2:-2]: path for path in journal_files("2.s")}
    body, name = bytes(CODE.decode(list(shares))), journal_files("2.s")[0].name[:32]
    true = CODE.encode(body, object_id=name)
    false = CODE.encode(flipped(body, *range(0, len(body), 500)), object_id=name)
    for position in positions:
        shares[true[position]].write_bytes(b"\1\0" + false[position] + b"\1\0")
    check_files(open_unlocked())
    assert len(open_locked().scrub(repair=True).damage) == len(positions)
    assert sorted(contents(*DEVICES).values()) == sorted(before.values())


def remove_newest_entry():
    taken = {path: path.read_bytes() for path in journal_files("3.e")}
    for path in taken:
        path.unlink()
    return taken


def test_the_leader_cannot_put_a_commit_that_lost_in_the_place_of_the_winner():
    winner = remove_newest_entry()
    attach_fresh().volume("work").write("copied", b"the loser")
    for path in journal_files("3.e", DEVICES[1:]):
        path.write_bytes(winner[path])
    check_files(open_unlocked())
    assert len(open_locked().scrub(repair=True).damage) == 1
    assert {path: path.read_bytes() for path in journal_files("3.e")} == winner


def test_a_rollback_gives_a_warning_and_stops_the_volume_until_it_is_accepted(monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    remove_newest_entry()
    (warning,) = open_locked().warnings()
    assert "version 3 of a volume was written through this STORE" in warning
    assert "is damaged: version 3" in run("volume", "list", "store", status=3).stderr
    store = open_unlocked()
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
    remove_newest_entry()
    other = attach_fresh()
    other.volume("work").write("copied", b"other")
    other.gc()
    with pytest.raises(sw.Unrecoverable, match="version 3 of volume work was written"):
        open_unlocked().volume("work").read("copied")


def test_what_another_machine_packs_or_deletes_is_no_rollback():
    other = attach_fresh()
    other.volume("work").write("more", b"")
    other.gc()
    check_files(open_unlocked())
    other.delete_volume("work")
    store = open_unlocked()
    assert (store.warnings(), store.volume("work").ls()) == ([], [])
