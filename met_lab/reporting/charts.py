"""Figures at the width of a paper's column. Each test set has its own axes."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from data_prep.base.errors import InputError
from met_lab.reporting.findings import Findings
from met_lab.reporting.formats import printable
from met_lab.reporting.images import as_bytes, styled
from met_lab.reporting.paper import scores_title
from met_lab.reporting.rows import Row, Section
from met_lab.reporting.wording import capitalized, listed, metric_name, seed_count

# In inches. The tallest axes leave room on a page for a legend and a caption.
_WIDTH, _TALLEST = 3.3, 7.0
_MOST_GROUPS = 40
# Okabe and Ito's colours, dark and light in turn. Each row has a pattern too, for greyscale.
_COLOURS = "#000000", "#E69F00", "#0072B2", "#CC79A7", "#009E73", "#56B4E9", "#D55E00"
_MARKERS, _LINES = "os^Dv<>PX", ("-", "--", "-.", ":")
_HATCHES = "", "////", "....", "xxxx", "\\\\\\\\"
_CURVES = {"dev_exact_match": "Dev exact match", "loss": "Training loss", "dev_loss": "Dev loss"}
# Our criterions log these. They are drawn only when they are asked for.
_DETAILS = ("nll", "ul", "p_negative", "has_negative", "neighbour_nll", "divergence", "contrast")
_GROUPINGS = {"case": "case", "new": "what training lacks", "length": "output length"}


class _Canvas:
    """Axes from top to bottom, in which each name keeps one colour and pattern."""

    def __init__(self, findings: Findings, heights: Sequence[float], names: Sequence[str]) -> None:
        self._findings = findings
        # Not in the labels' order, so that a system looks the same in every figure of a paper.
        self._names = list(dict.fromkeys(names))
        self.legend: dict[str, Artist] = {}
        self.figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
        grid = self.figure.subplots(len(heights), squeeze=False, height_ratios=heights)
        self.axes = list(grid.flat)

    def look(self, name: str, among: Sequence[str]) -> str:
        return among[self._names.index(name) % len(among)]

    def name_data(self, axes: Axes, section: Section) -> None:
        """Title the axes, unless the figure has only one test set, which its caption names."""
        if len(self._findings.sections) > 1:
            axes.set_title(_wrapped(self._findings.title(section), 30))

    def add_legend(self) -> None:
        names = self._findings.in_order(self.legend)
        labels = [_wrapped(name, 44) for name in names]
        columns = 2 if max(map(len, labels)) <= 20 else 1
        lines = sum(1 + label.count("\n") for label in labels)
        self.figure.set_figheight(self.figure.get_figheight() + 0.17 * math.ceil(lines / columns))
        handles = [self.legend[name] for name in names]
        legend = self.figure.legend(
            handles, ["name"] * len(names), loc="outside upper center", ncols=columns, frameon=False
        )
        # Given at once, a label that begins with an underscore would be hidden.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, break_on_hyphens=False)


def _sections(findings: Findings) -> list[Section]:
    order = findings.in_order(map(findings.title, findings.sections))
    return sorted(findings.sections, key=lambda section: order.index(findings.title(section)))


def _named_rows(section: Section, findings: Findings) -> list[tuple[Row, str]]:
    order = findings.in_order(map(findings.name, section.rows))
    named = [(row, findings.name(row)) for row in section.rows]
    return sorted(named, key=lambda each: order.index(each[1]))


def _all_names(findings: Findings) -> list[str]:
    return [findings.name(row) for row in findings.rows]


def _score_label(metric: str) -> str:
    return _wrapped(capitalized(metric_name(metric)), 28)


def _row_labels(section: Section, findings: Findings) -> list[str]:
    return [_wrapped(name, 22) for _, name in _named_rows(section, findings)]


def _row_heights(labels: Sequence[str]) -> np.ndarray:
    """Return the inches that each row needs for its label."""
    return np.array([0.24 + 0.14 * label.count("\n") for label in labels])


def _scores(findings: Findings, _: str | None) -> _Canvas:
    """Draw each seed as a small dot, and the mean with one standard deviation to each side."""
    sections = _sections(findings)
    heights = [0.6 + _row_heights(_row_labels(section, findings)).sum() for section in sections]
    canvas = _Canvas(findings, heights, _all_names(findings))
    for axes, section in zip(canvas.axes, sections, strict=True):
        rows = _named_rows(section, findings)
        labels = _row_labels(section, findings)
        room = _row_heights(labels)
        middles = room.cumsum() - room / 2
        for at, (row, name) in zip(middles, rows, strict=True):
            colour, marker = canvas.look(name, _COLOURS), canvas.look(name, _MARKERS)
            axes.errorbar(row.mean, at, xerr=row.std, fmt=marker, color=colour, ms=5, capsize=2)
            axes.scatter(list(row.values.values()), [at + 0.07] * len(row.values), 5, "grey")
        axes.set_yticks(middles, labels)
        axes.set(ylim=(room.sum() + 0.03, 0), xlabel=_score_label(section.rows[0].metric))
        axes.grid(axis="x")
        canvas.name_data(axes, section)
    return canvas


def _curve_label(section: Section, curve: str) -> str:
    """Name a curve. Without a dev set, fairseq validates on some of the training pairs."""
    if curve.startswith("dev_") and not all(row.first.has_dev_set for row in section.rows):
        return f"{capitalized(metric_name(curve.removeprefix('dev_')))} on training pairs"
    return _CURVES.get(curve, curve)


def _drawn_curves(findings: Findings, shown: str | None) -> list[tuple[Section, str]]:
    """Return the curve that `shown` names, or else the dev score, the losses and a user's own."""
    known = []
    for section in _sections(findings):
        names = dict.fromkeys(name for row in section.rows for name in row.first.curves)
        known += [(section, name) for name in names]
    if shown:
        drawn = [(section, curve) for section, curve in known if curve == shown]
    else:
        drawn = [(section, curve) for section, curve in known if curve not in _DETAILS]
    if not drawn:
        logged = ", ".join(dict.fromkeys(curve for _, curve in known)) or "none"
        raise InputError(f"these runs have no curve of {shown or 'training'}; they have {logged}")
    return drawn


