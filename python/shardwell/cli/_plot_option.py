"""`--plot FILE`, which is refused before the work if the picture could not be written after it."""

import functools

import click


def _check(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    if path is not None:
        from shardwell._plot.figure import check_path

        check_path(path)
    return path


plot_option = functools.partial(
    click.option, "--plot", type=click.Path(dir_okay=False), metavar="FILE", callback=_check
)
