"""Files out of images that each file system's own tools made, compared with what those give."""

import os
import re
import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.disks import blank, ntfs_mounted, run_tool
from support.files import MIB, describe, flip_bit, noise, write_at, write_sparse, write_tree
from support.stores import open_counting_reads

pytestmark = pytest.mark.full

FILES = {
    "empty": b"",
    "tiny.txt": b"short\n",
    "Über.txt": noise(100),
    "é.txt": b"only a short name",
    "deep/er/A name that is long, with 日本語.bin": noise(700_001, 1),
    "deep/text": b"".join(b"line %d\n" % (i * i) for i in range(30_000)),
    "large": noise(5 * MIB, 2),
    **{f"many/file number {i}": b"%d" % i for i in range(400)},
}
SAMPLE = [*list(FILES)[:7], "many/file number 399"]


def debugfs(script):
    return run_tool("debugfs", "-w", "-f", "-", "disk.img", input=script.encode()).decode()


def check_files(store, peer, files=FILES, partition=0):
    """Asserts that the latest image holds `files`, and that `peer(path)` agrees."""
    store.restore("latest", "out", partition=partition)
    found = {str(p.relative_to("out")): p for p in Path("out").rglob("*") if p.is_file()}
    assert {name: path.read_bytes() for name, path in found.items()} == files
    listed = store.ls("latest", recursive=True, partition=partition)
    sizes = {entry.path: entry.size_bytes for entry in listed if entry.type == "file"}
    assert sizes == {name: len(files[name]) for name in files if not found[name].is_symlink()}
    for name in SAMPLE:
        assert store.cat("latest", name, partition=partition) == peer(name) == files[name]
    again = store.restore("latest", "out", partition=partition, overwrite=True)
    assert again.unchanged == again.files


@pytest.mark.parametrize(
    "options",
    [
        "-t ext2 -b 1024 -I 128",
        "-t ext3 -b 4096",
        "-t ext4",
        "-t ext4 -b 4096 -O inline_data,metadata_csum_seed,ea_inode",
        "-t ext4 -b 1024 -g 1024 -N 600 -O meta_bg,^resize_inode,^flex_bg",
        "-t ext4 -b 1024 -O bigalloc -C 8192",
        "-t ext4 -b 65536 -N 1000 -O ^has_journal,^metadata_csum",
    ],
)
def test_ext_gives_what_debugfs_does(store, options):
    top = write_tree("tree", FILES)
    run_tool("mke2fs", "-qF", *options.split(), "-d", top, blank(64))
    run_tool("sh", "-c", "e2fsck -fyD disk.img; test $? -le 1")  # This indexes the large folder.
    store.backup_image("disk.img")

    def peer(name):
        data = run_tool("debugfs", "-R", f'cat "{name}"', "disk.img")
        # debugfs pads a file that is stored in its inode with zeros.
        return data[: len(FILES[name])] if "inline_data" in options else data

    check_files(store, peer)


@pytest.mark.parametrize("kind", ["ext3", "ext4"])
def test_ext_keeps_metadata_links_and_holes(store, kind):
    top = write_tree("tree", {"file": b"data", "sub/other": b"x"})
    write_sparse("tree/sparse", 80 * MIB, {i * 200_000: b"%d" % i for i in range(399)})
    os.link("tree/file", "tree/sub/same")
    os.symlink("file", "tree/near")
    os.symlink("far/" * 40, "tree/far")
    os.mkfifo("tree/pipe")
    os.mknod("tree/device", 0o20600, os.makedev(300, 70_000))
    os.chown("tree/file", 70_001, 80_002)
    entries = (1, 6, -1), (2, 4, 1234), (4, 4, -1), (16, 4, -1), (32, 0, -1)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    attributes = {"user.a": b"1", "user.long": noise(500), "system.posix_acl_access": acl}
    for key, value in attributes.items():
        os.setxattr("tree/file", key, value)
    for path in top.rglob("*"):
        os.utime(path, (0, 1_500_000_000), follow_symlinks=False)
    run_tool("mke2fs", "-qFt", kind, "-b", 1024, "-d", top, blank(16))
    debugfs("rmdir lost+found\nsif sub/other mtime_extra 29\n")  # 7 ns, and 2**32 s more.
    os.utime("tree/sub/other", ns=(0, (1_500_000_000 + 2**32) * 10**9 + 7))
    store.backup_image("disk.img")

    assert store.restore("latest", "out", partition=0).problems == []

    assert {**describe("out"), ".": None} == {**describe(top), ".": None}
    assert os.path.samefile("out/file", "out/sub/same")
    assert {key: os.getxattr("out/file", key) for key in os.listxattr("out/file")} == attributes
    assert (os.stat("out/file").st_uid, os.stat("out/file").st_gid) == (70_001, 80_002)
    assert os.stat("out/device").st_rdev == os.makedev(300, 70_000)
    assert os.stat("out/sparse").st_blocks * 512 < 8 * MIB


