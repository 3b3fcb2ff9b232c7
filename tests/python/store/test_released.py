"""Tests that what each release has written still opens."""

import io
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support import released_stores as released
from support import shard_reader
from support.files import contents, write_tree
from support.mappings import name_of
from support.released_checks import (
    DEVICES,
    FULL_STORES,
    NEW_STORES,
    STORES,
    attached,
    check_everything,
    check_snapshots,
    check_the_rest,
    password_of,
    unpack,
)
from support.stores import collect_garbage

pytestmark = pytest.mark.own_encryption

VAULTS = ["vault-1"]
LOOSE = ["loose-1"]
# As the guide of the first release shows one, and with what has been added since.
PROFILE = """shardwell-profile version=1
cpu model=example isa=gfni512
backend w=8 workload=uniform name=table speed=1550 default-speed=1170
kernel w=8 inputs=4 outputs=2 block-bytes=1048576 isa=gfni512 tile-rows=0 tile-columns=0 \
tile-bytes=8192 prefetch-bytes=512 streaming=yes
{}
end
"""
CROSSOVER = "crossover w=16 k=32 m=32 basis=cantor encode=fft fft-from-lost=12"


def test_every_fixture_is_tested():
    found = {path.name.removesuffix(".tar.xz") for path in released.FOLDER.iterdir()}
    assert found == {*STORES, *NEW_STORES, *VAULTS, *LOOSE, "loose-2", "chunks-2", "multicast-2"}


def each_store(names, quick):
    """Runs a test for each of `names`, and for those not in `quick` only in the full suite."""
    cases = [pytest.param(it, marks=[] if it in quick else [pytest.mark.full]) for it in names]
    return pytest.mark.parametrize("name", cases)


@pytest.mark.parametrize("name", [*STORES, *NEW_STORES])
def test_a_released_store_gives_back_all_that_it_holds(name):
    with attached(name) as store:
        check_everything(store, name)


@each_store([*STORES, *NEW_STORES], quick=[*STORES, "plain-less-2"])
def test_it_does_so_without_a_device(name):
    with attached(name, DEVICES[1:]) as store:
        check_everything(store, name)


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


@each_store(NEW_STORES, quick=["encrypted-2", "plain-large-2"])
def test_a_store_of_format_2_takes_writes_and_a_gc(name):
    with attached(name) as store:
        assert (store.scrub().damage, store.warnings()) == ([], [])
        store.backup(write_tree("new", {"file": released.DRAFTS[0][::-1]}))
        put = store.put(b"new")
        store.volume("linked").write("other", b"new")
        assert store.gc(max_unused=0, grace_seconds=0).purged or name not in FULL_STORES
    shutil.rmtree("store/cache")
    with sw.Store.open("store", password=password_of(name)) as store:
        check_everything(store, name, ["new"])
        assert store.cat("new", "file") == released.DRAFTS[0][::-1]
        assert store.get(put) == store.volume("linked").read("other") == b"new"
        if name in FULL_STORES:  # The next writer finishes a copy that was stopped.
            assert store.volume("arriving").read("file") == b"arriving"
        assert (store.scrub().damage, store.warnings()) == ([], [])


@pytest.mark.parametrize("name", STORES)
def test_a_store_of_format_1_takes_a_backup_and_upgrades_whole(name):
    def history(store):
        volumes = (store.volume(one.name) for one in store.volumes())
        return store.snapshots(), store.names(), [list(volume.log()) for volume in volumes]

    with attached(name) as store:
        store.backup(write_tree("new", {"file": released.DRAFTS[0]}))
        before = history(store)
        assert store.status().format_version == 1
        store.upgrade()
        collect_garbage(store)
    shutil.rmtree("store/cache")
    with sw.Store.open("store", password=password_of(name)) as store:
        assert (store.status().format_version, history(store)) == (2, before)
        check_everything(store, name, ["new"])
        assert store.cat("new", "file") == released.DRAFTS[0]
        assert (store.scrub().damage, store.warnings()) == ([], [])


@pytest.mark.parametrize("name", [*STORES, *NEW_STORES])
def test_content_is_cut_where_its_release_cut_it(name):
    content = released.FILES["notes.txt"] if name in STORES else released.DRAFTS[1]
    with attached(name) as store:
        assert store.backup_stream(io.BytesIO(content)).new_bytes == 0


