"""The report's rows as data, in JSON and CSV. A released key keeps its meaning."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from met_lab.experiment.record import AXES
from met_lab.reporting import statistics, tables
from met_lab.reporting.differences import Difference
from met_lab.reporting.published import published_figure
from met_lab.reporting.rows import Row
from met_lab.reporting.tables import Findings

Record = dict[str, Any]
_UNPAIRED = "baseline_row difference interval_low interval_high p too_few_seeds"
_TESTED = """against gain test test_low test_high test_p holm_p bootstrap_low bootstrap_high
    bootstrap_p also_differs"""


def _unpaired(row: Row, difference: Difference | None) -> list[Any] | None:
    if not difference or difference.across_tracks:
        return None
    ours, theirs = list(row.values.values()), list(difference.baseline.values.values())
    low = high = difference.mean if min(len(ours), len(theirs)) > 1 else None
    if welch := statistics.welch(ours, theirs):
        low, high = welch.low, welch.high
    too_few = statistics.too_few_to_permute(len(ours), len(theirs))
    p = statistics.permutation_p(ours, theirs)
    return [difference.baseline.number, difference.mean, low, high, p, too_few]


def _tested(difference: Difference) -> list[Any]:
    name, p, low, high = difference.test or [None] * 4
    _, rows_p, rows_low, rows_high = difference.bootstrap or [None] * 4
    unnamed = "; ".join(difference.unnamed)
    return [
        difference.baseline_name,
        difference.mean,
        name,
        low,
        high,
        p,
        difference.holm_p,
        rows_low,
        rows_high,
        rows_p,
        unnamed,
    ]


def _named(keys: str, values: list[Any] | None) -> Record:
    return dict(zip(keys.split(), values, strict=True)) if values else dict.fromkeys(keys.split())


def records(findings: Findings) -> Iterator[Record]:
    for section in findings.sections:
        notes = " ".join(tables.notes(section, findings))
        for row in section.rows:
            difference = findings.differences.get(row)
            published = published_figure(row, findings.metric)
            in_training, reachable = tables.leaks(row)
            yield {
                "data": row.first.data,
                "track": section.track,
                "row": row.number,
                **{axis: row.setting[axis] for axis in AXES},
                "options": row.options_text,
                "metric": findings.metric,
                "mean": row.mean,
                "std": row.std,
                "n": len(row.values),
                "seeds": list(row.values),
                "values": list(row.values.values()),
                **_named(_UNPAIRED, _unpaired(row, difference)),
                "published_mean": published and published.mean,
                "published_std": published and published.std,
                "published_subset": published and published.subset,
                "published_source": published and published.source,
                "test_inputs_in_training": in_training,
                "test_inputs_reachable_by_negatives": reachable,
                "signature": row.first.signature,
                "notes": notes,
                "table": findings.sections.index(section) + 1,
                "name": row.name,
                "last_mean": tables.last_mean(row),
                "failed": row.lacking["failed"],
                "unfinished": row.lacking["unfinished"],
                **_named(_TESTED, _tested(difference) if difference else None),
            }


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        return " ".join(map(str, value))
    # A spreadsheet would run this as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def as_csv(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    return text.getvalue()


FORMATS: dict[str, Callable[[list[Record]], str]] = {
    "csv": lambda rows: as_csv([rows[0], *(row.values() for row in rows)]),
    "json": lambda rows: json.dumps({"rows": rows}, indent=1, ensure_ascii=False) + "\n",
}
