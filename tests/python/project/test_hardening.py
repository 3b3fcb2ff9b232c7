"""The parsers under libFuzzer, and the pipelines under ThreadSanitizer."""

import os
import shutil
import struct
from pathlib import Path

import pytest
from programs import ROOT, STORE_LIBRARIES, compile_object, run

pytestmark = pytest.mark.full

SECTOR = 512
TREE = "mkdir -p tree/sub; seq 4000 > tree/numbers; echo a > 'tree/sub/A long name'"
FILE_SYSTEMS = {
    "ext4": f"{TREE}; mke2fs -q -t ext4 -b 1024 -O ^has_journal,^metadata_csum -d tree disk",
    "ext2": f"{TREE}; mke2fs -q -t ext2 -b 1024 -O inline_data -d tree disk",
    "fat": f"{TREE}; mkfs.vfat disk && mcopy -s -i disk tree ::",
    "ntfs": f"{TREE}; mkntfs -q -F -Q disk && ntfscp disk tree/numbers numbers",
    "gpt": "echo ,1M,S | sfdisk -q --label gpt disk",
    "mbr": r"printf ',1M\n,,E\n,512K\n' | sfdisk -q disk",
}


def build(source, folder, *flags):
    copy = Path(shutil.copy(ROOT / "tests" / source, folder))
    flags = [*flags, "-gline-tables-only", "-DSHARDWELL_SEPARATE_KERNELS"]
    flags.append(f"-I{(ROOT / 'tests' / source).parent}")
    kernels = os.environ["SHARDWELL_TEST_KERNELS"]
    inputs = [compile_object("clang++", copy, *flags), kernels, *STORE_LIBRARIES]
    run("clang++", *flags, *inputs, "-fuse-ld=lld", "-o", copy.with_suffix(""))
    return copy.with_suffix("")


def disk_input(command, folder):
    """A real disk, in the form that the fuzzer's first target takes."""
    run("sh", "-c", f"rm -f disk; truncate -s 4M disk; PATH=$PATH:/usr/sbin; {command}", cwd=folder)
    image = (folder / "disk").read_bytes()
    sectors = [image[start : start + SECTOR] for start in range(0, len(image), SECTOR)]
    used = (struct.pack("<H", n) + each for n, each in enumerate(sectors) if len(set(each)) > 1)
    return struct.pack("<BH", 0, len(sectors)) + b"".join(used)


def test_no_parser_fails_but_with_an_error(tmp_path):
    """For a long run, set SHARDWELL_FUZZ_SECONDS. A failing input is left in pytest's folder."""
    checks = "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"
    fuzzer = build("fuzz/parsers.cpp", tmp_path, *checks, "-D_GLIBCXX_ASSERTIONS")
    seconds = int(os.environ.get("SHARDWELL_FUZZ_SECONDS", "0"))
    for folder in ("small", "disks"):
        (tmp_path / folder).mkdir()
    for name, command in FILE_SYSTEMS.items():
        (tmp_path / "disks" / name).write_bytes(disk_input(command, tmp_path))

    # libFuzzer limits its peak memory, which a child inherits from this process. A grandchild, as
    # `timeout` makes, does not.
    limited = ["timeout", "15m", fuzzer, "-timeout=60", "-malloc_limit_mb=1100"]
    for corpus, count in (("small", 40_000), ("disks", 1000)):
        options = {
            "cwd": tmp_path,
            "env": {"SHARDWELL_FUZZ_TARGET": "disk"} if corpus == "disks" else {},
        }
        if not seconds:
            # By default most features are rare in a short run, and searching them takes most of it.
            rare = "-entropic_feature_frequency_threshold=15"
            output = run(*limited, "-seed=1", rare, f"-runs={count}", corpus, **options)
            assert f"Done {count} runs" in output
        # In parts, which go on from one corpus, since `run` gives a command 15 minutes.
        for start in range(0, seconds // 2, 600):
            part = min(600, seconds // 2 - start)
            assert "Done" in run(*limited, f"-max_total_time={part}", corpus, **options)


def test_the_pipelines_have_no_data_race(tmp_path):
    program = build("threads/pipelines.cpp", tmp_path, "-fsanitize=thread")
    for name, password in (("plain", []), ("encrypted", ["secret"])):
        (tmp_path / name).mkdir()
        # This version of the sanitizer cannot start with the widest random address layouts.
        assert run("setarch", "--addr-no-randomize", program, *password, cwd=tmp_path / name) == ""
