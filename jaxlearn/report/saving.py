"""The style, size and frame of a figure, and its file."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from jaxlearn.core.output import replacing
from jaxlearn.report.axes import relabel, require_scale, rescale
from jaxlearn.report.figures import wrapped
from jaxlearn.report.labels import percent, title
from jaxlearn.report.legends import move_above, rename_entries
from jaxlearn.report.names import ChosenNames, Legend, chosen_names
from jaxlearn.report.panels import draw_metrics
from jaxlearn.report.scales import Scale
from jaxlearn.report.summary import Summary, require_summary
from jaxlearn.report.ticks import separate_ticks

# With no date inside, a figure that is drawn again changes only if its data do.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
_PANEL_INCHES = 5.5, 2.2
_PAGE_INCHES = 2.0, 20.0
# Okabe and Ito's colours, which colour-blind readers can tell apart, less the faint yellow.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))])
    * cycler(color=_COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "jaxlearn",
}
_PAGE_STYLE: dict[Any, Any] = {"font.size": 8, "legend.fontsize": 7, "lines.linewidth": 1.2}


def save_figure(
    summary: Summary,
    path: str | os.PathLike[str],
    *,
    x: str | None = None,
    width: float | None = None,
    draw: Callable[[Figure, Summary], None] | None = None,
    xscale: Scale | None = None,
    yscale: Scale | None = None,
    xlabel: str | Sequence[str] | None = None,
    ylabel: str | Sequence[str] | None = None,
    legend: Legend | None = None,
) -> None:
    """Draw a panel for each reported metric, and save the figure.

    A metric `NAME_bound` is drawn beside `NAME`, and `bound` beside the first metric with as many
    axes. A bound is dotted, in its line's colour with a hollow marker. Equal bounds are drawn once,
    and more than four share one legend entry.

    Lines have Okabe and Ito's colour-blind safe colours and distinct markers. Colliding tick labels
    are thinned if they are numbers, and rotated if they are names. Labels are plain text, and a PDF
    embeds TrueType fonts.

    Args:
        summary: From `summarize`.
        path: A file name that ends in .png, .pdf or .svg.
        x: A parameter for the scalars' horizontal axis, or a curve for the other curves'. By
            default curves are drawn against an increasing curve of their length called `rounds` or
            `checkpoints`, or else against their index.
        width: Inches, for a paper: that exact width, 8-point text, and no title or caption.
        draw: A function ``draw(figure, summary)`` that fills the matplotlib figure instead. The
            other arguments, except `x`, then apply to what it drew.
        xscale: "linear", "log" or "symlog", for every numeric axis. If a mean or bound is not
            positive, "log" warns and uses "symlog". An interval that reaches 0 runs off a log axis.
        yscale: The same for the vertical axes.
        xlabel: The horizontal axes' label, or if their labels differ, a list from the top.
        ylabel: The same for the vertical axes.
        legend: Names in the order wanted, such as {"green": "GREEN", "exp3": "Exp3"}; other lines
            come last. A key is a value, as "eta=0.1" or "exp3"; a parameter, as "eta"; or the text
            of an entry, as "bound for Exp3", and such entries change places only with each other.
            Values and parameters are renamed on axes too. A name of None, or a list of keys, sets
            only the order. A key that matches nothing is an error.
    """
    require_summary(summary)
    require_scale("x", xscale)
    require_scale("y", yscale)
    names = ChosenNames(legend)
    format_of(path)
    if width is not None and not _PAGE_INCHES[0] <= width <= _PAGE_INCHES[1]:
        raise ValueError("width must be from {:g} to {:g} inches".format(*_PAGE_INCHES))
    if draw and x is not None:
        raise ValueError("x has no effect beside draw")
    if not any(cell.n for cell in summary.cells):
        raise ValueError("there is nothing to draw: no seed has finished without failing")
    with figure_file(path, for_page=bool(width)) as figure:
        with chosen_names(names):
            (draw or functools.partial(draw_metrics, x=x))(figure, summary)
        rename_entries(figure, names)
        names.require_all_used()
        rescale(figure, "x", xscale)
        rescale(figure, "y", yscale)
        relabel(figure, "x", xlabel)
        relabel(figure, "y", ylabel)
        if width:
            _fit_to_page(figure, width)
        else:
            _make_room_for_legends(figure)
            figure.suptitle(wrapped(title(summary), 70), fontsize="medium")
            figure.supxlabel(_caption(summary), fontsize="small", color="dimgray")
        separate_ticks(figure)


@contextlib.contextmanager
def figure_file(path: str | os.PathLike[str], for_page: bool = False) -> Iterator[Figure]:
    """An empty figure in the house style, which is saved once it is drawn."""
    ending, dpi = format_of(path), 300 if for_page else 160
    with matplotlib.style.context(["default", _STYLE, _PAGE_STYLE if for_page else {}]):
        figure = Figure(layout="constrained", dpi=dpi)
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=ending, dpi=dpi, metadata=_METADATA[ending])


def format_of(path: str | os.PathLike[str]) -> str:
    """The format that a file's ending names."""
    if (ending := Path(path).suffix.lower()[1:]) not in _METADATA:
        raise ValueError(f"the figure's name must end in .png, .pdf or .svg; got {path}")
    return ending


def _fit_to_page(figure: Figure, width: float) -> None:
    """Give the figure its exact width, and the height that its panels and legends need."""
    legends = sum(move_above(axes, width) for axes in figure.axes if axes.get_legend())
    figure.set_size_inches(width, legends + len(figure.axes) * min(0.62 * width, 2.6))


def _make_room_for_legends(figure: Figure) -> None:
    """Grow the figure around its legends and labels, so that the panels keep their size."""
    widths, heights = [0.0], []
    for axes in figure.axes:
        legend = axes.get_legend()
        width, height = np.divide(legend.get_window_extent().size if legend else (0, 0), figure.dpi)
        labels = max((t.get_window_extent().height for t in axes.get_xticklabels()), default=0)
        widths.append(width)
        heights.append(max(_PANEL_INCHES[1], height) + labels / figure.dpi + 0.5)
    figure.set_size_inches(_PANEL_INCHES[0] + 0.7 + max(widths), max(4.5, 1 + sum(heights)))


def _caption(summary: Summary) -> str:
    least, most = (pick(cell.n for cell in summary.cells if cell.n) for pick in (min, max))
    seeds = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    seeds += " held-out seeds" if summary.tuning else " seeds"
    parts = [f"Means of {seeds}, with {percent(summary.confidence)} intervals"]
    if summary.quantiles:
        parts.append("pale: the {} to {} quantiles".format(*map(percent, summary.quantiles)))
    failed = sum(sum(cell.failed.values()) for cell in summary.cells)
    missing = sum(cell.missing for cell in summary.cells)
    not_finite = sum(
        max((cell.n - cell.metrics[name].n for name in summary.reported), default=0)
        for cell in summary.cells
    )
    losses = {"failed": failed, "not finite": not_finite, "not computed": missing}
    parts += [f"{count:,} {reason}" for reason, count in losses.items() if count]
    return wrapped("; ".join(parts), 90)