def small_ext(*options):
    top = write_tree("tree", {"sub/file": noise(9000), "good": b"good"})
    run_tool("mke2fs", "-qFt", "ext4", "-b", 1024, *options, "-d", top, blank(8))


def test_an_unwritten_extent_is_zeros(store):
    small_ext()
    debugfs(f"sif sub/file block[4] {32768 + 9}\n")
    store.backup_image("disk.img")
    assert store.cat("latest", "sub/file", partition=0) == bytes(9000)


def test_a_folder_in_ext_may_be_over_4_gib(store):
    small_ext("-O", "large_dir,^metadata_csum")
    # `sub` gets a second block, far past a hole. It has the one entry `far`, for the file `good`.
    inode = int(re.search(r"Inode: (\d+)", debugfs("stat good\n"))[1])
    write_at("disk.img", 8000 * 1024, struct.pack("<IHBB", inode, 1024, 3, 1) + b"far")
    debugfs(f"setb 8000\nbmap sub {4 * MIB} 8000\nsif sub size {4096 * MIB + 1024}\n")
    assert " far " in debugfs("ls sub\n")
    store.backup_image("disk.img", exact=True)
    assert store.cat("latest", "sub/far", partition=0) == b"good"


def block_of(path):
    return int(debugfs(f"bmap {path} 0\n").split()[-1]) * 1024


def spoil_inode():
    block, offset = re.search(r"block (\d+), offset (\w+)", debugfs("imap sub/file\n")).groups()
    flip_bit(Path("disk.img"), int(block) * 1024 + int(offset, 16) + 4)


def spoil_attributes():
    debugfs(f"ea_set sub/file user.note {'<value>' * 60}\n")
    flip_bit(Path("disk.img"), Path("disk.img").read_bytes().index(b"<value>"))


@pytest.mark.parametrize(
    ("cause", "harm"),
    [
        ("encrypted", lambda: debugfs("sif sub/file flags 0x80800\n")),
        ("encrypted", lambda: debugfs("sif sub flags 0x80800\n")),
        ("past its end", lambda: debugfs("sif sub/file block[5] 999999\n")),
        ("extents make no sense", lambda: debugfs("sif sub/file block[0] 0\n")),
        ("inside itself", lambda: debugfs("link / sub/loop\n")),
        ("deleted inode", lambda: debugfs("sif sub/file links_count 0\n")),
        ("checksum of an inode", spoil_inode),
        ("checksum of a file's attributes", spoil_attributes),
        ("checksum of a folder", lambda: write_at("disk.img", block_of("sub") + 32, b"../x")),
    ],
)
def test_what_ext_cannot_give_is_named(store, cause, harm):
    small_ext()
    harm()
    store.backup_image("disk.img", exact=True)
    with pytest.raises(sw.Error, match=f"except for 1 .*\nout/sub.*{cause}"):
        store.restore("latest", "out", partition=0)
    assert Path("out/good").read_bytes() == b"good"


@pytest.mark.parametrize("name", [b"../x", b".."])
def test_a_name_in_ext_cannot_climb_out(store, name):
    small_ext("-O", "^metadata_csum")
    write_at("disk.img", block_of("sub") + 30, bytes([len(name), 1]) + name)
    store.backup_image("disk.img")
    with pytest.raises(sw.Error, match="no file may have such a name"):
        store.restore("latest", "parent/out", path="sub", partition=0)
    assert not any(path.is_file() for path in Path("parent").rglob("*"))


