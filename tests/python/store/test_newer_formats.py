"""Tests that data in a newer format is refused and left unchanged, and that caches are rebuilt."""

import hashlib
import re
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import arena_bytes, arenas_by_size, rewrite_arena
from support.catalogs import plant_record
from support.commands import run
from support.encrypted_stores import create_encrypted, open_unlocked
from support.files import contents, remove_tree
from support.forgery import with_checksum
from support.stores import DEVICES, reopened

pytestmark = pytest.mark.own_encryption

# Every other format here has only version 1.
NEWEST = dict.fromkeys([b"SWCF", b"SWAR", b"SWRT", b"SWNT", b"SWSN"], 2)


def refusal(newest=1):
    return (
        f"format version {newest + 1}, and this release reads version {newest}. Upgrade shardwell"
    )


UPGRADE_MESSAGE = refusal()


def next_version(data, magic):
    """Gives the first record with `magic` the first version that this release does not know."""
    newest = NEWEST.get(magic, 1)
    pattern = b"%s[\1-%c]" % (magic, newest)
    changed, count = re.subn(pattern, magic + bytes([newest + 1]), data, count=1)
    assert count
    return changed


def digest(data):
    return hashlib.sha256(data).digest()[:16]


def upgrade_files(pattern, magic):
    """Raises the format version in the matching files, and updates their trailing checksums."""
    paths = list(Path().glob(pattern))
    assert paths
    for path in paths:
        body = next_version(path.read_bytes()[:-16], magic)
        path.write_bytes(with_checksum(body))


def upgrade_record(magic, inside=None):
    """Plants a copy of a record with a higher format version, and returns that copy."""
    old = next(data for data in contents("disk0/catalog").values() if data.startswith(magic))
    plant_record(record := next_version(old, inside or magic), DEVICES)
    return record


def upgrade_root():
    record = upgrade_record(b"SWRT", b"SN")
    plant_record(b"SWNT\1\1" + digest(record) + bytes(4), DEVICES)


def upgrade_summaries():
    for paths in arenas_by_size():
        rewrite_arena(paths, next_version(arena_bytes(paths), b"SWAR"))
    remove_tree("store/cache")


def upgrade_store_file():
    path = Path("store/store.txt")
    path.write_text(path.read_text().replace("shardwell store 1", "shardwell store 2"))


def fill(store):
    Path("file").write_text("content")
    store.backup("file")
    store.volume("work").write("f", b"tiny")


def write_to_volume():
    reopened().volume("work").write("f", b"more")


def collect():
    reopened().gc(grace_seconds=0)


def back_up():
    reopened().backup("file")


def restore():
    reopened().restore("latest", "back")


PLAIN = {
    "store.txt": (upgrade_store_file, [back_up, collect]),
    "label": (lambda: upgrade_files("disk*/label*", b"SWLB"), [back_up, collect]),
    "configuration": (lambda: upgrade_record(b"SWCF"), [back_up, collect]),
    "roots": (lambda: upgrade_record(b"SWRT"), [back_up, collect]),
    "notice": (lambda: upgrade_record(b"SWNT"), [back_up, collect]),
    "term": (lambda: plant_record(b"SWTM\2" + bytes(17), DEVICES), [back_up, collect]),
    "node": (upgrade_root, [restore, collect]),
    "summary": (upgrade_summaries, [restore, collect]),
    "journal entry": (
        lambda: upgrade_files("disk*/journal/*.e*", b"SWJE"),
        [write_to_volume, collect, lambda: reopened().scrub(repair=True)],
    ),
    "commit": (lambda: upgrade_files("disk*/journal/*.e*", b"SV"), [write_to_volume]),
}


def check_refusal(actions, *folders, newest=1):
    before = contents(*folders)
    for action in actions:
        with pytest.raises(sw.Error, match=refusal(newest)):
            action()
    assert contents(*folders) == before


@pytest.mark.parametrize("name", PLAIN)
def test_in_a_plain_store(store, name):
    upgrade, actions = PLAIN[name]
    fill(store)
    if write_to_volume not in actions:
        store.volume("work").pack()
    upgrade()
    check_refusal(
        actions,
        *DEVICES,
        newest=2 if name in ("configuration", "summary", "roots", "notice") else 1,
    )


ENCRYPTED = {
    "signed record": lambda: upgrade_record(b"SWSG"),
    "seen": lambda: upgrade_files("store/seen", b"SWSN"),
    "seen-volumes": lambda: upgrade_files("store/seen-volumes", b"SWSJ"),
}


@pytest.mark.parametrize("name", ENCRYPTED)
def test_in_an_encrypted_store(name):
    fill(create_encrypted())
    ENCRYPTED[name]()
    write = [lambda: open_unlocked().volume("work").write("f", b"more")]
    check_refusal(write, *DEVICES, newest=2 if name == "seen" else 1)


def test_the_command_line_says_so_in_one_line(store):
    upgrade_store_file()
    assert UPGRADE_MESSAGE in " ".join(run("snapshots", "store", status=1).stderr.split())


def test_the_health_log_is_made_again(store):
    store.scrub()
    upgrade_files("store/health", b"SWHL")
    assert reopened().status().last_scrub is None
    reopened().scrub()
    assert reopened().status().last_scrub is not None


VAULT = {
    "SWVA": "disk*/vault-label",
    "SWVS": "index/vault",
    "SWVF": "index/files/*",
    "SWVP": "index/pending/*",
}


@pytest.mark.parametrize("magic", VAULT)
def test_in_a_vault(magic):
    sw.Vault.create("index", DEVICES, object_bytes=1024).put("secret", b"content")
    note = b"SWVP\1" + bytes(17)
    Path("index/pending/note").write_bytes(with_checksum(note))
    upgrade_files(VAULT[magic], magic.encode())
    actions = [lambda: sw.Vault.open("index").put("more", b"")]
    if magic != "SWVP":
        actions.append(lambda: sw.Vault.recover("index", DEVICES))
    before = contents(*DEVICES), [path.read_bytes() for path in Path().glob(VAULT[magic])]
    for action in actions:
        with pytest.raises(sw.Error, match=UPGRADE_MESSAGE):
            action()
    assert (contents(*DEVICES), [path.read_bytes() for path in Path().glob(VAULT[magic])]) == before


def test_a_users_key():
    sw.UserKey.generate().save("key")
    Path("new").write_text(Path("key").read_text().replace("shardwell1-", "shardwell2-"))
    with pytest.raises(sw.FormatError, match=UPGRADE_MESSAGE):
        sw.UserKey.load("new")


def test_a_share_of_a_secret():
    shares = [next_version(bytes(share), b"SWSS") for share in sw.split(b"secret", 2, 2)]
    with pytest.raises(sw.Error, match=UPGRADE_MESSAGE):
        sw.combine(shares)
