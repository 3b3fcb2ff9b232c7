"""Scramble every file of a mounted volume, find the moment in the log, and revert. Needs FUSE."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import shardwell as sw

DOCUMENTS = {f"year {year}/letter {n}.txt": f"Letter {n} of {year}\n".encode() * 200
             for year in (2024, 2025) for n in range(5)}  # fmt: skip


def scramble(folder: Path) -> None:
    """What ransomware does. It knows nothing of shardwell."""
    for path in sorted(folder.rglob("*.txt")):
        with path.open("r+b") as file:
            file.write(os.urandom(path.stat().st_size))
        path.rename(path.with_suffix(".locked"))
    (folder / "PAY US").write_text("Your files are gone.\n")


def last_good_version(volume: sw.Volume) -> int:
    """The version just before the first write to a file that was locked."""
    locking = next(line for line in volume.log() if line.new_path.endswith(".locked"))
    writes = volume.log(locking.path, until=locking.version)
    attack = [line for line in writes if line.action == "write"][-1]
    print(f"The attack began at {attack.time.astimezone():%H:%M:%S.%f}, on {attack.path}")
    return attack.version - 1


def main(scratch: Path) -> None:
    volume = sw.Store.create(scratch / "store").volume("documents")
    for path, content in DOCUMENTS.items():
        volume.write(path, content)

    mountpoint = scratch / "documents"
    mountpoint.mkdir()
    attack = shlex.join([sys.executable, os.path.abspath(__file__), str(mountpoint)])
    mount = ["volume", "mount", str(scratch / "store"), "documents", str(mountpoint)]
    subprocess.run([sys.executable, "-m", "shardwell", *mount, "--run", attack], check=True)

    good = last_good_version(volume)
    print(f"{len(volume.diff(good))} paths differ from version {good}")
    volume.revert(good)
    files = [entry.path for entry in volume.ls(recursive=True) if entry.type == "file"]
    if {path: volume.read(path) for path in files} != DOCUMENTS:
        sys.exit("The revert did not bring everything back")
    print(f"All {len(files)} files are as they were")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        scramble(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
