"""The report as one self-contained HTML page."""

import base64
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from met_lab.report import cells, charts
from met_lab.report.table import Report, Row, Section
from met_lab.results import PREDICTIONS
from met_lab.scoring.predictions import Prediction, read_predictions

_ERRORS_PER_ROW = 150


def _as_address(figure: Figure) -> str:
    """An image, not inline SVG, so that no label can become markup."""
    return f"data:image/svg+xml;base64,{base64.b64encode(charts.as_svg(figure).encode()).decode()}"


def _charts(report: Report, section: Section) -> Iterator[tuple[str, str]]:
    yield "Learning curves, one line a seed", _as_address(charts.learning_curves(section))
    spread = charts.seed_spread([section], report.metric)
    yield "Each seed (dot), the mean (bar) and the published mean (cross)", _as_address(spread)
    for grouping, caption in (("length", "By the reference's length"), ("case", "By case")):
        if grouping in section.rows[0].first["by"]:
            yield caption, _as_address(charts.group_scores(section, grouping))


def token_diff(reference: str, output: str) -> Iterator[tuple[str, str]]:
    """Stretches of text, each `same`, `missing` from the output, or `extra` in it."""
    wanted, produced = reference.split(), output.split()
    for kind, a, b, c, d in SequenceMatcher(None, wanted, produced, autojunk=False).get_opcodes():
        if a < b:
            yield "same" if kind == "equal" else "missing", " ".join(wanted[a:b])
        if c < d and kind != "equal":
            yield "extra", " ".join(produced[c:d])


def _errors(row: Row) -> dict[str, Any]:
    """Some errors of the row's first seed, taken from each case in turn."""
    seed = min(row.runs)
    path = row.runs[seed][0].with_name(PREDICTIONS)
    if not path.exists():
        return {"row": row, "seed": seed, "total": None}
    by_case: dict[str, list[Prediction]] = {}
    for prediction in read_predictions(path):
        if not prediction.correct:
            by_case.setdefault(prediction.case, []).append(prediction)
    wrong = [error for turn in zip_longest(*by_case.values()) for error in turn if error]
    return {"row": row, "seed": seed, "total": len(wrong), "shown": wrong[:_ERRORS_PER_ROW]}


def render_page(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = [
        {
            "title": cells.title(report, section),
            "grid": cells.grid(section),
            "notes": cells.footnotes(section),
            "charts": list(_charts(report, section)),
            "errors": [_errors(row) for row in section.rows],
        }
        for section in report.sections
    ]
    template = environment.get_template("page.html.jinja")
    return template.render(sections=sections, legend=cells.LEGEND, token_diff=token_diff)
