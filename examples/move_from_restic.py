"""Move every snapshot of a restic repository into a shardwell store.

Usage: python move_from_restic.py STORE [RESTIC_OPTION...]

The options go to restic 0.17 or later, which also takes its usual variables. It is run several
times for each snapshot, so give its password in RESTIC_PASSWORD or with --password-file. That of an
encrypted store comes from SHARDWELL_PASSWORD. Nothing in the repository is changed.

Snapshots are moved oldest first, with their time, host, paths and tags. Each also gets the tag
restic-id, by which a later run knows to skip it. So the script can be stopped and run again.
It exits with 1 if a snapshot was not moved, and with 3 if there were warnings.
"""

import base64
import collections
import io
import itertools
import json
import os
import re
import stat
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import PurePosixPath as Path
from typing import IO, Any, NamedTuple

import shardwell as sw

ID_TAG = "restic-id"
ROOT = Path("/")
DUMPED_TYPES = {"file", "dir", "symlink"}
SPECIAL_TYPES = {"fifo": tarfile.FIFOTYPE, "chardev": tarfile.CHRTYPE, "dev": tarfile.BLKTYPE}
# restic stores modes in Go's form, which has these three bits in other places.
GO_MODE_BITS = {1 << 23: stat.S_ISUID, 1 << 22: stat.S_ISGID, 1 << 20: stat.S_ISVTX}

Json = dict[str, Any]


class CannotMove(Exception):
    """restic failed, or gave something that cannot be moved faithfully."""


class Restic:
    """Runs restic with the user's options."""

    def __init__(self, options: list[str]) -> None:
        variables = ("RESTIC_PASSWORD", "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND")
        flags = ("-p", "--password-", "--insecure-no-password")
        if not any(map(os.getenv, variables)) and not any(it.startswith(flags) for it in options):
            raise CannotMove("give restic's password in RESTIC_PASSWORD or with --password-file")
        self._command = ["restic", *options, "--quiet"]

    @contextmanager
    def output(self, *arguments: str) -> Iterator[IO[bytes]]:
        """Yield a command's output. Leaving the block raises `CannotMove` if the command failed."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SHARDWELL_")}
        with tempfile.TemporaryFile() as errors:
            command = [*self._command, *arguments]
            process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, env=environment
            )
            assert process.stdout
            unreadable = None
            try:
                yield process.stdout
            except (tarfile.TarError, ValueError) as error:
                unreadable = error  # If restic has failed, its own message says more.
            except BaseException:
                process.terminate()
                raise
            finally:
                process.stdout.close()
                process.wait()
            if process.returncode != 0 or unreadable:
                errors.seek(0)
                cause = errors.read().decode(errors="replace").strip() or unreadable
                raise CannotMove(f"restic {arguments[0]} failed: {cause or process.returncode}")

    def json(self, *arguments: str, **options: Any) -> Any:
        with self.output(*arguments) as output:
            return json.load(output, **options)


def parse_time(text: str) -> tuple[datetime, int]:
    """Split one of restic's times into its whole second and its nanoseconds."""
    whole, _, fraction, zone = re.split(r"(\.(\d+))?(?=Z$|[+-]\d\d:\d\d$)", text, maxsplit=1)
    second = datetime.fromisoformat(whole + zone.replace("Z", "+00:00"))
    return second, int((fraction or "").ljust(9, "0"))


def pax_time(text: str) -> str:
    second, nanoseconds = parse_time(text)
    return f"{int(second.timestamp())}.{nanoseconds:09}"


class Node(NamedTuple):
    """What `restic find` knows of a file, and `restic dump` leaves out."""

    type: str
    mtime: str
    inode: tuple[int, int] | None  # Only for a file with several names.


def list_nodes(restic: Restic, snapshot: Json) -> dict[str, list[Node]]:
    """Return the nodes at each path of a snapshot.

    Paths are as `in_json` gives them, so several nodes can share one. They are then in the order in
    which they are dumped.
    """
    nodes = collections.defaultdict(list)

    def take(found: Json) -> None:
        if "path" in found:
            is_linked = found["type"] == "file" and found.get("links", 1) > 1 and found.get("inode")
            inode = (found.get("device_id", 0), found["inode"]) if is_linked else None
            nodes[found["path"]].append(Node(found["type"], found["mtime"], inode))

    restic.json("find", "--json", "--snapshot", snapshot["id"], "*", object_hook=take)
    return dict(nodes)


def in_json(path: Path) -> str:
    """Spell a path as restic does in JSON, where each byte that is not UTF-8 is replaced."""
    return re.sub("[\udc80-\udcff]", "\ufffd", str(path))


