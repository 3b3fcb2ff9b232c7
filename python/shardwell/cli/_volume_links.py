"""The subcommands of `volume` for attributes, directed links and queries."""

import functools
import os
import shlex
from collections.abc import Mapping

import click

from shardwell import InvalidArgument, LinkChange, Store, VolumeLink
from shardwell.cli._entries import long_option, print_entries
from shardwell.cli._output import print_result, print_results, printable
from shardwell.cli._volume_command import (
    When,
    at_or_now,
    existing,
    volume_command,
    writing_volume_command,
)

_Pairs = dict[str, str]


def _parse_pairs(_context: click.Context, _param: click.Parameter, words: list[str]) -> _Pairs:
    pairs: _Pairs = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"{word!r} is not KEY=VALUE, such as stage=raw")
        if pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"{key!r} is given two values, but a key has only one")
    return pairs


_pairs_argument = functools.partial(
    click.argument, "pairs", metavar="[KEY=VALUE]...", nargs=-1, callback=_parse_pairs
)
_source_argument = click.argument("source", metavar="FROM")
_target_argument = click.argument("target", metavar="TO")
_exact_option = click.option("--exact", is_flag=True, help="Only a link with no other attributes.")


def _pair_texts(attributes: Mapping[str, str]) -> list[str]:
    return [printable(shlex.quote(f"{key}={value}")) for key, value in attributes.items()]


def _link_line(link: VolumeLink) -> str:
    ends = f"{printable(link.source or '/')} -> {printable(link.target or '/')}"
    return "  ".join([ends, *_pair_texts(link.attributes)])


def link_change_line(change: LinkChange) -> str:
    return f"{'+' if change.kind == 'linked' else '-'} {_link_line(change.link)}"


def _print_version(done: str, version: int) -> None:
    print_result({"version": version}, f"{done} The newest version is {version}.")


@click.command()
@writing_volume_command
@click.argument("path")
@_pairs_argument()
@click.option("--remove", metavar="KEY", multiple=True, help="Remove this attribute. Repeatable.")
@click.option("--link", "target", metavar="TO", help="Change the links from PATH to TO instead.")
@click.option(
    "--where",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_pairs,
    help="Only the links that have this attribute. Repeatable.",
)
@_exact_option
def tag(
    store: Store,
    name: str,
    path: str,
    pairs: _Pairs,
    remove: tuple[str, ...],
    target: str | None,
    where: _Pairs,
    exact: bool,
) -> None:
    """Set and remove attributes of a file or folder, or of its links.

    A file's KEY is its extended attribute user.KEY.

    \b
    Example:
      shardwell volume tag ~/store work data.csv stage=raw --remove draft
    """
    if not pairs and not remove:
        raise InvalidArgument("give KEY=VALUE or --remove KEY. To see attributes, run volume tags")
    for key in remove:
        if key in pairs or "=" in key:
            raise InvalidArgument(f"--remove takes a KEY that is not being set, not {key!r}")
    if target is None and (where or exact):
        raise InvalidArgument("--where and --exact choose among links, so they need --link TO")
    opened, updates = existing(store, name), {**dict.fromkeys(remove), **pairs}
    before = opened.version()
    if target is None:
        version = opened.tag(path, updates)
    else:
        version = opened.tag_links(path, target, updates, where, exact=exact)
    _print_version("Nothing changed." if version == before else "Tagged.", version)


@click.command()
@volume_command
@click.argument("path")
@at_or_now
def tags(store: Store, name: str, path: str, at: When | None) -> None:
    """Show the attributes of a file or folder.

    \b
    Example:
      shardwell volume tags ~/store work data.csv
    """
    stored = existing(store, name).entry(path, at).attributes
    attributes = {key: os.fsdecode(value) for key, value in stored.items()}
    print_result(attributes, "\n".join(_pair_texts(attributes)))


@click.command()
@writing_volume_command
@_source_argument
@_target_argument
@_pairs_argument()
def link(store: Store, name: str, source: str, target: str, pairs: _Pairs) -> None:
    """Add a directed link between two files or folders.

    It follows them through renames. A pair may have several links, with different attributes.
    Releases from before links cannot use the volume afterwards.

    \b
    Example:
      shardwell volume link ~/store work plot.png data.csv role=input
    """
    _print_version("Linked.", existing(store, name).add_link(source, target, pairs))


@click.command()
@volume_command
@_source_argument
@_target_argument
@_pairs_argument()
@_exact_option
def unlink(store: Store, name: str, source: str, target: str, pairs: _Pairs, exact: bool) -> None:
    """Remove the links from FROM to TO: all, or those with these attributes. The files stay.

    \b
    Example:
      shardwell volume unlink ~/store work plot.png data.csv role=input
    """
    version = existing(store, name).remove_links(source, target, pairs, exact=exact)
    _print_version("Unlinked.", version)


@click.command()
@volume_command
@click.argument("path")
@_pairs_argument()
@click.option("--to", "backwards", is_flag=True, help="List the links that lead to PATH instead.")
@click.option("--recursive", "-r", is_flag=True, help="Go on from each file that is reached.")
@_exact_option
@at_or_now
def links(
    store: Store,
    name: str,
    path: str,
    pairs: _Pairs,
    backwards: bool,
    recursive: bool,
    exact: bool,
    at: When | None,
) -> None:
    """List the links from PATH: all, or those with these attributes.

    \b
    Example:
      shardwell volume links ~/store work data.csv role=input --to --recursive
    """
    found = existing(store, name).links(
        path, at, backwards=backwards, recursive=recursive, where=pairs, exact=exact
    )
    print_results(found, _link_line)


@click.command()
@volume_command
@_pairs_argument(metavar="KEY=VALUE...")
@click.option("--links", "for_links", is_flag=True, help="Find links. With no KEY=VALUE, list all.")
@at_or_now
@long_option
def query(
    store: Store, name: str, pairs: _Pairs, for_links: bool, at: When | None, long: bool
) -> None:
    """List the files and folders that have all of these attributes.

    \b
    Example:
      shardwell volume query ~/store work stage=raw year=2026 --at '1 hour ago'
    """
    if for_links and long:
        raise InvalidArgument("--long is for files. Links are always listed with their attributes")
    if for_links:
        print_results(existing(store, name).query_links(pairs, at), _link_line)
    else:
        print_entries(existing(store, name).query(pairs, at), long)


LINK_COMMANDS = (tag, tags, link, unlink, links, query)
