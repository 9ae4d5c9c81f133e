"""All that a report found, under the names that the user chose."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from data_prep.base.errors import choose
from data_prep.benchmarks import BENCHMARKS
from met_lab.experiment.names import with_size
from met_lab.experiment.yaml_files import read_yaml
from met_lab.reporting.differences import Difference, differences_in
from met_lab.reporting.discovery import find_runs
from met_lab.reporting.rows import Row, Section, find_rows, sections_of
from met_lab.reporting.wording import data_name

# For the metrics that begin so, less is better.
_COSTS = ("errors.", "error_kinds.", "repeats_", "time.", "audit.")


@dataclass
class Findings:
    sections: list[Section]
    differences: Mapping[Row, Difference]
    # The folders of runs whose row has no finished seed.
    unplaced: list[Path]
    # The user's names for rows and for data sets, in the user's order.
    labels: Mapping[Row | str, str]

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section.rows]

    def system(self, row: Row) -> str:
        """Return a row's name without its training size. A label is for all sizes of a system."""
        return self.labels.get(row.name_without_size, row.name_without_size)

    def name(self, row: Row) -> str:
        return self.labels.get(row) or with_size(self.system(row), row.train_size)

    def title(self, section: Section) -> str:
        return self.labels.get(section.data) or data_name(section.data)

    def in_order(self, names: Iterable[str]) -> list[str]:
        """Return each name once, beginning with the user's labels."""
        distinct = dict.fromkeys(names)
        labelled = [label for label in self.labels.values() if label in distinct]
        return list(dict.fromkeys([*labelled, *distinct]))


def best_score(scores: Iterable[float], metric: str) -> float:
    return min(scores) if metric.startswith(_COSTS) else max(scores)


def read_labels(path: Path) -> dict[str, str]:
    entries = read_yaml(path).mapping("a file of labels")
    return {name: node.scalars(name)[0].text or name for name, node in entries.items()}


def _labelled(sections: list[Section], labels: Mapping[str, str]) -> dict[Row | str, str]:
    """Return the labels by the names that they replace, and by the rows that those mean."""
    found: dict[Row | str, str] = {}
    known = [row.name_without_size for section in sections for row in section.rows]
    known += [section.data for section in sections]
    unknown = []
    for name, label in labels.items():
        rows = find_rows(sections, name)
        found[name] = label
        for row in rows:
            found[row] = label
        if not rows and name not in (*known, *BENCHMARKS):
            unknown.append(name)
    # One file may serve every table of a paper, so a name is refused only if it looks misspelt.
    unlabelled = [row.name for section in sections for row in section.rows if row not in found]
    for name in unknown:
        if len(unknown) == len(labels) or get_close_matches(name, unlabelled, cutoff=0.85):
            choose("row or data", name, dict.fromkeys(known))
        print(f"note: no row here is called {name!r}, so its label is unused", file=sys.stderr)
    return found


def findings_in(
    paths: Iterable[Path], metric: str | None, against: str | None, labels: Mapping[str, str]
) -> Findings:
    results, lacking = find_runs(paths)
    sections = sections_of(results, lacking, metric)
    placed = {result.folder.resolve().parent for result in results}
    unplaced = [folder for folder in lacking if folder.resolve().parent not in placed]
    labelled = _labelled(sections, labels)
    if against:
        name_of_label = {label: name for name, label in labels.items()}
        against = name_of_label.get(against, against)
    return Findings(sections, differences_in(sections, against), sorted(unplaced), labelled)