def take_node(nodes: dict[str, list[Node]], place: Path) -> Node | None:
    """Remove and return the next file, folder or symlink at `place`, if there is one."""
    if (found := nodes.get(in_json(place))) is None:
        raise CannotMove(f"restic dumps {in_json(place)}, but does not list it")
    for index, node in enumerate(found):
        if node.type in DUMPED_TYPES:
            return found.pop(index)
    return None


def find_places(paths: list[Path], nodes: dict[str, list[Node]]) -> dict[Path, Path]:
    """Map the place that each of a snapshot's paths has in restic's tree to that path.

    restic lays a path out as it was typed. So /home/ann/work may be at /home/ann/work, at /work or,
    if it was typed as a dot, at the root. This finds the layout that accounts for every node.
    """
    if any(not path.is_absolute() or "\ufffd" in str(path) for path in paths):
        raise CannotMove("its paths are of Windows, or are not UTF-8. Move it with backup --tar")

    def endings(path: Path) -> list[Path]:
        places = (ROOT.joinpath(*path.parts[start:]) for start in range(1, len(path.parts)))
        return [place for place in places if str(place) in nodes]

    def explains_all(places: dict[Path, Path]) -> bool:
        ways = {str(folder) for place in places for folder in (place, *place.parents)}
        insides = tuple(os.path.join(place, "") for place in places)
        return all(node in ways or node.startswith(insides) for node in nodes)

    found = {path: places for path in paths if (places := endings(path))}
    layouts = [
        dict(zip(choice, found, strict=True))
        for choice in itertools.islice(itertools.product(*found.values()), 100)
        if len(set(choice)) == len(choice)
    ]
    if layout := next(filter(explains_all, layouts), None):
        return layout
    # What is left over is the content of the path that was typed as a dot.
    if len(paths) == 1:
        return {ROOT: paths[0]}
    if len(dots := [path for path in paths if path not in found]) == 1 and layouts:
        return {**layouts[0], ROOT: dots[0]}
    raise CannotMove("its tree does not match its paths. Restore it, and back up the result")


def original_path(place: Path, places: dict[Path, Path]) -> Path:
    """Return the path that the node at `place` had. It is in one of `places`, or leads to one."""
    for folder in (place, *place.parents):
        if folder in places and folder != ROOT:
            return places[folder] / place.relative_to(folder)
    for inner, path in places.items():
        if place in inner.parents:
            return path.parents[inner.parents.index(place)]
    return places[ROOT] / place.relative_to(ROOT)


def unquote(name: str) -> str:
    """Decode a name in one of restic's trees, which is quoted as a string of Go is."""

    def unescape(match: re.Match[str]) -> str:
        character = match[0].encode().decode("unicode_escape")
        is_raw_byte = match[0][1] == "x" and character >= "\x80"
        return chr(0xDC00 + ord(character)) if is_raw_byte else character

    return re.sub(r"\\(x..|u....|U........|.)", unescape, name)


def escaped(name: str) -> str:
    """Spell the name of an attribute as GNU tar does. restic escapes nothing."""
    return name.replace("%", "%25").replace("=", "%3D")


def special_member(node: Json, path: Path) -> tarfile.TarInfo:
    """Describe a named pipe or a device, given its node in one of restic's trees."""
    member = tarfile.TarInfo(str(path))
    member.type = SPECIAL_TYPES[node["type"]]
    mode, device = node.get("mode", 0), node.get("device", 0)
    member.mode = mode & 0o777 | sum(bit for go, bit in GO_MODE_BITS.items() if mode & go)
    member.uid, member.gid = node["uid"], node["gid"]
    member.devmajor, member.devminor = os.major(device), os.minor(device)
    attributes = {
        f"SCHILY.xattr.{escaped(it['name'])}": base64.b64decode(it["value"] or "").decode(
            errors="surrogateescape"
        )
        for it in node.get("extended_attributes", [])
    }
    member.pax_headers = {"mtime": pax_time(node["mtime"]), **attributes}
    return member


def header(member: tarfile.TarInfo) -> bytes:
    return member.tobuf(tarfile.PAX_FORMAT, "utf-8")