@pytest.mark.parametrize("name", STORES)
def test_a_released_store_can_be_rewritten_and_purged(name):
    with attached(name) as store:
        before = store.snapshot("files")
        (after,) = store.rewrite(exclude=["notes.txt", "hard link"]).rewritten
        assert (after.time, after.tags, after.files) == (before.time, before.tags, before.files - 2)
        assert store.gc().purged and not store.scrub().damage
        check_the_rest(store)


@each_store([*STORES, *NEW_STORES], quick=STORES)
def test_a_released_store_finds_the_devices_that_moved_with_it_and_opens_unchanged(name):
    unpack(name)
    before = contents(*DEVICES), Path("store/store.txt").read_bytes()
    check_everything(sw.Store.open("store", password=password_of(name)), name)
    assert contents(*DEVICES) == before[0]
    # A STORE that has recorded its place writes the new locations down.
    assert name not in STORES or Path("store/store.txt").read_bytes() == before[1]


@pytest.mark.parametrize("name", VAULTS)
def test_a_released_vault_opens_with_its_index_and_without(name):
    unpack(name)
    assert [file.name for file in sw.Vault.open("index").list()] == ["secret"]
    for index in ("index", "new index"):
        sw.Vault.recover(index, released.ARCHIVES)
        assert sw.Vault.open(index).get("secret") == released.SECRET


@pytest.mark.parametrize("name", ["encrypted-1", "encrypted-2"])
def test_a_key_that_a_release_removed_stays_removed(name):
    attached(name)
    with pytest.raises(sw.PasswordError):
        sw.Store.open("store", password=released.REMOVED_PASSWORD)


def parts(folder):
    return [path.read_bytes() for path in sorted(Path(folder).iterdir())]


@pytest.mark.parametrize("name", LOOSE)
def test_released_shards_and_shares_give_their_data_through_parity(name):
    unpack(name)
    for number, spec in enumerate(released.SPECS):
        code, shards = sw.Code(spec), parts(f"code{number}")
        assert code.decode(shards[2:]) == released.LOOSE, spec
        assert code.encode(released.LOOSE) == shards, spec
    first, *others = parts("trailer")
    rotten = first[:70] + bytes([first[70] ^ 1]) + first[71:]  # Inner parity repairs this.
    assert sw.Code("rs:3+2").decode([rotten, *others[2:]]) == released.LOOSE
    assert sw.combine(parts("shares")[1:]) == released.LOOSE


def test_released_shards_of_the_newer_codes_give_their_data_through_parity():
    unpack("loose-2")
    cases = [(f"code{number}", spec, {}) for number, spec in enumerate(released.NEW_SPECS)]
    for folder, spec, options in [*cases, ("lanes", "less:4+2", released.SMALL_BLOCKS)]:
        code, shards = sw.Code(spec), parts(folder)
        assert shard_reader.read_object(shards[: code.k]) == released.LOOSE, spec
        assert code.decode(shards[code.m :]) == released.LOOSE, spec
        assert code.encode(released.LOOSE, **options) == shards, spec


def test_a_released_chunk_store_gives_back_its_content_and_goes_on_being_used():
    unpack("chunks-2")
    kept = {name_of(content): content for content in (*released.DRAFTS, released.PUT)}
    with sw.ChunkStore("chunks") as store:
        assert {name: store.get(name) for name in store.names()} == kept
        assert (store.chunk_bytes, store.chunker, store.deltas) == (4096, "minimum", True)
        kept[store.put(b"new")] = b"new"
        store.release(name_of(kept.pop(name_of(released.DRAFTS[0]))))
        store.gc(max_unused=0, grace_seconds=0)
    with sw.ChunkStore("chunks") as store:
        assert {name: store.get(name) for name in store.names()} == kept
    assert contents("chunks/retirements") == {}


def test_a_released_bloom_filter_has_its_keys():
    unpack("chunks-2")
    bloom = sw.BloomFilter.from_bytes(Path("bloom").read_bytes())
    assert all(key in bloom for key in released.BLOOM_KEYS)
    assert not any(key + b"?" in bloom for key in released.BLOOM_KEYS)


@pytest.mark.parametrize("more", ["", CROSSOVER])
def test_a_released_profile_has_no_fault_but_its_cpu(more):
    Path("profile").write_text(PROFILE.format(more))
    with pytest.warns(sw.ProfileWarning, match="was measured on the CPU example"):
        assert not sw.load_profile("profile")
