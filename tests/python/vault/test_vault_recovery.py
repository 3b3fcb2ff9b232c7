"""Building a vault's index again from its archives."""

import io
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.vaults import (
    DATA,
    archive_paths,
    block_contents,
    blocks,
    forge_block,
    is_clean,
    is_shard,
    make_vault,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_files_of_any_length_come_back_with_or_without_the_index():
    vault = sw.Vault.create("v", archive_paths(), object_bytes=1024)
    # The first piece has room for about 950 bytes, depending on the time.
    files = {f"f{size:04}": DATA[:size] for size in (0, 1, *range(946, 952), 2500)}
    for name, data in files.items():
        assert vault.put(name, io.BytesIO(data)).size_bytes == len(data)
    listed = vault.list()
    assert {file.name: vault.get(file.id) for file in listed} == files
    index = {path.name: path.read_bytes() for path in Path("v/files").iterdir()}
    shutil.rmtree("v")
    with pytest.raises(sw.NotFound, match="vault recover"):
        sw.Vault.open("v")
    assert sw.Vault.recover("v", reversed(archive_paths())).files == listed
    assert {path.name: path.read_bytes() for path in Path("v/files").iterdir()} == index


@pytest.mark.parametrize("lost", range(6))
def test_data_outlives_an_archive_and_the_index_and_the_archive_is_rebuilt(lost):
    vault = make_vault()
    before = block_contents(f"a{lost}")
    shutil.rmtree(f"a{lost}")
    assert vault.get("the-name") == DATA
    with pytest.raises(sw.Error, match=f"without archive {lost}"):
        vault.put("more", b"")
    with pytest.raises(sw.Error, match=f"without archive {lost}"):
        vault.remove("the-name")
    shutil.rmtree("v")
    assert sw.Vault.recover("v", archive_paths()).missing == [lost]
    assert vault.get("the-name") == DATA
    assert vault.rebuild(lost, "new").damaged_stripes == 0
    assert block_contents("new") == before
    shutil.rmtree(f"a{(lost + 1) % 6}")  # The index has learned of the rebuilt shards.
    assert vault.get("the-name") == DATA


@pytest.mark.parametrize("parity", [1, 2])
def test_signatures_catch_forged_parity_which_no_checksum_or_index_does(parity):
    vault = make_vault(parity=parity)
    assert is_clean(vault.audit())
    forge_block(next(path for path in blocks("a4") if not is_shard(path)))
    report = vault.audit()
    assert report.damaged_stripes == 1
    assert (report.disputed_stripes, report.bad_blocks[4]) == ((1, 0) if parity == 1 else (0, 1))
    assert vault.audit(repair=True).damaged_stripes == 0
    assert is_clean(vault.audit())


def test_a_damaged_index_and_moved_archives_are_repaired_by_recover():
    vault = make_vault()
    other = vault.put("other", b"x")
    Path("v/files", other.id).write_bytes(b"rot")
    assert vault.get("the-name") == DATA
    with pytest.raises(sw.FormatError, match="vault recover"):
        vault.get("other")
    sw.Vault.recover("v")
    assert vault.get("other") == b"x"
    for old, new in (("a0", "t"), ("a1", "a0"), ("t", "a1")):
        Path(old).rename(new)
    assert "labelled as archive 1" in vault.status().archives[0].problem
    sw.Vault.recover("v", ["a0", "a1"])
    assert is_clean(vault.audit())
    Path("v/vault").write_bytes(b"rot")
    assert len(sw.Vault.recover("v", archive_paths()).files) == 2


def test_a_copy_of_the_index_from_the_middle_of_a_put_recovers_that_file():
    vault = make_vault()

    class Copying(sw.DirectoryDevice):
        def put(self, name, data):
            shutil.copytree("v", "copy", dirs_exist_ok=True)
            super().put(name, data)

    sw.Vault.open("v", open_device=Copying).put("other", b"x")
    assert [file.name for file in sw.Vault.recover("copy").files] == ["other", "the-name"]
    assert is_clean(sw.Vault.open("copy").audit(repair=True))
    assert vault.get("other") == b"x"


def test_an_index_is_not_trusted_until_its_recovery_has_ended():
    make_vault()

    class Stopping(sw.DirectoryDevice):
        def list(self, folder):
            if folder == "blocks":
                raise KeyboardInterrupt
            return super().list(folder)

    with pytest.raises(KeyboardInterrupt):
        sw.Vault.recover("w", archive_paths(), open_device=Stopping)
    with pytest.raises(sw.Error, match="has not finished"):
        sw.Vault.open("w").list()
    sw.Vault.recover("w")
    assert [file.name for file in sw.Vault.open("w").list()] == ["the-name"]


def test_a_recovery_reports_an_object_that_it_cannot_join():
    sw.Vault.create("v", archive_paths(), object_bytes=1024).put("one object", b"x")
    for place in archive_paths():
        for path in filter(is_shard, blocks(place)):
            if path.read_bytes()[11] == 1:
                path.unlink()
    next(path for place in archive_paths() for path in blocks(place) if is_shard(path)).unlink()
    found = sw.Vault.recover("w", archive_paths())
    assert (found.files, found.partial_files) == ([], 1)