def _draw_curve(canvas: _Canvas, axes: Axes, row: Row, name: str, curve: str) -> None:
    """Draw the mean, in a band from the lowest seed to the highest, as far as all seeds trained."""
    seeds = [run.curves.get(curve, {}) for run in row.runs.values()]
    updates = sorted(set(seeds[0]).intersection(*seeds))
    if not updates:
        return
    values = np.array([[seed[update] for update in updates] for seed in seeds])
    colour = canvas.look(name, _COLOURS)
    axes.fill_between(updates, values.min(0), values.max(0), color=colour, alpha=0.15, lw=0)
    (canvas.legend[name],) = axes.plot(
        updates,
        values.mean(0),
        color=colour,
        linestyle=canvas.look(name, _LINES),
        marker=canvas.look(name, _MARKERS),
        markersize=3,
        markevery=math.ceil(len(updates) / 10),
        linewidth=1,
    )


def _shares_its_training(row: Row, section: Section) -> bool:
    """Return whether an earlier row decodes the same weights, and so has the same curves."""
    earlier = section.rows[: section.rows.index(row)]
    return any(
        other.spec.training_key == row.spec.training_key
        and other.spec.decoding != row.spec.decoding
        for other in earlier
    )


def _curves(findings: Findings, shown: str | None) -> _Canvas:
    drawn = _drawn_curves(findings, shown)
    canvas = _Canvas(findings, [1.5] * len(drawn), _all_names(findings))
    for axes, (section, curve) in zip(canvas.axes, drawn, strict=True):
        for row, name in _named_rows(section, findings):
            if not _shares_its_training(row, section):
                _draw_curve(canvas, axes, row, name, curve)
        axes.set(xlabel="Updates", ylabel=_wrapped(_curve_label(section, curve), 20))
        if curve.endswith("loss") and 0 < 30 * axes.dataLim.y0 < axes.dataLim.y1:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.tick_params(which="minor", labelleft=False)
        elif curve == "dev_exact_match" and axes.dataLim.y1 == 0:
            axes.set_ylim(-2, 100)
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid()
        canvas.name_data(axes, section)
    canvas.figure.align_ylabels()
    return canvas


def groupings(section: Section) -> list[str]:
    """Return the ways in which the test examples fall into several groups."""
    scores = [row.first.by for row in section.rows]
    return [name for name in _GROUPINGS if any(len(by.get(name, ())) > 1 for by in scores)]


def _groups(section: Section, shown: str | None) -> tuple[str, dict[str, int]]:
    """Return the grouping that `shown` names or else the first, and its largest groups' sizes."""
    grouping = shown.removeprefix("by.") if shown else [*groupings(section), "length"][0]
    for row in section.rows:
        if tallies := row.first.by.get(grouping):
            largest = sorted(tallies, key=lambda name: -tallies[name].total)[:_MOST_GROUPS]
            return grouping, {name: tallies[name].total for name in tallies if name in largest}
    known = ", ".join(f"by.{name}" for name in section.rows[0].first.by)
    raise InputError(f"these runs have no scores {shown}; they have {known}")