def test_a_journal_that_needs_replay_is_a_warning(store):
    small_ext()
    debugfs("jo\njw -b 5000 /dev/zero\njc\n")
    store.backup_image("disk.img")
    with pytest.warns(RuntimeWarning, match="No journal is replayed"):
        assert store.cat("latest", "good", partition=0) == b"good"


@pytest.mark.parametrize(("bits", "size_mib"), [(12, 15), (16, 32), (32, 40)])
def test_fat_gives_what_mcopy_does(store, monkeypatch, bits, size_mib):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    top = write_tree("tree", FILES)
    os.utime("tree/large", (0, 1_500_000_002))
    run_tool("sfdisk", "-q", "--label", "gpt", blank(size_mib + 2), input=b"2048,,U")
    run_tool("mkfs.vfat", "-F", bits, "-n", "LABEL", "--offset", 2048, "disk.img", size_mib * 1024)
    image = "-i", "disk.img@@1M"
    # A deleted file leaves its entry, and a gap that fragments a later file.
    run_tool("mcopy", *image, "tree/deep/text", "::a deleted file")
    run_tool("mcopy", *image, "tree/tiny.txt", "::")
    run_tool("mdel", *image, "::a deleted file")
    run_tool("mcopy", "-smo", *image, *top.iterdir(), "::")
    store.backup_image("disk.img")
    assert [(one.number, one.content) for one in store.partitions("latest")] == [(1, f"fat{bits}")]
    check_files(store, lambda name: run_tool("mcopy", *image, f"::{name}", "-"), partition=1)
    assert os.stat("out/large").st_mtime == 1_500_000_002


