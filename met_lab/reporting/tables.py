"""Each section as a table of text, the same in every format."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from data_prep.augmenters.base import RECOMBINING
from met_lab.experiment.record import AXES
from met_lab.experiment.results import AVERAGED, EXTERNAL
from met_lab.reporting.differences import Difference
from met_lab.reporting.published import departure, other_methods, published_figure
from met_lab.reporting.rows import Row, Section, why_lacking
from met_lab.reporting.statistics import Test

LEGEND = (
    "Mean ± sample standard deviation over seeds. Last is the mean at the last update, which no "
    "test data chose. The 95% interval and the two-sided p come from the test that is named; "
    "Holm corrects p for the table's rows. With rows is the interval of a bootstrap over seeds "
    "and test rows together. Leaks are test inputs that the training set holds / that a negative "
    "can reach."
)
_HEADINGS = (
    *("#", *AXES, "options", "score", "last", "n", "seeds"),
    *("difference", "test", "95% interval", "p", "Holm", "with rows", "published", "leaks"),
)


class Findings(NamedTuple):
    metric: str
    sections: list[Section]
    differences: Mapping[Row, Difference]
    # Runs without a result, of settings of which no seed has one.
    unplaced: list[Path]

    @property
    def metric_name(self) -> str:
        return "exact match" if self.metric == "exact_match" else self.metric


class Table(NamedTuple):
    title: str
    # The headings, and then each row. A row of one cell is a heading across the table.
    grid: list[list[str]]
    notes: list[str]
    # By row and column, the text at the start of a cell that is bold.
    bold: Mapping[tuple[int, int], str] = {}


def leaks(row: Row) -> tuple[int | None, int | None]:
    """Test inputs in training, and those that the row's negatives can reach (at most)."""
    audit, flags = row.first.audit or {}, row.first.options.train
    weight = flags.get("--met-weight")
    has_negatives = (
        flags.get("--criterion") in ("met", "met_meta") if weight is None else float(weight)
    )
    edits = "substitution" if flags.get("--met-edits", "substitute") == "substitute" else "any_edit"
    return audit.get("in_training"), audit.get(f"reachable_by_{edits}") if has_negatives else None


def _with_share(count: int | None, row: Row) -> str:
    if not count:
        return "-" if count is None else "0"
    return f"{count} ({100 * count / (row.first.audit or {})['test_rows']:.3g}%)"


def last_mean(row: Row) -> float | None:
    scores = [run.last_exact_match for run in row.runs.values()]
    return None if None in scores else fmean(score or 0 for score in scores)


def last_text(row: Row, metric: str, digits: int = 2) -> str:
    """Where the last checkpoint was not decoded, as in format 1, its dev score stands in."""
    if metric != "exact_match":
        return ""
    if (mean := last_mean(row)) is not None:
        return f"{mean:.{digits}f}"
    curves = [run.curves.get("dev_exact_match", {}) for run in row.runs.values()]
    return f"{fmean(c[max(c)] for c in curves):.{digits}f} on dev" if all(curves) else ""


def count_text(row: Row) -> str:
    return str(len(row.values)) + "".join(f" + {n} {why}" for why, n in sorted(row.lacking.items()))


def _p_text(p: float | None) -> str:
    return "" if p is None else f"{p:.3f}" if p >= 0.001 else "< 0.001"


def _interval(test: Test | None) -> str:
    return f"[{test.low:+.2f}, {test.high:+.2f}]" if test else ""


def _comparison(difference: Difference | None) -> list[str]:
    if not difference:
        return [""] * 6
    test = difference.test
    return [
        f"{difference.mean:+.2f} vs {difference.baseline_name}",
        test.name if test else "none",
        _interval(test),
        _p_text(test.p if test else None),
        _p_text(difference.holm_p),
        _interval(None if difference.bootstrap is test else difference.bootstrap),
    ]


def _cells(row: Row, findings: Findings) -> list[str]:
    published = ""
    if figure := published_figure(row, findings.metric):
        published = f"{figure.mean:.2f} ± {figure.std:.2f}" + " (dev)" * (figure.subset == "dev")
    return [
        str(row.number),
        *(row.setting[axis] for axis in AXES),
        row.options_text,
        f"{row.mean:.2f}" + ("" if row.std is None else f" ± {row.std:.2f}"),
        last_text(row, findings.metric),
        count_text(row),
        " ".join(f"{value:.2f}" for value in row.values.values()),
        *_comparison(findings.differences.get(row)),
        published,
        " / ".join(_with_share(count, row) for count in leaks(row)),
    ]


