"""The report as one self-contained HTML page."""

import base64
import html
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import jinja2

from data_prep.benchmarks import BENCHMARKS
from met_lab.experiment.results import DEV_PREDICTIONS, PREDICTIONS
from met_lab.reporting import charts, tables
from met_lab.reporting.comparison import token_diff, units_of
from met_lab.reporting.findings import Findings
from met_lab.reporting.rows import Row, Section
from met_lab.reporting.tables import Table
from met_lab.scoring.predictions import Prediction, read_predictions

# For each row, and each of dev and test.
MOST_ERRORS = 1_000


def _figures(section: Section, findings: Findings) -> Iterator[tuple[str, str]]:
    """Yield the caption and the address of each figure that a test set's runs allow."""
    alone = replace(findings, sections=[section])
    wanted: list[tuple[str, str | None]] = [("scores", None)]
    if charts.has_sizes(section):
        wanted.append(("sizes", None))
    if any(row.first.curves for row in section.rows):
        wanted.append(("curves", None))
    wanted += [("cases", name) for name in charts.groupings(section)]
    for kind, shown in wanted:
        caption = ". ".join(charts.described(kind, alone, shown))
        # An image, not inline SVG, so that no label can become markup.
        image = base64.b64encode(charts.draw(kind, alone, shown, "svg")).decode()
        yield caption, f"data:image/svg+xml;base64,{image}"


class _Errors(NamedTuple):
    row: Row
    # How many are shown, or why none is.
    extent: str
    shown: Sequence[tuple[Prediction, Iterator[tuple[str, str]]]] = ()


def _errors(row: Row, file: str) -> _Errors:
    """Return the errors of the row's first seed, taken from each case in turn."""
    benchmark = BENCHMARKS.get(row.spec.data.benchmark or "")
    if benchmark and benchmark.has_a_private_test_set:
        return _Errors(row, "the benchmark's authors keep its examples out of public text")
    if not (path := row.first.outputs_folder / file).exists():
        return _Errors(row, "its predictions are not in this folder")
    by_case: dict[str, list[Prediction]] = {}
    for prediction in read_predictions(path):
        if not prediction.correct:
            by_case.setdefault(prediction.case, []).append(prediction)
    wrong = [error for turn in zip_longest(*by_case.values()) for error in turn if error]
    shown = [(error, token_diff(error, units_of(row.first))) for error in wrong[:MOST_ERRORS]]
    if len(shown) == len(wrong):
        return _Errors(row, f"all {len(wrong):,} errors", shown)
    return _Errors(row, f"{len(shown):,} of {len(wrong):,} errors; the rest are in {file}", shown)


def render_page(findings: Findings, paper: Table | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    files = {"dev": DEV_PREDICTIONS, "test": PREDICTIONS}
    parts = [
        {
            "table": tables.detailed(section, findings, "full"),
            "charts": _figures(section, findings),
            "errors": {name: [_errors(row, files[name]) for row in section.rows] for name in files},
        }
        for section in findings.sections
    ]
    template = environment.get_template("page.html.jinja")
    title = ", ".join(dict.fromkeys(map(findings.title, findings.sections)))
    return template.render(
        title=title, paper=paper, parts=parts, name=findings.name, legend=tables.LEGEND
    )


def in_a_frame(page: str) -> str:
    """Wrap a page in a frame, so that its styles do not change a notebook's."""
    style = "width:100%;height:640px;border:0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