def full_dump(restic: Restic, snapshot: Json) -> Generator[bytes, None, None]:
    """Yield a snapshot as a tar stream whose names are the absolute paths that the files had.

    This is the output of `restic dump`, with what that leaves out: hard links, fractions of a
    second, named pipes and devices.
    """
    nodes = list_nodes(restic, snapshot)
    places = find_places([Path(path) for path in snapshot["paths"]], nodes)
    with_specials = {
        os.path.dirname(path)
        for path, found in nodes.items()
        if any(node.type in SPECIAL_TYPES for node in found)
    }
    folders = [ROOT] if "/" in with_specials else []
    first_names: dict[tuple[int, int], str] = {}

    with restic.output("dump", snapshot["id"], "/") as output:
        for member, content in members(output):
            place = ROOT / member.name
            node = take_node(nodes, place)
            if node is None:
                continue  # restic dumps a special file at the root as an empty one.
            if member.isdir() and in_json(place) in with_specials:
                folders.append(place)
            member.name = str(original_path(place, places))
            kept = {escaped(k): v for k, v in member.pax_headers.items() if k.startswith("SCHILY.")}
            member.pax_headers = {**kept, "mtime": pax_time(node.mtime)}
            if node.inode and first_names.setdefault(node.inode, member.name) != member.name:
                member.type, member.linkname = tarfile.LNKTYPE, first_names[node.inode]
                member.size = 0
            yield header(member)
            if member.size:
                yield from content
                yield bytes(-member.size % tarfile.BLOCKSIZE)

    for path, left in nodes.items():
        if any(node.type in DUMPED_TYPES for node in left):
            raise CannotMove(f"restic lists {path}, but does not dump it")
    for folder in folders:
        tree = os.fsdecode(f"{snapshot['id']}:{folder}".encode(errors="surrogateescape"))
        for found in restic.json("cat", "tree", tree)["nodes"]:
            if found["type"] in SPECIAL_TYPES:
                place = folder / unquote(found["name"])
                yield header(special_member(found, original_path(place, places)))
    yield bytes(2 * tarfile.BLOCKSIZE)


def members(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Yield each member of a tar stream, with the pieces of its content."""

    def pieces(member: tarfile.TarInfo) -> Iterator[bytes]:
        content = archive.extractfile(member)
        while content and (piece := content.read(1 << 16)):
            yield piece

    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16, encoding="utf-8") as archive:
        while member := archive.next():
            yield member, pieces(member)
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
    stream.read()


class JoinedPieces:
    """A binary file whose content comes from an iterator."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if data := self._piece.read(size):
            return data
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.read(size)


def tags_of(snapshot: Json) -> dict[str, str]:
    """A tag KEY=VALUE is split, as `backup --tag` does it, unless another has the same key."""
    texts = snapshot.get("tags") or []
    counts = collections.Counter(text.partition("=")[0] for text in texts)
    tags = {}
    for text in filter(None, texts):
        key, _, value = text.partition("=")
        tags.update({key: value} if key and key != ID_TAG and counts[key] == 1 else {text: ""})
    return {**tags, ID_TAG: snapshot["id"]}


def move(restic: Restic, snapshot: Json, store: sw.Store) -> sw.BackupReport:
    second, nanoseconds = parse_time(snapshot["time"])
    stream = full_dump(restic, snapshot)
    with closing(stream):
        return store.backup_tar(
            JoinedPieces(stream),
            paths=[path.encode() for path in snapshot["paths"]],
            relative_to="/",
            time=second.replace(microsecond=nanoseconds // 1000),
            host=snapshot.get("hostname") or "unknown",
            tags=tags_of(snapshot),
        )


def move_all(restic: Restic, store: sw.Store) -> int:
    """Move the snapshots that the store lacks, and return the exit status."""
    snapshots = sorted(restic.json("snapshots", "--json"), key=lambda it: parse_time(it["time"]))
    present = {snapshot.tags.get(ID_TAG) for snapshot in store.snapshots()}
    wanted = [snapshot for snapshot in snapshots if snapshot["id"] not in present]
    failed, warned = [], False
    for snapshot in wanted:
        label = f"{snapshot['id'][:8]} ({snapshot.get('hostname')}, {snapshot['time'][:19]})"
        try:
            report = move(restic, snapshot, store)
        except (CannotMove, sw.Error) as error:
            print(f"error: {label} was not moved: {error}", file=sys.stderr)
            failed.append(snapshot["id"][:8])
            continue
        print(f"{label} is now {report.id[:8]}, with {report.new_bytes:,} new bytes", flush=True)
        for problem in report.problems:
            print(f"warning: {problem.message}", file=sys.stderr)
            warned = True
    print(f"{len(wanted) - len(failed)} moved, {len(snapshots) - len(wanted)} already there.")
    if failed:
        print(f"error: not moved: {' '.join(failed)}. Run this again to retry", file=sys.stderr)
    for warning in store.warnings():
        print(f"warning: {warning}", file=sys.stderr)
        warned = True
    return 1 if failed else 3 if warned else 0


def main(path: str, *restic_options: str) -> int:
    try:
        with sw.Store.open(path) as store:
            return move_all(Restic(list(restic_options)), store)
    except (CannotMove, sw.Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Run this again to move the rest.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(__doc__)
    elif sys.argv[1].startswith("-"):
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    else:
        sys.exit(main(*sys.argv[1:]))
