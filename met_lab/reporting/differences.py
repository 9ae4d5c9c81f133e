"""Each row's baseline, and how far the row is from it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from data_prep.augmenters.base import STRICT
from met_lab.experiment.flags import canonical
from met_lab.experiment.recipes import CONTROL_OF
from met_lab.experiment.record import AXES
from met_lab.experiment.results import EXTERNAL
from met_lab.reporting import statistics
from met_lab.reporting.rows import Row, Section
from met_lab.reporting.statistics import Test

_METHOD_FLAG = re.compile("--(criterion|sentence-avg|(met|meta|maml)-(?!bf16))|code of --criterion")


@dataclass
class Difference:
    baseline: Row
    mean: float
    # Over seeds where both sides have several, and else over rows.
    test: Test | None
    bootstrap: Test | None
    # Each fact that differs and that the two rows' names do not show, as `name ours vs theirs`.
    unnamed: list[str]
    # Whether the baseline stands in the strict track's table, and the row in the other.
    across_tracks: bool = False
    holm_p: float | None = None

    @property
    def baseline_name(self) -> str:
        return "strict " * self.across_tracks + f"#{self.baseline.number}"

    @property
    def is_significant(self) -> bool:
        return self.holm_p is not None and self.holm_p < statistics.LEVEL


def differing(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    values = {
        name: (_shown(ours.get(name)), _shown(theirs.get(name))) for name in {**ours, **theirs}
    }
    return {name: pair for name, pair in values.items() if pair[0] != pair[1]}


def _differing(row: Row, other: Row) -> dict[str, tuple[str, str]]:
    """But for what makes their methods."""
    found = differing(row.facts(), other.facts())
    if row.setting["method"] == other.setting["method"]:
        return found
    own = {*row.first.method_flags, *other.first.method_flags}
    return {k: pair for k, pair in found.items() if not (k in own or _METHOD_FLAG.match(k))}


def _shown(value: object) -> str:
    return "on" if value is True else "unset" if value is None or value is False else str(value)


def _recipe(row: Row) -> tuple[Any, ...]:
    train = row.first.options.train
    return canonical(train), train.get("--lexicon-copy") and row.facts().get("lexicon_rule")


def _fits(row: Row, other: Row) -> bool:
    same = {axis for axis in AXES if other.setting[axis] == row.setting[axis]}
    if other is row or other.setting["method"] != "baseline":
        return False
    if row.setting["method"] == EXTERNAL:
        return other.setting["augment"] == "none" and "train" not in other.options
    if not {"model", "size"} <= same:
        return False
    if "method" not in same:
        # A criterion may bring flags of its own; other code is named, but is no bar.
        differing = _differing(row, other).items()
        clash = any(name.startswith("--") and pair[1] != "unset" for name, pair in differing)
        return other.first.data_hashes == row.first.data_hashes and not clash
    if "augment" in same:
        return other.options.items() < row.options.items()
    options = dict(other.options)
    # Augmenters with one recipe share a control, which is named after only one of them.
    if _recipe(other) == _recipe(row):
        options.pop(CONTROL_OF, None)
    return other.setting["augment"] == "none" and options.items() <= row.options.items()


def _baseline(row: Row, rows: Sequence[Row]) -> Row | None:
    """For a method, plain training on the same data with the same flags. For a baseline, the
    nearest one with fewer options or without augmentation, so its control if it has one. For
    another system, the first."""
    fitting = [other for other in rows if _fits(row, other)]
    if row.setting["method"] == EXTERNAL:
        return next(iter(fitting), None)
    if row.setting["method"] != "baseline":
        return min(fitting, key=lambda other: len(_differing(row, other)), default=None)
    return max(
        fitting, key=lambda o: (o.setting["augment"] != "none", len(o.options)), default=None
    )


def _unnamed(row: Row, baseline: Row) -> Iterator[str]:
    if row.setting["method"] == EXTERNAL:
        return
    augmenters = {*row.first.options.augmentation} ^ {*baseline.first.options.augmentation}
    for name, (ours, theirs) in _differing(row, baseline).items():
        if name not in row.options and name.partition(".")[0] not in augmenters:
            yield f"{name} {ours} vs {theirs}"


def _scores(row: Row) -> np.ndarray | None:
    """(seeds, rows), as 0 or 100."""
    each = [result.correctness() for result in row.runs.values()]
    if not all(rows and len(rows) == row.first.total for rows in each):
        return None
    return np.array([np.frombuffer(rows or b"", np.uint8) for rows in each], np.float32) * 100


def _are_paired(row: Row, baseline: Row) -> bool:
    """Runs of one seed then share their first weights and their batches."""
    same = all(row.setting[axis] == baseline.setting[axis] for axis in ("model", "size"))
    same_data = row.first.data_hashes == baseline.first.data_hashes
    return same and same_data and row.values.keys() == baseline.values.keys()


def _difference(row: Row, baseline: Row, metric: str) -> Difference:
    ours, theirs = list(row.values.values()), list(baseline.values.values())
    is_paired = _are_paired(row, baseline) and len(ours) > 1
    test = (statistics.paired if is_paired else statistics.welch)(ours, theirs)
    bootstrap = None
    if metric == "exact_match":
        by_row, baselines = _scores(row), _scores(baseline)
        if by_row is not None and baselines is not None:
            bootstrap = statistics.bootstrap(by_row, baselines, is_paired)
    unnamed = list(_unnamed(row, baseline))
    return Difference(baseline, row.mean - baseline.mean, test or bootstrap, bootstrap, unnamed)


def differences_in(
    section: Section, sections: Sequence[Section], metric: str
) -> dict[Row, Difference]:
    """For the rows that have a baseline. An augmenter's may be in the strict track."""
    same_rows = (s for s in sections if (s.data, s.test) == (section.data, section.test))
    strict = [row for each in same_rows if each.track == STRICT for row in each.rows]
    found = {}
    for row in section.rows:
        if baseline := _baseline(row, section.rows) or _baseline(row, strict):
            found[row] = _difference(row, baseline, metric)
            found[row].across_tracks = baseline not in section.rows
    tested = [(each, each.test.p) for each in found.values() if each.test]
    for (each, _), p in zip(tested, statistics.holm([p for _, p in tested]), strict=True):
        each.holm_p = p
    return found
