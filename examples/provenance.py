"""Record which inputs produced which results, and ask what must be redone when an input changes."""

import graphlib
import hashlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import shardwell as sw

TOOLS: dict[str, Callable[[list[int]], list[int]]] = {
    "drop-negatives": lambda numbers: [number for number in numbers if number >= 0],
    "sum": lambda numbers: [sum(numbers)],
}
INPUT = {"role": "input"}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def produce(volume: sw.Volume, result: str, tool: str, inputs: list[str]) -> None:
    """Run a tool, and link its result to each input with the digest of what was read."""
    contents = {path: volume.read(path) for path in inputs}
    numbers = TOOLS[tool]([int(word) for content in contents.values() for word in content.split()])
    volume.replace(result, " ".join(map(str, numbers)).encode())
    volume.tag(result, {"tool": tool})
    known = {link.target for link in volume.links(result, where=INPUT)}
    for path, content in contents.items():
        record = volume.tag_links if path in known else volume.add_link
        record(result, path, INPUT | {"sha256": digest(content)})


def to_redo(volume: sw.Volume) -> list[str]:
    """The results that rest on an input that has changed, each after those that it needs."""
    stale = {
        link.source
        for link in volume.query_links(INPUT)
        if link.attributes["sha256"] != digest(volume.read(link.target))
    }
    order = graphlib.TopologicalSorter[str]({path: [] for path in sorted(stale)})
    for path in stale:
        for link in volume.links(path, backwards=True, recursive=True, where=INPUT):
            order.add(link.source, link.target)
    return list(order.static_order())


def main(scratch: Path) -> None:
    volume = sw.Store.create(scratch / "store").volume("survey")
    for site, readings in {"north": b"3 -1 4", "south": b"10 20"}.items():
        volume.write(f"raw/{site}", readings)
        produce(volume, f"clean/{site}", "drop-negatives", [f"raw/{site}"])
    produce(volume, "total", "sum", ["clean/north", "clean/south"])
    published = volume.version()

    print("The total was made from:")
    for link in volume.links("total", recursive=True, where=INPUT):
        print(f"  {link.source} from {link.target}")
    print("Cleaned:", *(entry.path for entry in volume.query({"tool": "drop-negatives"})))

    # The links outlast a rename, and an editor that saves by replacing the file.
    volume.rename("raw", "readings")
    volume.write("readings/north.tmp", b"3 -1 4 100")
    volume.rename("readings/north.tmp", "readings/north")

    redo = to_redo(volume)
    print("After the correction, redo:", *redo)
    for result in redo:
        tool = volume.entry(result).attributes["user.tool"].decode()
        produce(volume, result, tool, [link.target for link in volume.links(result, where=INPUT)])
    totals = int(volume.read("total", published)), int(volume.read("total"))
    print("The total was {}, and is now {}".format(*totals))
    if redo != ["clean/north", "total"] or totals != (37, 137) or to_redo(volume):
        sys.exit("The wrong results were redone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
