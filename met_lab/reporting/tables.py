"""The detailed table of each test set, as text that every format can show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from data_prep.augmenters.base import RECOMBINING, STRICT
from data_prep.metrics import EXACT_MATCH
from met_lab.experiment.results import AVERAGED
from met_lab.reporting.findings import Findings
from met_lab.reporting.notes import brief_notes, full_notes, leaks
from met_lab.reporting.published import other_methods, published_figure
from met_lab.reporting.rows import UNAUDITED, Row, Section
from met_lab.reporting.verdict import verdict
from met_lab.reporting.wording import listed, metric_name, p_text, score_text

Notes = Literal["brief", "full", "none"]

LEGEND = (
    "A score is the mean ± the sample standard deviation over the seeds. The 95% interval and the "
    "two-sided p come from the test that is named. Holm's p corrects that p for the number of "
    "comparisons on one test set, and it decides what is significant."
)
TRACK_HEADINGS = {
    STRICT: "Strict track",
    RECOMBINING: "Recombining track",
    UNAUDITED: "Unaudited",
}
# A printed page has no room for these.
_DETAILS = ("last", "seeds", "published", "leaks")


class Table(NamedTuple):
    title: str
    # The headings, and then each row. A row of one cell is the heading of a group.
    grid: list[list[str]]
    notes: list[str]
    # By row and column, the text at the start of a cell that is bold.
    bold: Mapping[tuple[int, int], str] = {}
    # The sentences that stand before it.
    lead: str = ""
    latex_label: str = ""


def last_mean(row: Row) -> float | None:
    name = f"last_{row.first.metric}"
    scores = [run.metrics.get(name, run.last_exact_match) for run in row.runs.values()]
    return None if None in scores else fmean(score or 0 for score in scores)


def last_text(row: Row, digits: int) -> str:
    """Return the last update's score. Where it was not decoded, its dev score stands in."""
    if row.metric != row.first.metric:
        return ""
    if (mean := last_mean(row)) is not None:
        return f"{mean:.{digits}f}"
    curves = [run.curves.get("dev_exact_match", {}) for run in row.runs.values()]
    if not all(curves):
        return ""
    return f"{fmean(curve[max(curve)] for curve in curves):.{digits}f} on dev"


def _cells(row: Row, findings: Findings) -> dict[str, str]:
    """Return a row's cells by their headings."""
    lacking = [f"{count} {why}" for why, count in sorted(row.lacking.items())]
    difference = findings.differences.get(row)
    test = difference.test if difference else None
    figure = published_figure(row, row.metric)
    subset = " (dev)" if figure and figure.subset == "dev" else ""
    in_training, _ = leaks(row)
    return {
        "#": str(row.number),
        "system": findings.name(row),
        "score": score_text(row, 2),
        "last": last_text(row, 2),
        "n": " + ".join([str(len(row.values)), *lacking]),
        "seeds": " ".join(f"{value:.2f}" for value in row.values.values()),
        "difference": f"{difference.mean:+.2f} vs #{difference.baseline.number}"
        if difference
        else "",
        "test": test.name if test else "",
        "95% interval": "[{:+.2f}, {:+.2f}]".format(*test.interval)
        if test and test.interval
        else "",
        "p": p_text(test.p if test else None),
        "Holm's p": p_text(difference.holm_p if difference else None),
        "published": f"{figure.mean:.2f} ± {figure.std:.2f}{subset}" if figure else "",
        "leaks": "" if in_training is None else f"{in_training:,}",
    }


def _machines(section: Section) -> Iterator[str]:
    minutes = defaultdict(list)
    for run in (run for row in section.rows for run in row.runs.values()):
        if (hardware := run.hardware) and run.time:
            machine = hardware.gpu or f"{hardware.cpu}, {hardware.threads}-thread"
            minutes[machine].append((run.time.training_seconds + run.time.decoding_seconds) / 60)
    for machine, each in minutes.items():
        span = " to ".join(dict.fromkeys([f"{min(each):.1f}", f"{max(each):.1f}"]))
        yield f"Ran on {machine}, in {span} minutes a run."


def _signatures(section: Section) -> Iterator[str]:
    numbers = defaultdict(list)
    for row in section.rows:
        numbers[row.first.signature].append(f"#{row.number}")
    for signature, rows in numbers.items():
        yield (
            f"Signature of {listed(rows)}: {signature}"
            if len(numbers) > 1
            else f"Signature: {signature}"
        )


def section_notes(section: Section, findings: Findings) -> Iterator[str]:
    """Yield all that there is to say about a table's scores."""
    rows, metric = section.rows, section.rows[0].metric
    yield from full_notes(findings, {row: f"#{row.number}" for row in rows})
    if sources := [figure.source for row in rows if (figure := published_figure(row, metric))]:
        yield f"Published, at paper size: {'; '.join(dict.fromkeys(sources))}."
    if metric in ("last_exact_match", AVERAGED):
        yield "No dev set picked these weights, whatever the signature's `select` says."
    if metric == EXACT_MATCH and (others := other_methods(section.data)):
        yield f"Other people's methods, as published: {others}."
    if sum(other.data == section.data for other in findings.sections) > 1:
        yield "Other runs on this data have other test examples, and stand apart."


def with_tracks(lines: Sequence[tuple[str, list[str]]]) -> Iterator[list[str]]:
    """Yield the lines of each track, under its heading unless all of them are strict."""
    is_grouped = any(track != STRICT for track, _ in lines)
    for track, heading in TRACK_HEADINGS.items():
        own = [line for its_track, line in lines if its_track == track]
        if own and is_grouped:
            yield [heading]
        yield from own


def detailed(section: Section, findings: Findings, notes: Notes, is_printed: bool = False) -> Table:
    """Return a test set's table. One that `is_printed` has only the columns that fit a page."""
    cells = {row: _cells(row, findings) for row in section.rows}
    headings = [name for name in cells[section.rows[0]] if any(c[name] for c in cells.values())]
    if is_printed:
        headings = [name for name in headings if name not in _DETAILS]
    lines = [(row.track, [own[name] for name in headings]) for row, own in cells.items()]
    said: list[str] = []
    if notes == "full":
        said = [*section_notes(section, findings), *_machines(section), *_signatures(section)]
    elif notes == "brief":
        said = list(brief_notes(findings, {row: findings.name(row) for row in section.rows}))
    title = (
        f"{findings.labels.get(section.data, section.data)}: {metric_name(section.rows[0].metric)}"
    )
    return Table(title, [headings, *with_tracks(lines)], said, lead=verdict(section, findings))