def test_of_two_names_in_fat_that_differ_in_case_the_exact_one_is_found(store, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    top = write_tree("tree", {"a long É name": b"upper", "a long Q name": b"lower"})
    run_tool("mkfs.vfat", blank(4))
    run_tool("mcopy", "-i", "disk.img", *sorted(top.iterdir()), "::")
    place = Path("disk.img").read_bytes().index("Q na".encode("utf-16-le"))
    write_at("disk.img", place, "é".encode("utf-16-le"))
    store.backup_image("disk.img")
    found = [store.cat("latest", f"a long {letter} name", partition=0) for letter in "Éé"]
    assert found == [b"upper", b"lower"]


def ntfscat(name):
    return run_tool("ntfscat", "disk.img", name)


@pytest.mark.parametrize("options", ["-c 512", "-c 4096 -C", "-c 65536", "-s 4096"])
def test_ntfs_gives_what_ntfscat_does(store, monkeypatch, options):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    files = {**FILES, "same": FILES["large"], "TINY.txt": b"differs in case"}
    run_tool("mkntfs", "-FQq", *options.split(), blank(48))
    with ntfs_mounted("-o", "compression") as top:
        write_tree(top, {**FILES, "TINY.txt": files["TINY.txt"], "gone": b"x"})
        os.unlink(top / "gone")
        os.link(top / "large", top / "same")
        os.utime(top / "large", ns=(0, 1_500_000_000_123_456_700))
        # So many runs need several records, and a list of attributes.
        write_sparse(top / "sparse", 12 * MIB, {i * 16384: b"%d" % i for i in range(700)})
        files["sparse"] = (top / "sparse").read_bytes()
        is_compressed = os.stat(top / "deep/text").st_blocks * 512 < len(FILES["deep/text"])
    assert is_compressed == ("-C" in options)
    store.backup_image("disk.img")
    check_files(store, ntfscat, files)
    assert os.path.samefile("out/large", "out/same")
    assert os.stat("out/large").st_mtime_ns == 1_500_000_000_123_456_700
    assert store.cat("latest", "üBER.TXT", partition=0) == FILES["Über.txt"]
    for name in (name for name in files if name.lower().startswith(("tiny", "many/file number 1"))):
        assert store.cat("latest", name, partition=0) == files[name]


def test_a_folder_that_ntfs_marks_for_encryption_is_read(store):
    files = {f"marked/file number {i}": b"%d" % i for i in range(60)}
    run_tool("mkntfs", "-FQq", blank(8))
    with ntfs_mounted() as top:
        write_tree(top, files)
    # Flags the index root and the index allocation of every folder: attributes that are named $I30.
    header = rb"(?s)[\x90\xa0]\0\0\0.{4}[\x00\x01]\x04[\x18\x40]\0(?=\0\0)"
    marks = [found.end() for found in re.finditer(header, Path("disk.img").read_bytes())]
    for place in marks:
        write_at("disk.img", place, b"\0\x40")
    listing = run_tool("ntfsinfo", "-F", "marked", "disk.img").decode()
    assert len(re.findall(r"Attribute flags:\s+0x4000", listing)) == 2
    store.backup_image("disk.img")
    store.restore("latest", "out", partition=0)
    assert {name: Path("out", name).read_bytes() for name in files} == files


def test_ntfs_links_streams_and_what_cannot_be_decoded(store):
    target = r"..\some\file".encode("utf-16-le")
    link = struct.pack("<IHxxHHHHI", 0xA000000C, 12 + len(target), 0, len(target), 0, 0, 1) + target
    run_tool("mkntfs", "-FQq", blank(8))
    with ntfs_mounted() as top:
        write_tree(top, {"link": b"", "streams": b"main", "compact": bytes(99), "secret": b"x"})
        os.symlink("some/where", top / "interix")
        os.setxattr(top / "streams", "user.second", b"more")
        os.setxattr(top / "link", "system.ntfs_reparse_data", link)
        compact = struct.pack("<IHxx4I", 0x80000017, 16, 1, 2, 1, 0)
        os.setxattr(top / "compact", "system.ntfs_reparse_data", compact)
        (top / "secret").write_bytes(b"<ciphertext>")
    disk = Path("disk.img").read_bytes()
    write_at("disk.img", disk.index(b"<ciphertext>") - 12, b"\0\x40")  # The attribute's flags.
    store.backup_image("disk.img")
    report = store.restore("latest", "out", path=["link", "streams", "interix"], partition=0)
    assert [problem.message for problem in report.problems] == [
        "out/streams was restored without its named stream 'second'"
    ]
    assert (os.readlink("out/link"), os.readlink("out/interix")) == ("../some/file", "some/where")
    for name, cause in (("compact", "CompactOS"), ("secret", "encrypted")):
        with pytest.raises(sw.FormatError, match=f"/{name} in partition 0.*{cause}"):
            store.cat("latest", name, partition=0)


@pytest.mark.parametrize("kind", ["ext4", "fat32", "ntfs"])
def test_one_small_file_takes_under_a_hundredth_of_a_large_image(store, kind):
    """The large folder's blocks lie among its files, so a scan of it would fetch most of them."""
    count, blocks = 1200, noise(48 * MIB)
    names = [f"top/{i:04}" + ("" if kind == "fat32" else "é" * 100) for i in range(count)]
    files = {name: blocks[i * 40960 : (i + 1) * 40960] for i, name in enumerate(names)}
    if kind == "ntfs":
        run_tool("mkntfs", "-FQq", blank(2048))
        with ntfs_mounted() as top:
            write_tree(top, files)
    elif kind == "fat32":
        run_tool("mkfs.vfat", "-F", 32, blank(2048))
        run_tool("mcopy", "-si", "disk.img", write_tree("tree", files) / "top", "::")
    else:
        run_tool("mke2fs", "-qFt", kind, "-d", write_tree("tree", files), blank(2048))
        run_tool("sh", "-c", "e2fsck -fyD disk.img; test $? -le 1")
    store.backup_image("disk.img")
    sizes = []
    for name in names[::239]:
        sizes.clear()
        with open_counting_reads(sizes) as counted:
            assert counted.cat("latest", name, partition=0) == files[name]
        assert 40960 < sum(sizes) < 2048 * MIB // 100
