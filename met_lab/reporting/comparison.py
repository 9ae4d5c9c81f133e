"""Two systems' outputs on the same examples, side by side."""

from collections import Counter
from collections.abc import Callable, Iterator

from pydantic import Field
from rapidfuzz.distance import Indel

from data_prep.base.errors import InputError
from data_prep.base.matching import percent
from data_prep.base.pairs import Sentence
from data_prep.base.validation import Frozen
from data_prep.formats import TARGET_FORMATS, TargetFormat
from data_prep.metrics import EXACT_MATCH
from met_lab.experiment.changes import changes_between_results, differing
from met_lab.experiment.results import Result
from met_lab.reporting import statistics
from met_lab.reporting.differences import held_out_templates
from met_lab.scoring.predictions import Prediction
from met_lab.scoring.score import Score

Units = Callable[[Sentence], Sentence]
_CASES_SHOWN = 5
_MARKED = {"same": "%s", "extra": "[-%s-]", "missing": "{+%s+}"}


class Change(Frozen):
    """An example that one of the two has right, and the other wrong."""

    id: int
    case: str
    gained: bool
    source: str
    reference: str
    # The wrong one's.
    output: str
    diff: str


class CaseChange(Frozen):
    case: str
    total: int
    gained: int
    lost: int
    difference: float


class Comparison(Frozen):
    """B against A. Its fields are the keys of `met compare --json`."""

    # The scores are the percentages of outputs to which it gives full marks.
    metric: str
    a: float
    b: float
    total: int
    difference: float
    gained: int
    lost: int
    # The exact test that a report gives one seed a side, with its 95% interval.
    test: str
    p: float
    interval: tuple[float, float]
    # Where the two signatures, or the two runs' settings, differ.
    differs: list[str]
    # From the largest gain to the largest loss.
    cases: list[CaseChange] = Field(repr=False)
    changes: list[Change] = Field(repr=False)


def token_diff(row: Prediction, units: Units = tuple) -> Iterator[tuple[str, str]]:
    """Yield stretches of text, each the `same`, `missing` from the output, or `extra` in it."""
    wanted, produced = (units(tuple(text.split())) for text in (row.reference, row.output))
    for step in Indel.opcodes(wanted, produced):
        if step.tag == "insert":
            yield "extra", " ".join(produced[step.dest_start : step.dest_end])
        else:
            kind = "same" if step.tag == "equal" else "missing"
            yield kind, " ".join(wanted[step.src_start : step.src_end])


def _change(row: Prediction, gained: bool, units: Units) -> Change:
    diff = " ".join(_MARKED[kind] % text for kind, text in token_diff(row, units))
    return Change(
        **{k: v for k, v in row._asdict().items() if k != "is_accepted"}, gained=gained, diff=diff
    )


def units_of(score: Score) -> Units:
    return TARGET_FORMATS.get(score.conditions.get("format", ""), TargetFormat()).units


def _differs(a: Score, b: Score) -> list[str]:
    if isinstance(a, Result) and isinstance(b, Result):
        seeds = differing({"seed": b.spec.seed}, {"seed": a.spec.seed})
        return [str(change) for change in (*changes_between_results(b, a), *seeds)]
    return [str(change) for change in differing(dict(b.conditions), dict(a.conditions))]


def compare_scores(score_a: Score, score_b: Score) -> Comparison:
    a, b, units = score_a.predictions(), score_b.predictions(), units_of(score_a)
    if [(row.source, row.reference) for row in a] != [(row.source, row.reference) for row in b]:
        raise InputError(
            f"the two were scored on other examples ({len(a):,} and {len(b):,} of them), so they "
            "cannot be paired; for output files, give the same --data"
        )
    pairs = list(zip(a, b, strict=True))
    changes = [
        _change(y if x.correct else x, y.correct, units) for x, y in pairs if x.correct != y.correct
    ]
    moved = Counter((row.case, row.gained) for row in changes)
    totals = Counter(row.case for row in a)
    cases = [
        CaseChange(
            case=case,
            total=total,
            gained=moved[case, True],
            lost=moved[case, False],
            difference=percent(moved[case, True] - moved[case, False], total),
        )
        for case, total in totals.items()
        if any(totals)
    ]
    right_a, right_b = [row.correct for row in a], [row.correct for row in b]
    test = statistics.over_examples(right_b, right_a, held_out_templates(score_b, score_a))
    assert test.interval
    gained = sum(row.gained for row in changes)
    return Comparison(
        metric=score_a.metric,
        a=percent(sum(right_a), len(a)),
        b=percent(sum(right_b), len(b)),
        total=len(a),
        difference=percent(sum(right_b) - sum(right_a), len(a)),
        gained=gained,
        lost=len(changes) - gained,
        test=test.name,
        p=test.p,
        interval=test.interval,
        differs=_differs(score_a, score_b),
        cases=sorted(cases, key=lambda case: -case.difference),
        changes=changes,
    )


def describe(found: Comparison, rows_shown: int) -> Iterator[str]:
    for gained, verb, wrong in ((True, "gains", "A"), (False, "loses", "B")):
        rows = [row for row in found.changes if row.gained == gained]
        if shown := rows[:: max(1, len(rows) // max(1, rows_shown))][:rows_shown]:
            share = f"{len(shown)} of {len(rows):,}"
            marks = f"with {wrong}'s [-extra-] and {{+missing+}} tokens"
            yield f"examples that B {verb} ({share}), {marks}"
        for row in shown:
            yield f"  {row.id} {row.case}".rstrip() + f": {row.source}\n      {row.diff}"
    for verb, cases in (
        ("gained", [case for case in found.cases if case.difference > 0]),
        ("lost", [case for case in reversed(found.cases) if case.difference < 0]),
    ):
        if cases:
            yield f"cases that {verb} most"
        for case in cases[:_CASES_SHOWN]:
            counts = f"+{case.gained} -{case.lost} of {case.total}"
            yield f"  {case.difference:+7.2f}  {case.case} ({counts})"
    if found.differs:
        yield f"B differs from A in: {'; '.join(found.differs)}"
    counts = f"B gains {found.gained:,} examples and loses {found.lost:,}, of {found.total:,}"
    if found.metric != EXACT_MATCH:
        yield f"an output counts as right if {found.metric} gives it full marks"
    yield f"A {found.a:.2f}%, B {found.b:.2f}%; {counts}"
    interval = " [{:+.2f}, {:+.2f}]".format(*found.interval)
    test = f"p = {found.p:.3g} ({found.test}, which says nothing of other seeds)"
    yield f"B - A: {found.difference:+.2f}{interval}, {test}"
