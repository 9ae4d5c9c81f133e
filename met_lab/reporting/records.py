"""The report's rows as data, in JSON and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator

from met_lab.experiment.flags import as_label
from met_lab.reporting.differences import Difference
from met_lab.reporting.findings import Findings
from met_lab.reporting.notes import leaks
from met_lab.reporting.published import published_figure
from met_lab.reporting.tables import last_mean, section_notes

Record = dict[str, object]


def _comparison(difference: Difference | None) -> Record:
    test = difference.test if difference else None
    low, high = test.interval if test and test.interval else (None, None)
    return {
        "against": difference and f"#{difference.baseline.number}",
        "baseline_row": difference and difference.baseline.number,
        "difference": difference and difference.mean,
        "test": test and test.name,
        "interval_low": low,
        "interval_high": high,
        "p": test and test.p,
        "holm_p": difference and difference.holm_p,
        "significant": difference and difference.is_significant,
        "declared": difference and difference.is_declared,
        "also_differs": difference and "; ".join(map(str, difference.others)),
    }


def records(findings: Findings) -> Iterator[Record]:
    for table, section in enumerate(findings.sections, 1):
        notes = " ".join(section_notes(section, findings))
        for row in section.rows:
            spec = row.spec
            published = published_figure(row, row.metric)
            in_training, reachable = leaks(row)
            yield {
                "data": spec.data.name,
                "track": row.track,
                "row": row.number,
                "model": spec.model.name,
                "size": spec.size,
                "augment": spec.data.augment,
                "method": spec.method.name,
                "options": as_label(row.options),
                "preset": spec.preset,
                "negatives": spec.hyperparameters.get("--met-negatives"),
                "metric": row.metric,
                "mean": row.mean,
                "std": row.std,
                "n": len(row.values),
                "seeds": list(row.values),
                "values": list(row.values.values()),
                **_comparison(findings.differences.get(row)),
                "published_mean": published and published.mean,
                "published_std": published and published.std,
                "published_subset": published and published.subset,
                "published_source": published and published.source,
                "test_inputs_in_training": in_training,
                "test_inputs_reachable_by_negatives": reachable,
                "signature": row.first.signature,
                "notes": notes,
                "table": table,
                "name": row.long_name(),
                "last_mean": last_mean(row),
                "failed": row.lacking["failed"],
                "unfinished": row.lacking["unfinished"],
                "commit": row.first.commit,
                "system": row.name,
                "decoder": spec.decoding.decoder,
                "train_size": row.train_size,
            }


def _csv_cell(value: object) -> object:
    if isinstance(value, list):
        return " ".join(map(str, value))
    # A spreadsheet would run this as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def as_csv(lines: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    return text.getvalue()
