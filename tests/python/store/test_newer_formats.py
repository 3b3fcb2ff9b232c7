"""What a later release stored is refused by name, and left as it is. Caches are made again."""

import hashlib
from pathlib import Path

import pytest

import shardwell as sw
from support.sealed import arena_bytes, arenas, create, plant, rewrite, unlocked
from support.stores import DEVICES, contents, remove, run

pytestmark = pytest.mark.own_encryption

BY_NAME = "format version 2, and this release reads version 1. Upgrade shardwell"


def next_version(data, magic):
    assert magic + b"\1" in data
    return data.replace(magic + b"\1", magic + b"\2", 1)


def digest(data):
    return hashlib.sha256(data).digest()[:16]


def upgrade_files(pattern, magic):
    """Those that end in their checksum."""
    paths = list(Path().glob(pattern))
    assert paths
    for path in paths:
        body = next_version(path.read_bytes()[:-16], magic)
        path.write_bytes(body + digest(body))


def upgrade_record(magic, inside=None):
    """Returns the new record."""
    old = next(data for data in contents("disk0/catalog").values() if data.startswith(magic))
    plant(record := next_version(old, inside or magic), DEVICES)
    return record


def upgrade_root():
    record = upgrade_record(b"SWRT", b"SN")
    plant(b"SWNT\1\1" + digest(record) + bytes(4), DEVICES)


def upgrade_summaries():
    for paths in arenas():
        rewrite(paths, next_version(arena_bytes(paths), b"SWAR"))
    remove("store/cache")


def upgrade_store_file():
    path = Path("store/store.txt")
    path.write_text(path.read_text().replace("shardwell store 1", "shardwell store 2"))


def fill(store):
    Path("file").write_text("content")
    store.backup("file")
    store.volume("work").write("f", b"tiny")


def opened():
    return sw.Store.open("store")


def write_to_volume():
    opened().volume("work").write("f", b"more")


def collect():
    opened().gc(grace_seconds=0)


def back_up():
    opened().backup("file")


def restore():
    opened().restore("latest", "back")


PLAIN = {
    "store.txt": (upgrade_store_file, [back_up, collect]),
    "label": (lambda: upgrade_files("disk*/label*", b"SWLB"), [back_up, collect]),
    "configuration": (lambda: upgrade_record(b"SWCF"), [back_up, collect]),
    "roots": (lambda: upgrade_record(b"SWRT"), [back_up, collect]),
    "notice": (lambda: upgrade_record(b"SWNT"), [back_up, collect]),
    "term": (lambda: plant(b"SWTM\2" + bytes(17), DEVICES), [back_up, collect]),
    "node": (upgrade_root, [restore, collect]),
    "summary": (upgrade_summaries, [restore, collect]),
    "journal entry": (
        lambda: upgrade_files("disk*/journal/*.e*", b"SWJE"),
        [write_to_volume, collect, lambda: opened().scrub(repair=True)],
    ),
    "commit": (lambda: upgrade_files("disk*/journal/*.e*", b"SV"), [write_to_volume]),
}


def check_refusal(actions, *folders):
    before = contents(*folders)
    for action in actions:
        with pytest.raises(sw.Error, match=BY_NAME):
            action()
    assert contents(*folders) == before


@pytest.mark.parametrize("name", PLAIN)
def test_in_a_plain_store(store, name):
    upgrade, actions = PLAIN[name]
    fill(store)
    if write_to_volume not in actions:
        store.volume("work").pack()
    upgrade()
    check_refusal(actions, *DEVICES)


ENCRYPTED = {
    "signed record": lambda: upgrade_record(b"SWSG"),
    "seen": lambda: upgrade_files("store/seen", b"SWSN"),
    "seen-volumes": lambda: upgrade_files("store/seen-volumes", b"SWSJ"),
}


@pytest.mark.parametrize("name", ENCRYPTED)
def test_in_an_encrypted_store(name):
    fill(create())
    ENCRYPTED[name]()
    check_refusal([lambda: unlocked().volume("work").write("f", b"more")], *DEVICES)


def test_the_command_line_says_so_in_one_line(store):
    upgrade_store_file()
    assert BY_NAME in " ".join(run("snapshots", "store", status=1).stderr.split())


def test_the_health_log_is_made_again(store):
    store.scrub()
    upgrade_files("store/health", b"SWHL")
    assert opened().status().last_scrub is None
    opened().scrub()
    assert opened().status().last_scrub is not None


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
    Path("index/pending/note").write_bytes(note + digest(note))
    upgrade_files(VAULT[magic], magic.encode())
    actions = [lambda: sw.Vault.open("index").put("more", b"")]
    if magic != "SWVP":
        actions.append(lambda: sw.Vault.recover("index", DEVICES))
    before = contents(*DEVICES), [path.read_bytes() for path in Path().glob(VAULT[magic])]
    for action in actions:
        with pytest.raises(sw.Error, match=BY_NAME):
            action()
    assert (contents(*DEVICES), [path.read_bytes() for path in Path().glob(VAULT[magic])]) == before


def test_a_users_key():
    sw.UserKey.generate().save("key")
    Path("new").write_text(Path("key").read_text().replace("shardwell1-", "shardwell2-"))
    with pytest.raises(sw.FormatError, match=BY_NAME):
        sw.UserKey.load("new")


def test_a_share_of_a_secret():
    shares = [next_version(bytes(share), b"SWSS") for share in sw.split(b"secret", 2, 2)]
    with pytest.raises(sw.Error, match=BY_NAME):
        sw.combine(shares)
