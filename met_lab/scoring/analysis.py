"""Ways to break a score down."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel, ConfigDict
from rapidfuzz.distance import Levenshtein

from data_prep.base.matching import percent
from data_prep.base.pairs import Sentence
from met_lab.scoring.predictions import Prediction

_LENGTH_BOUNDS = (5, 10, 20, 30, 50, 100, 200)
_EDITS_KEPT, _LONGEST_EDIT = 10, 6


class Tally(BaseModel):
    model_config = ConfigDict(frozen=True)

    exact_match: float
    correct: int
    total: int


def tally(predictions: Sequence[Prediction]) -> Tally:
    correct, total = sum(prediction.correct for prediction in predictions), len(predictions)
    return Tally(exact_match=percent(correct, total), correct=correct, total=total)


def _grouped(rows: Iterable[tuple[str, Prediction]]) -> dict[str, Tally]:
    groups = defaultdict(list)
    for name, prediction in rows:
        groups[name].append(prediction)
    return {group: tally(members) for group, members in groups.items()}


def _length_range(length: int) -> str:
    lowest = 1
    for bound in _LENGTH_BOUNDS:
        if length <= bound:
            return f"{lowest}-{bound}"
        lowest = bound + 1
    return f"{lowest}+"


def breakdowns(
    predictions: Sequence[Prediction],
    lengths: Sequence[int],
    case_groups: Mapping[str, Mapping[str, str]],
) -> dict[str, dict[str, Tally]]:
    """Return tallies by the references' `lengths`, by case, and by each grouping of cases."""

    def by_case(group_of: Callable[[str], str]) -> dict[str, Tally]:
        return dict(sorted(_grouped((group_of(row.case), row) for row in predictions).items()))

    by_length = sorted(zip(lengths, predictions, strict=True))
    tables = {"length": _grouped((_length_range(length), row) for length, row in by_length)}
    cases = {prediction.case for prediction in predictions}
    if any(cases):
        tables["case"] = by_case(lambda case: case or "(none)")
    for grouping, group_of in case_groups.items():
        if cases <= group_of.keys():
            tables[grouping] = by_case(group_of.__getitem__)
    return tables


def by_novelty(predictions: Sequence[Prediction], novelty: Sequence[str]) -> dict[str, Tally]:
    """Return tallies by what is new. An example with several new things counts for each."""
    rows = ((kind, row) for row in predictions for kind in novelty[row.id].split(","))
    return dict(sorted(_grouped(rows).items()))


def over_templates(predictions: Sequence[Prediction], templates: Sequence[str]) -> dict[str, float]:
    """Return the mean score of the templates, and the largest one's share of the examples."""
    tallies = _grouped((templates[row.id], row) for row in predictions).values()
    return {
        "by_template": fmean(each.exact_match for each in tallies),
        "largest_template": percent(max(each.total for each in tallies), len(predictions)),
    }


class Edit(BaseModel):
    """So many outputs have the one stretch of tokens where their references have the other."""

    output: str
    reference: str
    count: int


def commonest_edits(outputs: Sequence[Sentence], references: Sequence[Sentence]) -> list[Edit]:
    def short(tokens: Sentence) -> str:
        return " ".join(
            tokens if len(tokens) <= _LONGEST_EDIT else (*tokens[:_LONGEST_EDIT], "...")
        )

    counts: Counter[tuple[str, str]] = Counter()
    for output, reference in zip(outputs, references, strict=True):
        steps = Levenshtein.opcodes(output, reference)
        counts.update(
            {
                (
                    short(output[s.src_start : s.src_end]),
                    short(reference[s.dest_start : s.dest_end]),
                )
                for s in steps
                if s.tag != "equal"
            }
        )
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:_EDITS_KEPT]
    return [Edit(output=ours, reference=theirs, count=count) for (ours, theirs), count in ranked]
