"""Each row's baseline, what is under test between the two, and how far apart they score."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from data_prep.base.errors import choose
from data_prep.metrics import EXACT_MATCH
from met_lab.experiment.changes import Change, Part, changes_between_results, differing
from met_lab.experiment.results import AVERAGED
from met_lab.experiment.spec import BASELINE, NONE
from met_lab.reporting import statistics
from met_lab.reporting.rows import Row, Section, data_version, find_rows
from met_lab.reporting.statistics import Test
from met_lab.scoring.score import Score

# Of the parts in which two rows differ, the first of these is under test.
_PARTS: tuple[Part, ...] = ("decoder", "method", "augment", "model", "train size")
# Other numbers of a result are percentages.
_COUNTS = ("correct", "total", "chosen_update", "time.", "audit.", "prompting.")


@dataclass
class Difference:
    baseline: Row
    # A part such as `method`, or else the options that only this row has. Empty if nothing is.
    under_test: list[str]
    # Every other way in which the two rows differ.
    others: list[Change]
    mean: float
    test: Test | None
    # Whether the recipe declared this comparison before it ran.
    is_declared: bool
    holm_p: float | None = None

    @property
    def is_significant(self) -> bool:
        if self.test is None or self.holm_p is None:
            return False
        return self.holm_p < statistics.LEVEL and self.test.has_enough_seeds


def _apart_from(options: Collection[str], changes: list[Change]) -> list[Change]:
    """Return the changes of other options. `copies` also stands for `spans.copies`."""
    return [c for c in changes if c.name not in options and c.name.partition(".")[2] not in options]


def _split_changes(row: Row, baseline: Row) -> tuple[list[str], list[Change]]:
    """Return what is under test between two rows, and their other differences."""
    if row.spec.is_external or baseline.spec.is_external:
        return ["system"], []
    # A value that each row's own search chose is a part of its tuning.
    tuned = row.spec.tuned.keys() & baseline.spec.tuned.keys()
    changes = _apart_from(tuned, changes_between_results(row.first, baseline.first))
    if row.metric == AVERAGED:
        flags = differing(row.spec.hyperparameters, baseline.spec.hyperparameters)
        changes += [change for change in flags if change.name.startswith("--ema-")]
    changed = {change.name for change in changes}
    if row.spec.model_id != baseline.spec.model_id:
        changed.add("model")
    for part in _PARTS:
        if part in changed:
            return [part], [change for change in changes if change.part != part]
    options = [name for name in row.options if name not in baseline.options]
    return options, _apart_from(options, changes)


def _has_same_data(row: Row, other: Row) -> bool:
    return data_version(row.first) == data_version(other.first)


def _choices(row: Row) -> dict[str, object]:
    spec = row.spec
    return {
        "decoder": spec.decoding.decoder,
        "method": spec.method.name,
        "augment": spec.data.augment,
        "model": spec.model_id,
        "size": spec.size,
        "train size": spec.data.train_size,
    }


def _candidates(row: Row, rows: Sequence[Row]) -> list[Row]:
    """Return the rows that lack just one thing of this row, by the first rule that finds any."""
    own = _choices(row)
    plainer = [
        own | {"decoder": NONE},
        own | {"method": BASELINE},
        own | {"augment": NONE},
        own | {"model": row.first.declared.first_model or row.spec.model.like},
    ]
    for wanted in plainer:
        if wanted != own and (found := [other for other in rows if _choices(other) == wanted]):
            return found
    alike = [other for other in rows if _choices(other) == own]
    if simpler := [other for other in alike if other.options.items() < row.options.items()]:
        return simpler
    # The models came from separate commands. The earlier one is a baseline if nothing else differs.
    earlier = [other for other in rows[: rows.index(row)] if not other.spec.is_external]
    return [other for other in earlier if _split_changes(row, other) == (["model"], [])]


def _baseline(row: Row, rows: Sequence[Row]) -> Row | None:
    """Return the row that the recipe declared, or else the nearest candidate."""
    if row.spec.is_external:
        plain = (other for other in rows if other.spec.method.name == BASELINE)
        whole = (other for other in plain if not other.spec.data.is_drawn)
        return next((other for other in whole if "train" not in other.options), None)

    def distance(other: Row) -> tuple[bool, int, int]:
        _, others = _split_changes(row, other)
        return not _has_same_data(row, other), len(others), -len(other.options)

    declared = [other for other in rows if _is_declared(row, other)]
    return min(declared or _candidates(row, rows), key=distance, default=None)


def _is_declared(row: Row, baseline: Row) -> bool:
    key = baseline.spec.key
    return baseline is not row and all(run.declared.baseline == key for run in row.runs.values())


def held_out_templates(*scores: Score) -> list[int] | None:
    """Return each example's template, if any of these scores knows that training lacks them."""
    known = (score for score in scores if score.templates and score.templates_held_out)
    return next((score.template_numbers() for score in known), None)


def _test_over_examples(row: Row, baseline: Row) -> Test | None:
    ours, theirs = row.first.correctness(), baseline.first.correctness()
    if not (ours and theirs and row.metric == row.first.metric == baseline.first.metric):
        return None
    counted = [100 * sum(each) / len(each) for each in (ours, theirs)]
    if row.metric != EXACT_MATCH and not np.allclose(counted, [row.mean, baseline.mean]):
        return None  # The metric gives partial marks.
    return statistics.over_examples(ours, theirs, held_out_templates(row.first, baseline.first))


def difference(row: Row, baseline: Row) -> Difference:
    under_test, others = _split_changes(row, baseline)
    # Runs of one seed then share their first weights and their batches.
    is_same_model = all(
        _choices(row)[name] == _choices(baseline)[name] for name in ("model", "size")
    )
    has_same_seeds = row.values.keys() == baseline.values.keys()
    is_paired = is_same_model and has_same_seeds and _has_same_data(row, baseline)
    if len(row.values) == len(baseline.values) == 1:
        test = _test_over_examples(row, baseline)
    else:
        ours, theirs = list(row.values.values()), list(baseline.values.values())
        limit = math.inf if row.metric.startswith(_COUNTS) else 100
        test = statistics.over_seeds(ours, theirs, is_paired=is_paired, limit=limit)
    return Difference(
        baseline=baseline,
        under_test=under_test,
        others=others,
        mean=row.mean - baseline.mean,
        test=test,
        is_declared=_is_declared(row, baseline),
    )


def _correct_for_their_number(differences: Sequence[Difference], has_declared: bool) -> None:
    """Give Holm's p to the declared comparisons or, if there are none, to all."""
    family = [each for each in differences if each.is_declared or not has_declared]
    tested = [(each, each.test.p) for each in family if each.test and each.test.seeds > 1]
    for (each, _), p in zip(tested, statistics.holm([p for _, p in tested]), strict=True):
        each.holm_p = p


def differences_in(
    sections: Sequence[Section], against: str | None = None
) -> dict[Row, Difference]:
    """Return the difference of each row that has a baseline. `against` names one for all rows."""
    chosen = find_rows(sections, against) if against else []
    if against and not chosen:
        choose("row", against, {row.name: row for section in sections for row in section.rows})
    found: dict[Row, Difference] = {}
    for section in sections:
        named = next((row for row in section.rows if row in chosen), None)
        own = {}
        for row in section.rows:
            baseline = named or _baseline(row, section.rows)
            if baseline and baseline is not row:
                own[row] = difference(row, baseline)
        has_declared = not named and any(each.is_declared for each in own.values())
        _correct_for_their_number(list(own.values()), has_declared)
        found |= own
    return found
