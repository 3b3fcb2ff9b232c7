"""Tests that the stores written by each release still open."""

from pathlib import Path

import pytest

import shardwell as sw
from support import released_stores as released
from support.files import contents
from support.released_checks import (
    DEVICES,
    STORES,
    attached,
    check_snapshots,
    check_the_rest,
    unpack,
)

pytestmark = pytest.mark.own_encryption

VAULTS = ["vault-1"]
LOOSE = ["loose-1"]


def test_every_fixture_is_tested():
    found = {path.name.removesuffix(".tar.xz") for path in released.FOLDER.iterdir()}
    assert found == {*STORES, *VAULTS, *LOOSE}


@pytest.mark.parametrize("devices", [DEVICES, DEVICES[1:]], ids=["whole", "degraded"])
@pytest.mark.parametrize("name", STORES)
def test_a_released_store_gives_back_all_that_it_holds(name, devices):
    with attached(name, devices) as store:
        check_snapshots(store)
        check_the_rest(store)


@pytest.mark.parametrize("name", STORES)
def test_a_released_store_goes_on_being_used(name):
    with attached(name) as store:
        assert not store.scrub().damage
        put = store.put(b"new")
        store.flush()
        store.volume("work").write("other", b"new")
        store.recode("rs:1+2")
        store.gc(max_unused=0, grace_seconds=0)
        check_snapshots(store)
        assert store.get(put) == store.volume("work").read("other") == b"new"
        assert store.volume("work").read("file") == released.VERSIONS[-1]


@pytest.mark.parametrize("name", STORES)
def test_a_released_store_can_be_rewritten_and_purged(name):
    with attached(name) as store:
        before = store.snapshot("files")
        (after,) = store.rewrite(exclude=["notes.txt", "hard link"]).rewritten
        assert (after.time, after.tags, after.files) == (before.time, before.tags, before.files - 2)
        assert store.gc().purged and not store.scrub().damage
        check_the_rest(store)


@pytest.mark.parametrize("name", STORES)
def test_a_released_store_finds_the_devices_that_moved_with_it_and_opens_unchanged(name):
    unpack(name)
    before = contents(*DEVICES), Path("store/store.txt").read_bytes()
    password = released.PASSWORD if name.startswith("encrypted") else None
    check_snapshots(sw.Store.open("store", password=password))
    assert (contents(*DEVICES), Path("store/store.txt").read_bytes()) == before


@pytest.mark.parametrize("name", VAULTS)
def test_a_released_vault_opens_with_its_index_and_without(name):
    unpack(name)
    assert [file.name for file in sw.Vault.open("index").list()] == ["secret"]
    for index in ("index", "new index"):
        sw.Vault.recover(index, released.ARCHIVES)
        assert sw.Vault.open(index).get("secret") == released.SECRET


def test_a_key_that_a_release_removed_stays_removed():
    attached("encrypted-1")
    with pytest.raises(sw.PasswordError):
        sw.Store.open("store", password=released.REMOVED_PASSWORD)


@pytest.mark.parametrize("name", LOOSE)
def test_released_shards_and_shares_give_their_data_through_parity(name):
    def parts(folder):
        return [path.read_bytes() for path in sorted(Path(folder).iterdir())]

    unpack(name)
    for number, spec in enumerate(released.SPECS):
        code, shards = sw.Code(spec), parts(f"code{number}")
        assert code.decode(shards[2:]) == released.LOOSE, spec
        assert code.encode(released.LOOSE) == shards, spec
    first, *others = parts("trailer")
    rotten = first[:70] + bytes([first[70] ^ 1]) + first[71:]  # Inner parity repairs this.
    assert sw.Code("rs:3+2").decode([rotten, *others[2:]]) == released.LOOSE
    assert sw.combine(parts("shares")[1:]) == released.LOOSE