def listed(subjects: Iterable[str]) -> str:
    """Three or more rows in turn are a range, as `#2 to #9`."""
    runs: list[list[str]] = []
    for subject in subjects:
        follows = subject[1:].isdecimal() and runs and runs[-1][-1] == f"#{int(subject[1:]) - 1}"
        runs[-1].append(subject) if follows else runs.append([subject])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def gathered(remarks: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each distinct remark once, after all that it is about."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, text in remarks:
        subjects.setdefault(text, {})[subject] = None
    return (f"{listed(about)}: {text}." for text, about in subjects.items())


def _remarks(row: Row, difference: Difference | None) -> Iterator[str]:
    if difference and difference.unnamed:
        yield f"beside {difference.baseline_name}, also {'; '.join(difference.unnamed)}"
    if difference and not difference.test:
        yield "no test, which takes seeds that differ on both sides, or each run's predictions"
    if not difference and row.setting["method"] not in ("baseline", EXTERNAL):
        yield "no baseline ran with the same data and flags"
    if warned := [seed for seed, run in row.runs.items() if run.warnings]:
        others = f" (other seeds with a warning: {', '.join(map(str, warned[1:]))})"
        said = "; ".join(row.runs[warned[0]].warnings)
        yield f"in seed {warned[0]}, {said}{others * (len(warned) > 1)}"
    if added := departure(row):
        yield added
    yield from row.first.caveats


def _machines(section: Section) -> Iterator[str]:
    minutes: dict[str, list[float]] = {}
    for run in (run for row in section.rows for run in row.runs.values()):
        if (hardware := run.hardware) and run.time:
            machine = hardware.gpu or f"{hardware.cpu}, {hardware.threads}-thread"
            seconds = run.time.training_seconds + run.time.decoding_seconds
            minutes.setdefault(machine, []).append(seconds / 60)
    for machine, each in minutes.items():
        span = " to ".join(dict.fromkeys(f"{value:.1f}" for value in (min(each), max(each))))
        yield f"Ran on {machine}, in {span} minutes a run."


def notes(section: Section, findings: Findings) -> list[str]:
    rows, differences = section.rows, findings.differences
    found = list(
        gathered((f"#{r.number}", t) for r in rows for t in _remarks(r, differences.get(r)))
    )
    figures = filter(None, (published_figure(row, findings.metric) for row in rows))
    if sources := dict.fromkeys(figure.source for figure in figures):
        found.append(f"Published, at paper size: {'; '.join(sources)}.")
    if findings.metric in ("last_exact_match", AVERAGED):
        found.append("No dev set picked these weights, whatever the signature's `select` says.")
    if findings.metric == "exact_match" and (others := other_methods(section.data)):
        found.append(f"Other people's methods, as published: {others}.")
    if sum((s.data, s.track) == (section.data, section.track) for s in findings.sections) > 1:
        found.append("Other runs on this data have other test rows, and stand apart.")
    return found


def unplaced_notes(findings: Findings) -> Iterator[str]:
    remarks = (
        (f.parent.name, f"{why_lacking(f)}, with no seed finished") for f in findings.unplaced
    )
    return gathered(remarks)


def _table(section: Section, findings: Findings) -> Table:
    track = " (recombining track: training may hold test inputs)" * (section.track == RECOMBINING)
    columns = zip(_HEADINGS, *(_cells(row, findings) for row in section.rows), strict=True)
    grid = [list(cells) for cells in zip(*(c for c in columns if any(c[1:])), strict=True)]
    signatures = dict.fromkeys(row.first.signature for row in section.rows)
    signed = gathered((f"#{r.number}", f"signature {r.first.signature}") for r in section.rows)
    footnotes = [*notes(section, findings), *_machines(section)]
    footnotes += signed if len(signatures) > 1 else [f"Signature: {next(iter(signatures))}"]
    return Table(f"{section.data}{track}: {findings.metric_name}", grid, footnotes)


def by_section(findings: Findings) -> list[Table]:
    found = [_table(section, findings) for section in findings.sections]
    found[-1].notes.extend(unplaced_notes(findings))
    return found
