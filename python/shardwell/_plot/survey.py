"""Plots the saving at each chunk size and how often chunks recur, for `survey`."""

from shardwell._plot.figure import COLOURS, Axes, new_figure, save, style_axes
from shardwell._plot.inputs import SurveyReport
from shardwell._units import copies_label, size_label

_BAR_WIDTH = 0.4


def _draw_savings(axes: Axes, report: SurveyReport) -> None:
    sizes = [size.chunk_bytes for size in report.sizes]
    for compressed, colour in ((True, COLOURS[1]), (False, COLOURS[2])):
        saved = [100 * report.saving(s.needed_bytes(compressed=compressed)) for s in report.sizes]
        label = "deduplicated and compressed" if compressed else "deduplicated"
        axes.plot(sizes, saved, "o-", color=colour, label=label)
    alone = 100 * report.saving(report.compressed_bytes)
    axes.axhline(alone, color=COLOURS[-1], linestyle="--", label="compressed")
    best = 100 * report.saving(report.best.needed_bytes())
    axes.plot(report.best.chunk_bytes, best, "o", color=COLOURS[0], markersize=9, label="best")
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, [f"{size / 1024:g}" for size in sizes])
    axes.minorticks_off()
    axes.set_ylim(min(0, axes.get_ylim()[0]), 100)
    axes.set(title="Space saved, after metadata", xlabel="chunk size, KiB", ylabel="% of the data")


def _draw_sharing(axes: Axes, report: SurveyReport) -> None:
    bands = report.best.sharing
    for shift, label, colour, amounts in (
        (-0.5, "of the data", COLOURS[4], [band.data_bytes for band in bands]),
        (0.5, "of what is stored", COLOURS[5], [band.unique_bytes for band in bands]),
    ):
        places = [place + shift * _BAR_WIDTH for place in range(len(bands))]
        shares = [100 * amount / sum(amounts) for amount in amounts]
        axes.bar(places, shares, _BAR_WIDTH, color=colour, label=label)
    labels = [copies_label(band.most) for band in bands]
    axes.set_xticks(range(len(bands)), labels, rotation=45 if len(bands) > 7 else 0)
    title = f"Sharing of {size_label(report.best.chunk_bytes)} chunks"
    axes.set(title=title, xlabel="times that a chunk occurs", ylabel="%")


def draw(report: SurveyReport, path: str) -> None:
    figure = new_figure(11, 4.4)
    for place, draw_part in enumerate((_draw_savings, _draw_sharing), 1):
        axes = figure.add_subplot(1, 2, place)
        draw_part(axes, report)
        axes.legend(frameon=False)
        style_axes(axes)
    save(figure, path)
