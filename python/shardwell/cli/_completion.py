"""Shell completion of file names, which a shell stops doing for a command with its own
completion."""

import click
from click.shell_completion import CompletionItem


class _TextOrPath(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type="file")]


def offer_files(command: click.Command) -> None:
    """Complete file names for every free-text parameter, since most of those are paths."""
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _TextOrPath()
    if isinstance(command, click.Group):
        for child in command.commands.values():
            offer_files(child)
