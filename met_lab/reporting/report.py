"""A report on finished runs, as tables or as a figure, in any format."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from data_prep.base import storage
from data_prep.base.errors import InputError, choose
from met_lab.reporting import formats, latex, paper, records, tables
from met_lab.reporting.findings import findings_in
from met_lab.reporting.tables import Notes, Table

FORMATS = ("md", "latex", "csv", "json", "html", "svg", "text")
IMAGES = ("pdf", "svg", "png")
_FIGURES = ("scores", "curves", "cases", "sizes")
_NOTES: Mapping[str, Notes] = {"brief": "brief", "full": "full", "none": "none"}
_NEEDS_A_FILE = "a figure goes to a file: give --out with .pdf, .svg or .png"


class Style(NamedTuple):
    """The options of `met report` that change only how it looks."""

    paper: bool = False
    labels: Mapping[str, str] | None = None
    figure: str | None = None
    caption: str | None = None
    latex_label: str = ""
    notes: str | None = None
    last: bool = False
    average: bool = False

    @property
    def has_papers_table(self) -> bool:
        asked = self.paper, self.labels is not None, self.caption, self.latex_label
        return not self.figure and any([*asked, self.last, self.average])


class Report:
    """Made by `met_lab.report`. A notebook shows it as a page."""

    def __init__(
        self, paths: Iterable[Path], metric: str | None, against: str | None, style: Style
    ) -> None:
        if style.figure:
            choose("figure", style.figure, dict.fromkeys(_FIGURES))
        latex.check_label(style.latex_label)
        self._style = style
        self._notes = choose("kind of notes", style.notes, _NOTES) if style.notes else None
        # For these figures, the metric names a curve or a grouping.
        self._shown = metric if style.figure in ("curves", "cases") else None
        self._findings = findings_in(
            paths, None if self._shown else metric, against, style.labels or {}
        )
        if style.has_papers_table:
            self._papers_table("none")  # It refuses labels that clash.

    @property
    def rows(self) -> list[records.Record]:
        """One for each row, with the keys of `met report --format json`."""
        return list(records.records(self._findings))

    @property
    def caption(self) -> str:
        """The caption of its figure."""
        from met_lab.reporting import charts

        title, legend = charts.described(
            self._style.figure or "scores", self._findings, self._shown
        )
        title = (self._style.caption or title).removesuffix(".")
        notes = paper.notes_for_a_paper(self._findings, self._notes or "brief")
        return formats.printable(" ".join([f"{title}.", legend, *notes]))

    def _papers_table(self, notes: Notes) -> Table:
        style = self._style
        table = paper.table(self._findings, notes, style.last, style.average)
        return table._replace(title=style.caption or table.title, latex_label=style.latex_label)

    def _tables(self, notes: Notes, is_printed: bool = False) -> list[Table]:
        if self._style.has_papers_table:
            return [self._papers_table(notes)]
        findings = self._findings
        return [tables.detailed(each, findings, notes, is_printed) for each in findings.sections]

    def _print_omitted_notes(self) -> None:
        if self._notes == "none":
            for note in paper.notes_for_a_paper(self._findings, "brief"):
                print(f"note: {formats.printable(note)}", file=sys.stderr)

    def _image(self, format: str) -> bytes:
        from met_lab.reporting import charts

        self._print_omitted_notes()
        return charts.draw(self._style.figure or "scores", self._findings, self._shown, format)

    def _page(self) -> str:
        from met_lab.reporting.page import render_page

        table = self._papers_table("full") if self._style.has_papers_table else None
        return render_page(self._findings, table)

    def render(self, format: str = "md") -> str:
        if format == "svg":
            return self._image(format).decode()
        if format in IMAGES or self._style.figure:
            raise InputError(_NEEDS_A_FILE)
        choose("format", format, dict.fromkeys(FORMATS))
        is_papers = self._style.has_papers_table
        if format == "json":
            return json.dumps({"rows": self.rows}, indent=1, ensure_ascii=False) + "\n"
        if format == "html":
            return self._page()
        if format == "text":
            return formats.as_text(self._tables("full"))
        if format == "csv" and not is_papers:
            rows = self.rows
            return records.as_csv([rows[0], *(row.values() for row in rows)])
        self._print_omitted_notes()
        notes = self._notes or ("brief" if is_papers or format == "latex" else "full")
        found = self._tables(notes, is_printed=format == "latex")
        legend = "" if is_papers else tables.LEGEND
        if format == "csv":
            (table,) = found
            return records.as_csv([*table.grid, *([text] for text in [table.lead, *table.notes])])
        if format == "latex":
            return latex.as_latex(found, legend)
        return formats.as_markdown(found, legend)

    def save(self, path: str | os.PathLike, format: str | None = None) -> None:
        """Write it in the format of the file's ending. A figure's caption is saved beside it."""
        path = Path(path)
        format = format or {".tex": "latex", ".txt": "text"}.get(path.suffix, path.suffix[1:])
        choose("format", format, dict.fromkeys([*FORMATS, *IMAGES]))
        if format not in IMAGES:
            storage.write_whole(path, self.render(format))
            return
        storage.write_whole(path, self._image(format))
        storage.write_whole(path.with_suffix(".caption.txt"), f"{self.caption}\n")
        if format == "pdf":
            command = latex.caption(self.caption, self._style.latex_label)
            storage.write_whole(path.with_suffix(".caption.tex"), f"{command}\n")

    def show(self) -> None:
        """Print it, to fit the terminal."""
        if self._style.figure:
            raise InputError(_NEEDS_A_FILE)
        formats.print_tables(self._tables("full"))

    def __str__(self) -> str:
        return self.render("text")

    def _repr_html_(self) -> str:
        from met_lab.reporting.page import in_a_frame

        return in_a_frame(self.render("svg" if self._style.figure else "html"))
