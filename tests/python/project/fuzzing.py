"""Builds the programs that run under sanitizers, and the fuzzer's seeds that outside tools make."""

import os
import shutil
import struct
import tempfile
from pathlib import Path

from programs import ROOT, STORE_LIBRARIES, compile_object, run

OPTIONS = ["-timeout=60", "-malloc_limit_mb=1100", "-len_control=20"]
SECTOR = 512

TREE = """mkdir -p tree/sub; seq 400 > tree/numbers; echo a > 'tree/sub/A long name'"""
MANY = "for i in $(seq 40); do : > tree/sub/one-of-many-files-with-rather-long-names-$i; done"
ODD = """ln -s numbers tree/link; ln -s $(seq -s/ 40) tree/far; ln tree/numbers tree/again
mkfifo tree/pipe; setfacl -m u:7:r tree/numbers; setfacl -dm g:8:rx tree/sub
for i in $(seq 6); do echo $i | dd of=tree/holes bs=8K seek=$i status=none; done"""
EXT = "mke2fs -q -b 1024 -N 64 -d tree"
NTFS_FILES = "for i in $(seq 30); do ntfscp out tree/sub/A* one-of-many-files-$i; done"
TAR = "tar -C tree -b1 --sparse -cf out"

# For each kind of input, commands that write a file `out`. A disk starts as 4 MiB of zeros.
SEEDS = {
    "ext": [
        f"{MANY}; {ODD}; {EXT} -t ext4 -O ^has_journal,^metadata_csum out; e2fsck -fyD out || :",
        f"{ODD}; {EXT} -t ext2 -O inline_data out",
        f"{EXT} -t ext4 -O ^has_journal,meta_bg,^resize_inode -g 1024 out",
    ],
    "fat": [
        "mkfs.vfat out && mcopy -s -i out tree ::",
        f"{MANY}; mkfs.vfat -F 16 -s 1 out && mcopy -s -i out tree ::",
    ],
    "ntfs": [
        f"mkntfs -q -F -Q out && ntfscp out tree/numbers numbers && {NTFS_FILES}",
        "mkntfs -q -F -Q -C -c 512 out && ntfscp out tree/numbers numbers",
    ],
    "partitions": [
        "echo ,1M,S | sfdisk -q --label gpt out",
        r"printf ',1M\n,,E\n,512K\n' | sfdisk -q out",
        "mkswap -q out",
    ],
    "tar": [
        f"{ODD}; {TAR} --format=pax --acls --xattrs --pax-option=SCHILY.xattr.user.a:=b .",
        f"{ODD}; {TAR} --format=gnu --listed-incremental=state .",
        f"{TAR} --format=pax --listed-incremental=state ./sub",
        f"{TAR} --gzip .",
        f"{TAR} --zstd .",
    ],
}


def build(source, folder, *flags, libraries=()):
    copy = Path(shutil.copy(ROOT / "tests" / source, folder))
    flags = [*flags, "-gline-tables-only", "-DSHARDWELL_SEPARATE_KERNELS"]
    flags.append(f"-I{(ROOT / 'tests' / source).parent}")
    kernels = os.environ["SHARDWELL_TEST_KERNELS"]
    inputs = [compile_object("clang++", copy, *flags), kernels, *STORE_LIBRARIES, *libraries]
    run("clang++", *flags, *inputs, "-fuse-ld=lld", "-o", copy.with_suffix(""))
    return copy.with_suffix("")


def build_fuzzer(folder, *flags):
    checks = "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"
    flags = [*checks, "-D_GLIBCXX_ASSERTIONS", *flags]
    return build("fuzz/parsers.cpp", folder, *flags, libraries=["-lexpat"])


def sparse_disk(image):
    """A disk in the form that `parse_disk` takes."""
    sectors = [image[start : start + SECTOR] for start in range(0, len(image), SECTOR)]
    used = (struct.pack("<H", n) + each for n, each in enumerate(sectors) if len(set(each)) > 1)
    return struct.pack("<H", len(sectors)) + b"".join(used)


def add_seeds(name, corpus):
    """Write the inputs of `SEEDS[name]`, which are for the first target of their parser."""
    corpus.mkdir(exist_ok=True)
    for number, command in enumerate(SEEDS[name]):
        with tempfile.TemporaryDirectory(dir=corpus.parent) as folder:
            script = f"PATH=$PATH:/usr/sbin; truncate -s 4M out; {TREE}; {command}"
            run("sh", "-ec", script, cwd=folder)
            made = Path(folder, "out").read_bytes()
        seed = made if name == "tar" else sparse_disk(made)
        (corpus / f"{name}-{number}").write_bytes(b"\0" + seed)
