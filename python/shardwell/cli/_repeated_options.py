"""Refuses an option that is given twice, of which click would keep only the last."""

import click


def _can_repeat(option: click.Option) -> bool:
    """Whether a repeat is harmless. It is not for `--x/--no-x`, whose two uses may disagree."""
    return option.multiple or option.count or (option.is_flag and not option.secondary_opts)


def refuse_repeats(command: click.Command, parent: click.Context, words: list[str]) -> None:
    """Raise UsageError for a repeat in `words`: the name of `command` and all that follows it."""
    context = command.context_class(command, parent, words[0], **command.context_settings)
    try:
        _, rest, given = command.make_parser(context).parse_args(words[1:])
    except click.UsageError:
        return  # click reports it when it parses the line itself.
    for option in given:
        if isinstance(option, click.Option) and not _can_repeat(option) and given.count(option) > 1:
            name = " or ".join([max(option.opts, key=len), *option.secondary_opts])
            context.fail(f"{name} is given more than once, and only one can count. Keep that one")
    if isinstance(command, click.Group) and rest:
        child = command.get_command(context, rest[0])
        if child is not None:
            refuse_repeats(child, context, rest)
