"""One table across data sets, for a paper: systems as rows, and data sets as columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from data_prep.base.errors import InputError
from met_lab.reporting.differences import Difference
from met_lab.reporting.findings import Findings, best_score
from met_lab.reporting.notes import brief_notes, full_notes
from met_lab.reporting.rows import Row
from met_lab.reporting.statistics import LEVEL
from met_lab.reporting.tables import TRACK_HEADINGS, Notes, Table, last_text, with_tracks
from met_lab.reporting.wording import capitalized, listed, metric_name, score_text, seed_count

_SIGNIFICANT = "†"
_AVERAGE = "Average"


def _by_system(findings: Findings) -> dict[str, dict[str, Row]]:
    """Return each system's row on each data set."""
    systems: dict[str, dict[str, Row]] = defaultdict(dict)
    tests: dict[str, str] = {}
    for section in findings.sections:
        column = findings.title(section)
        if tests.setdefault(column, section.test) != section.test:
            raise InputError(
                f"the runs on {section.data} differ in their test examples or their metric, so "
                "they cannot share a column; give fewer folders, or one --metric"
            )
        for row in section.rows:
            name = findings.name(row)
            if systems[name].setdefault(column, row) is not row:
                raise InputError(
                    f"two rows would fill the cell {name!r} on {column!r}; give other labels"
                )
    return {name: systems[name] for name in findings.in_order(systems)}


def _cell(row: Row | None, findings: Findings, with_last: bool) -> str:
    if not row:
        return ""
    text = score_text(row, 1)
    difference = findings.differences.get(row)
    if difference and difference.is_significant:
        text += _SIGNIFICANT
    if with_last and (last := last_text(row, 1)):
        text += f" ({last})"
    return text


def _best_cells(grid: list[list[str]], metric: str) -> dict[tuple[int, int], str]:
    """Return the best mean of each column that has several, by its place."""
    bold: dict[tuple[int, int], str] = {}
    for x in range(1, len(grid[0])):
        cells = {y: line[x] for y, line in enumerate(grid[1:], 1) if len(line) > 1 and line[x]}
        means = {y: cell.rstrip(_SIGNIFICANT).split()[0] for y, cell in cells.items()}
        if len(means) > 1:
            best = best_score(map(float, means.values()), metric)
            bold |= {(y, x): mean for y, mean in means.items() if float(mean) == best}
    return bold


def scores_title(findings: Findings) -> str:
    """Say which metric is shown on which data, as in `Exact match on cogs`."""
    titles = defaultdict(list)
    for section in findings.sections:
        titles[metric_name(section.rows[0].metric)].append(findings.title(section))
    if len(titles) == 1 and len(findings.sections) > 3:
        return capitalized(next(iter(titles)))
    parts = [f"{metric} on {listed(findings.in_order(data))}" for metric, data in titles.items()]
    return capitalized(", and ".join(parts))


def _baselines(judged: Mapping[Row, Difference], findings: Findings) -> str:
    """Say which row each row was tested against."""
    pairs = {
        (findings.system(row), findings.system(each.baseline)): None for row, each in judged.items()
    }
    ((usual, _),) = Counter(baseline for _, baseline in pairs).most_common(1)
    exceptions = [f"{name} with {baseline}" for name, baseline in pairs if baseline != usual]
    if exceptions:
        return f"Rows are compared with {usual}, except that we compare {listed(exceptions)}."
    return f"Rows are compared with {usual}."


def _significance(findings: Findings) -> Iterator[str]:
    judged = {
        row: each
        for row, each in findings.differences.items()
        if each.test and each.test.has_enough_seeds and each.holm_p is not None
    }
    if not judged:
        return
    yield _baselines(judged, findings)
    names = [each.test.name for each in judged.values() if each.test]
    tests = listed(f"{name}-test" if name.endswith(" t") else name for name in names)
    method = f"{tests}, at the {LEVEL:.0%} level with Holm's correction"
    if all(each.is_declared for each in judged.values()):
        method += " over the comparisons declared in advance"
    elif len(findings.sections) > 1:
        method += " in each column"
    if any(each.is_significant for each in judged.values()):
        yield f"{_SIGNIFICANT} marks a significant difference ({method})."
    else:
        yield f"No difference is significant ({method})."


def _legend(findings: Findings, has_bold: bool, with_last: bool) -> Iterator[str]:
    seeds = seed_count(findings.rows)
    if any(row.std is not None for row in findings.rows):
        yield f"Scores are the mean ± standard deviation over {seeds}."
    else:
        yield f"Each score is that of {seeds}."
    if has_bold:
        yield "The best in each column is bold." if findings.sections[1:] else "The best is bold."
    if with_last:
        yield "In parentheses is the score at the last update."
    yield from _significance(findings)


def notes_for_a_paper(findings: Findings, notes: Notes) -> list[str]:
    """Return the notes on all rows, which are called by their names and not by numbers."""
    has_several = len(findings.sections) > 1
    names: Mapping[Row, str] = {
        row: f"{findings.name(row)} on {findings.title(section)}"
        if has_several
        else findings.name(row)
        for section in findings.sections
        for row in section.rows
    }
    if notes == "full":
        return full_notes(findings, names)
    return list(brief_notes(findings, names)) if notes == "brief" else []


def table(findings: Findings, notes: Notes, with_last: bool, with_average: bool) -> Table:
    columns = findings.in_order(map(findings.title, findings.sections))
    if with_average and len(columns) < 2:
        raise InputError("--average needs runs on several data sets")
    lines = []
    for name, rows in _by_system(findings).items():
        line = [name, *(_cell(rows.get(column), findings, with_last) for column in columns)]
        if with_average:
            # An average over fewer data sets could not be compared with the others.
            is_complete = len(rows) == len(columns)
            line.append(f"{fmean(row.mean for row in rows.values()):.1f}" if is_complete else "")
        # A system that leaks on one data set is not strict.
        track = max((row.track for row in rows.values()), key=list(TRACK_HEADINGS).index)
        lines.append((track, line))
    headings = ["System", *columns, _AVERAGE] if with_average else ["System", *columns]
    grid = [headings, *with_tracks(lines)]
    bold = _best_cells(grid, findings.rows[0].metric)
    legend = " ".join(_legend(findings, bool(bold), with_last))
    return Table(scores_title(findings), grid, notes_for_a_paper(findings, notes), bold, legend)
