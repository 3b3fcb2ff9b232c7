"""The options that `multicast` and `receive` share."""

import click

from shardwell import UserKey
from shardwell.cli._inputs import claim_input
from shardwell.cli._options import Command, option_with_default


def _load_key(context: click.Context, _option: click.Parameter, path: str | None) -> UserKey | None:
    if path is None or context.resilient_parsing:
        return None
    claim_input(path, "the key file")
    return UserKey.load(path)


def channel_options(command: Command) -> Command:
    """A decorator that adds the options on which a sender and its receivers must agree."""
    options = [
        click.option(
            "--interface",
            required=True,
            metavar="NAME",
            help="The only network interface to use, by its name or IPv4 address.",
        ),
        click.option(
            "--group", metavar="ADDRESS", help="The multicast group.  [default: 239.255.83.87]"
        ),
        click.option(
            "--port",
            type=click.IntRange(1, 65534),
            metavar="N",
            help="This UDP port and the next are used.  [default: 7387]",
        ),
        option_with_default(
            "--ttl",
            type=click.IntRange(1, 255),
            default=1,
            metavar="N",
            help="More than 1 lets packets cross routers.",
        ),
        click.option(
            "--key",
            metavar="FILE",
            callback=_load_key,
            help="The key that encrypts the image, from: private keygen FILE --kind map",
        ),
    ]
    for option in reversed(options):
        option(command)
    return command
