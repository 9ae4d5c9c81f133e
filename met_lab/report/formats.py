"""The report as a terminal table, Markdown, LaTeX, CSV or JSON. Users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from met_lab.report.cells import LEGEND, footnotes, grid, leaks, title
from met_lab.report.table import AXES, Report

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",
    "\n": " ",
}
_FOLDED_INTO_TITLE = ("model", "size", "augment", "options", "n")


def print_report(report: Report) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1_000
    for section in report.sections:
        # What all rows share goes in the title, so that the table fits a terminal.
        columns = list(zip(*grid(section), strict=True))
        shared = [c for c in columns if c[0] in _FOLDED_INTO_TITLE and len(set(c[1:])) == 1]
        headings, *rows = zip(*(c for c in columns if c not in shared), strict=True)
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for heading in headings:
            table.add_column(heading, overflow="fold")
        for row in rows:
            table.add_row(*row)
        details = "".join(f", {column[0]} {column[1]}" for column in shared)
        console.print(title(report, section) + details, style="bold", soft_wrap=True)
        console.print(table)
        console.print(*footnotes(section), "", sep="\n", style="dim", soft_wrap=True)


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no markup.
    escaped = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|^#(?!\d|$)", r"\\\g<0>", text)
    return " ".join(escaped.replace("&", "&amp;").replace("<", "&lt;").split())


def _markdown(report: Report) -> str:
    lines = []
    for section in report.sections:
        headings, *rows = ([_markdown_text(cell) for cell in row] for row in grid(section))
        lines += [f"### {_markdown_text(title(report, section))}", ""]
        lines += [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
        lines += ["", *(f"- {_markdown_text(note)}" for note in footnotes(section)), ""]
    return "\n".join([*lines, LEGEND, ""])


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in text))


def _latex(report: Report) -> str:
    lines = [r"% Needs \usepackage{booktabs}"]
    for section in report.sections:
        # A page has no room for every column; these go below the table.
        columns = list(zip(*grid(section), strict=True))
        aside = [column for column in columns if column[0] in ("size", "seeds", "leaks")]
        table = list(zip(*(column for column in columns if column not in aside), strict=True))
        headings, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in table)
        details = [f"{name.capitalize()}, by row: {'; '.join(cells)}." for name, *cells in aside]
        lines += [
            r"\begin{table*}\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{_latex_text(title(report, section))}}}",
            rf"\begin{{tabular}}{{{'l' * len(table[0])}}}",
            *(r"\toprule", headings, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"),
            r"\par\smallskip\raggedright",
            *map(_latex_text, [LEGEND, *details, *footnotes(section)]),
            r"\end{table*}",
        ]
    return "\n".join([*lines, ""])


def _records(report: Report) -> Iterator[dict[str, Any]]:
    for section in report.sections:
        for row in section.rows:
            difference, published = row.difference, row.published
            low, high = (difference and difference.interval) or (None, None)
            in_training, reachable = leaks(row)
            yield {
                "data": section.data,
                "track": "recombining" if section.recombining else "strict",
                "row": row.number,
                **{axis: row.setting[axis] for axis in AXES},
                "options": row.options_text,
                "metric": report.metric,
                "mean": row.mean,
                "std": row.std,
                "n": len(row.values),
                "seeds": list(row.values),
                "values": list(row.values.values()),
                "baseline_row": row.baseline and row.baseline.number,
                "difference": difference and difference.mean,
                "interval_low": low,
                "interval_high": high,
                "p": difference and difference.p,
                "too_few_seeds": difference and difference.too_few_seeds,
                "published_mean": published and published.mean,
                "published_std": published and published.std,
                "published_subset": published and published.subset,
                "published_source": published and published.source,
                "test_inputs_in_training": in_training,
                "test_inputs_reachable_by_negatives": reachable,
                "signature": section.signature,
                "notes": " ".join(section.notes),
            }


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        return " ".join(map(str, value))
    # A spreadsheet would run this as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _csv(report: Report) -> str:
    records, text = list(_records(report)), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([records[0], *(map(_csv_cell, record.values()) for record in records)])
    return text.getvalue()


def _json(report: Report) -> str:
    return json.dumps({"rows": list(_records(report))}, indent=1, ensure_ascii=False) + "\n"


def _html(report: Report) -> str:
    from met_lab.report.page import render_page

    return render_page(report)


def _svg(report: Report) -> str:
    from met_lab.report.charts import as_svg, seed_spread

    return as_svg(seed_spread(report.sections, report.metric))


FORMATS: dict[str, Callable[[Report], str]] = {
    "md": _markdown,
    "latex": _latex,
    "csv": _csv,
    "json": _json,
    "html": _html,
    "svg": _svg,
}