def _cases(findings: Findings, shown: str | None) -> _Canvas:
    """Draw a bar for each row's mean score on each group of examples."""
    drawn = [(section, *_groups(section, shown)) for section in _sections(findings)]
    heights = [0.5 + len(groups) * max(0.27, 0.06 + 0.08 * len(s.rows)) for s, _, groups in drawn]
    heights = [min(height, _TALLEST) for height in heights]
    canvas = _Canvas(findings, heights, _all_names(findings))
    for axes, (section, grouping, groups) in zip(canvas.axes, drawn, strict=True):
        thickness = 0.8 / len(section.rows)
        for at, (row, name) in enumerate(_named_rows(section, findings)):
            seeds = [run.by.get(grouping, {}) for run in row.runs.values()]
            values = [[s[g].exact_match if g in s else math.nan for g in groups] for s in seeds]
            bars = axes.barh(
                np.arange(len(groups)) - 0.4 + (at + 0.5) * thickness,
                np.mean(values, 0),
                thickness,
                color=canvas.look(name, _COLOURS),
                hatch=canvas.look(name, _HATCHES),
                edgecolor="white",
                linewidth=0,
            )
            axes.bar_label(bars, fmt=lambda score: "0" if score < 0.5 else "", padding=2, size=5)
            canvas.legend[name] = bars[0]
        labels = [f"{name[:44].replace('_', ' ')} ({count:,})" for name, count in groups.items()]
        axes.set_yticks(range(len(groups)), [_wrapped(label, 26) for label in labels])
        axes.set(xlim=(0, 100), ylim=(len(groups) - 0.5, -0.5))
        axes.set_xlabel(_score_label(section.rows[0].metric))
        axes.grid(axis="x")
        canvas.name_data(axes, section)
    return canvas


def has_sizes(section: Section) -> bool:
    return len({row.train_size for row in section.rows}) > 1


def _lines_by_size(section: Section, findings: Findings) -> dict[str, dict[int, Row]]:
    """Return each system's rows by their number of training pairs, from the fewest."""
    systems: dict[str, dict[int, Row]] = defaultdict(dict)
    for row in section.rows:
        if pairs := row.train_size or row.first.training_pairs:
            systems[findings.system(row)][pairs] = row
    if not has_sizes(section):
        raise InputError(f"the runs on {section.data} have only one --train-size")
    return {name: dict(sorted(rows.items())) for name, rows in systems.items()}


def _sizes(findings: Findings, _: str | None) -> _Canvas:
    """Draw each system's mean and standard deviation against the number of training pairs."""
    sections = _sections(findings)
    canvas = _Canvas(findings, [1.9] * len(sections), list(map(findings.system, findings.rows)))
    for axes, section in zip(canvas.axes, sections, strict=True):
        systems = _lines_by_size(section, findings)
        for name, rows in systems.items():
            bars = axes.errorbar(
                list(rows),
                [row.mean for row in rows.values()],
                [row.std or 0 for row in rows.values()],
                color=canvas.look(name, _COLOURS),
                linestyle=canvas.look(name, _LINES),
                marker=canvas.look(name, _MARKERS),
                markersize=4,
                linewidth=1,
                capsize=2,
            )
            canvas.legend[name] = bars.lines[0]
        sizes = sorted({pairs for rows in systems.values() for pairs in rows})
        axes.set(xscale="log", xlabel="Training pairs", ylabel=_score_label(section.rows[0].metric))
        axes.set_xticks(sizes, [f"{pairs:,}" for pairs in sizes])
        axes.minorticks_off()
        axes.grid()
        canvas.name_data(axes, section)
    return canvas


_FIGURES = {"scores": _scores, "curves": _curves, "cases": _cases, "sizes": _sizes}


def described(kind: str, findings: Findings, shown: str | None) -> tuple[str, str]:
    """Return the title of a figure, and a sentence that says how to read it."""
    title, seeds = scores_title(findings), seed_count(findings.rows)
    has_spread = any(row.std is not None for row in findings.rows)
    if kind == "curves":
        curves = listed(_curve_label(*each).lower() for each in _drawn_curves(findings, shown))
        data = listed(map(findings.title, findings.sections))
        title = f"{capitalized(curves)} during training on {data}"
        legend = f"Lines are means over {seeds}, and bands run from the lowest seed to the highest."
    elif kind == "cases":
        names = (_groups(section, shown)[0] for section in findings.sections)
        title += f", by {listed(_GROUPINGS.get(name, name) for name in names)}"
        return title, f"Bars are means over {seeds}. In parentheses is the number of test examples."
    elif kind == "sizes":
        title += ", by the number of training pairs before any augmentation"
        legend = f"Marks are means over {seeds}, and bars are one standard deviation."
    else:
        legend = (
            f"Marks are means over {seeds}, bars are one standard deviation, and dots are seeds."
        )
    return title, legend if has_spread else f"Each system ran with {seeds}."


def draw(kind: str, findings: Findings, shown: str | None, format: str) -> bytes:
    """Return a figure as a file's contents. `shown` names a curve or a grouping."""
    texts = [*map(findings.title, findings.sections), *_all_names(findings)]
    texts += [name for row in findings.rows for groups in row.first.by.values() for name in groups]
    with styled(format, printable(" ".join(texts))):
        canvas = _FIGURES[kind](findings, shown)
        if canvas.legend:
            canvas.add_legend()
        return as_bytes(canvas.figure, format)
