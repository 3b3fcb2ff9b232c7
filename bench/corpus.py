"""The data that the store's benchmarks share. archive/make-corpus says what it holds."""

import argparse
from pathlib import Path

import commands

SETS = ("trees", "tars", "images", "random")


def add_options(parser: argparse.ArgumentParser, *, choice_of_sets: bool = True) -> None:
    """The parser must also have the argument `build`."""
    parser.add_argument("--corpus", type=Path, help="made if absent; by default BUILD/corpus")
    if choice_of_sets:
        parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)


def folder(arguments: argparse.Namespace) -> Path:
    """Makes whatever it lacks."""
    top = Path(arguments.corpus or arguments.build / "corpus").resolve()
    commands.run([Path(__file__).parent / "archive/make-corpus", top])
    return top


def versions(arguments: argparse.Namespace) -> dict[str, list[Path]]:
    """Those of each chosen set, oldest first."""
    top = folder(arguments)
    return {name: sorted((top / name).iterdir()) for name in arguments.sets}
