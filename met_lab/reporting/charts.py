"""The charts of a section."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from statistics import fmean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from data_prep.augmenters.base import RECOMBINING
from met_lab.reporting.formats import printable
from met_lab.reporting.published import published_figure
from met_lab.reporting.rows import Row, Section

_MOST_GROUPS = 40


def _axes(width: float, height: float, x_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    axes.set_xlabel(printable(x_label), parse_math=False)
    return figure, axes


def _colour(row: Row) -> str:
    return f"C{(row.number - 1) % 10}"


def _turn(row: Row, styles: Sequence[str]) -> str:
    """Tells rows apart once the ten colours are used up."""
    return styles[(row.number - 1) // 10 % len(styles)]


def _label(row: Row, width: int = 48) -> str:
    # The end is kept, since the last options are what tells rows apart.
    name = row.name if len(row.name) <= width else f"{row.name[:20]}…{row.name[21 - width :]}"
    return printable(f"#{row.number} {name}")


def _legend(figure: Figure) -> None:
    """Below the figure, which grows to hold it when it is saved."""
    legend = figure.legend(loc="upper left", bbox_to_anchor=(0, 0), frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)


def learning_curves(section: Section) -> Figure:
    figure, axes = _axes(6, 3.6, "updates")
    for row in section.rows:
        for at, result in enumerate(row.runs.values()):
            points = sorted(result.curves.get("dev_exact_match", {}).items())
            x, y = [n for n, _ in points], [value for _, value in points]
            label = None if at or not points else _label(row)
            axes.plot(
                x,
                y,
                _turn(row, [".-", "x--", "+:"]),
                color=_colour(row),
                alpha=0.7,
                linewidth=1,
                label=label,
            )
    axes.set(ylabel="exact match in validation", ylim=(-2, 102))
    _legend(figure)
    return figure


def seed_spread(sections: Sequence[Section], metric: str) -> Figure:
    """Each seed as a dot, the mean as a bar, and the published mean as a cross."""
    sections = sorted(sections, key=lambda section: section.track == RECOMBINING)
    rows = [row for section in sections for row in section.rows]
    several = len(sections) > 1
    labels = [
        "recombining: " * (s.track == RECOMBINING)
        + f"{printable(s.data)} " * several
        + _label(row, 48 + 32 * several)
        for s in sections
        for row in s.rows
    ]
    figure, axes = _axes(6 + 4 * several, 1.2 + 0.35 * len(rows), metric.replace("_", " "))
    for at, row in enumerate(rows):
        values = list(row.values.values())
        axes.scatter(values, [at] * len(values), color=_colour(row), alpha=0.6)
        axes.scatter(row.mean, at, color="black", marker="|", s=250)
        if published := published_figure(row, metric):
            axes.scatter(published.mean, at, color="grey", marker="x")
    # On one line, long names would leave the scores a third of the width.
    wrapped = [textwrap.fill(label, 60, break_on_hyphens=False) for label in labels]
    axes.set_yticks(range(len(rows)), wrapped, parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    if not several:
        axes.set_title(printable(sections[0].data), fontsize="medium", parse_math=False)
    return figure


def group_scores(section: Section, grouping: str) -> Figure:
    """Mean exact match in each case, or each range of lengths; the largest, if there are many."""
    tallies = section.rows[0].first.by[grouping]
    largest = sorted(tallies, key=lambda name: -tallies[name].total)[:_MOST_GROUPS]
    groups = [name for name in tallies if name in largest]
    thickness = 0.8 / len(section.rows)
    height = 1.5 + len(groups) * (0.15 + 0.08 * len(section.rows))
    figure, axes = _axes(8 if grouping == "case" else 6, height, "exact match")
    for at, row in enumerate(section.rows):
        by_seed = [result.by.get(grouping, {}) for result in row.runs.values()]
        means = [
            fmean(seed[name].exact_match if name in seed else math.nan for seed in by_seed)
            for name in groups
        ]
        places = [number - 0.4 + (at + 0.5) * thickness for number in range(len(groups))]
        axes.barh(
            places,
            means,
            thickness,
            color=_colour(row),
            label=_label(row),
            hatch=_turn(row, ["", "///", "..."]),
        )
    axes.set_yticks(range(len(groups)), [printable(name[:60]) for name in groups], parse_math=False)
    axes.set(xlim=(0, 100), ylim=(len(groups) - 0.5, -0.5))
    _legend(figure)
    return figure


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    # The viewer draws the text, with fonts for scripts that matplotlib's lacks.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "met"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(text, format="svg", metadata={"Date": None}, bbox_inches="tight")
    return text.getvalue()
