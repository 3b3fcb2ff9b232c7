"""Tests a vault whose index or archives are damaged or forged."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.files import OverlongReader
from support.forgery import with_checksum
from support.vaults import DATA, archive_paths, block_contents, blocks, forge_block, make_vault

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def only_entry():
    (path,) = Path("v/files").iterdir()
    return path


def preface_of(entry):
    """Returns an index entry's name and time: a length-prefixed string and two varints."""
    end = 22 + entry[21]
    for _ in range(2):
        end += next(i for i, byte in enumerate(entry[end:], 1) if byte < 128)
    return entry[21:end]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda entry: entry[:-1] + bytes([entry[-1] ^ 1]), "its checksum is wrong"),
        (
            lambda entry: with_checksum(entry[:21] + preface_of(entry) + b"\0\0"),
            "not list whole objects",
        ),
    ],
)
def test_a_wrong_entry_is_named_and_a_recovery_repairs_it(change, words):
    vault = make_vault()
    only_entry().write_bytes(change(only_entry().read_bytes()))
    with pytest.raises(sw.FormatError, match=f"{words}.\nTo fix it"):
        vault.list()
    sw.Vault.recover("v")
    assert vault.get("the-name") == DATA


def test_an_entry_that_has_the_name_and_the_shards_of_another_gives_nothing():
    vault = make_vault()
    true_id, entry = only_entry().name, only_entry().read_bytes()
    Path("v/files", "0" * 32).write_bytes(with_checksum(entry[:5] + bytes(16) + entry[21:-16]))
    with pytest.raises(sw.InvalidArgument, match="several files are named 'the-name'"):
        vault.get("the-name")
    with pytest.raises(sw.Unrecoverable, match="its shards do not give what was stored"):
        vault.get("0" * 32)
    assert vault.get(true_id) == DATA


def test_an_entry_that_goes_while_it_is_listed_and_a_damaged_note_are_passed_over():
    vault = make_vault()
    os.symlink("gone", Path("v/files", "0" * 32))
    Path("v/pending/note").write_bytes(b"torn")
    vault.put("more", b"")
    assert [file.name for file in vault.list()] == ["more", "the-name"]
    assert os.listdir("v/pending") == []


def test_a_label_of_an_impossible_vault_makes_its_archive_missing():
    vault = make_vault()
    label = Path("a2/vault-label").read_bytes()
    Path("a2/vault-label").write_bytes(with_checksum(label[:22] + b"\1" + label[23:-16]))
    assert "at least 2 fragments" in vault.status().archives[2].problem
    assert vault.get("the-name") == DATA


def test_an_archive_that_cannot_be_listed_is_missing_to_an_audit():
    vault = make_vault()
    shutil.rmtree("a2/blocks")
    Path("a2/blocks").touch()
    report = vault.audit()
    assert (report.missing, report.lost) == ([2], [])


def test_a_file_with_no_sound_name_is_recovered_only_in_part():
    """XOR-ing a value into every shard of one fragment XORs it into the object."""
    sw.Vault.create("v", archive_paths(), object_bytes=1024).put("name", b"")
    entry = only_entry().read_bytes()
    preface = preface_of(entry)

    def object_of(piece):
        body = entry[5:21] + bytes(8) + len(piece).to_bytes(4, "little") + piece
        return hashlib.sha256(body.ljust(992, b"\0")).digest() + body

    pairs = zip(object_of(preface), object_of(b"\x7f" + preface[1:]), strict=True)
    difference = bytes(a ^ b for a, b in pairs)
    shards = entry[22 + len(preface) :]
    for shard in (shards[:33], shards[33:66], shards[66:99]):
        for at, bits in enumerate(difference, 5 + 16 + 32):
            forge_block(Path(f"a{shard[0] - 1}/blocks/{shard[1:17].hex()}"), at, bits)
    found = sw.Vault.recover("elsewhere", archive_paths())
    assert (found.files, found.partial_files) == ([], 1)


def test_a_vault_that_cannot_have_one_archive_takes_its_labels_off_the_others():
    Path("a3").mkdir()
    Path("a3/letter").touch()
    with pytest.raises(sw.Error, match="a3 as an archive: it is not empty"):
        make_vault()
    assert [os.listdir(place) for place in archive_paths(4)] == [[], [], [], ["letter"]]


def test_a_recovery_refuses_the_archive_of_another_vault():
    make_vault()
    sw.Vault.create("w", [f"b{number}" for number in range(6)])
    with pytest.raises(sw.InvalidArgument, match="b0 belongs to another vault"):
        sw.Vault.recover("elsewhere", [*archive_paths(), "b0"])


def test_an_archive_is_not_moved_while_it_may_hold_what_the_move_could_not_rebuild():
    vault = make_vault()
    before = block_contents("a0")
    blocks("a1")[0].unlink()
    with pytest.raises(sw.Unrecoverable, match="archive 0 stays where it is"):
        vault.rebuild(0, "new")
    assert Path(vault.status().archives[0].location).name == "a0"
    assert block_contents("a0") == before


def test_a_file_that_appears_at_the_target_meanwhile_is_not_overwritten():
    class RacingDevice(sw.DirectoryDevice):
        def get(self, name, offset, size_bytes):
            Path("out").write_bytes(b"mine")
            return super().get(name, offset, size_bytes)

    make_vault()
    with pytest.raises(sw.IoError, match="cannot write out: File exists"):
        sw.Vault.open("v", open_device=RacingDevice).save("the-name", "out")
    assert Path("out").read_bytes() == b"mine"


def test_wrong_arguments_are_named():
    with pytest.raises(sw.InvalidArgument, match="use Vault.create or Vault.open"):
        sw.Vault("v")
    with pytest.raises(sw.InvalidArgument, match="gave more than fits"):
        make_vault().put("more", OverlongReader())
    with pytest.raises(sw.NotFound, match="has no file named 'more'"):
        sw.Vault.open("v").get("more")
    with pytest.raises(sw.Error, match="which is one already"):
        make_vault()
