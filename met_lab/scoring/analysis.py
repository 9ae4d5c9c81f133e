"""Ways to break a score down."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from data_prep.matching import percent
from met_lab.scoring.predictions import Prediction

_LENGTH_BOUNDS = (5, 10, 20, 30, 50, 100, 200)


def tally(predictions: Sequence[Prediction]) -> dict[str, Any]:
    correct, total = sum(prediction.correct for prediction in predictions), len(predictions)
    return {"exact_match": percent(correct, total), "correct": correct, "total": total}


def _grouped(
    predictions: Sequence[Prediction], name: Callable[[Prediction], str]
) -> dict[str, Any]:
    groups = defaultdict(list)
    for prediction in predictions:
        groups[name(prediction)].append(prediction)
    return {group: tally(members) for group, members in groups.items()}


def _length(prediction: Prediction) -> int:
    return len(prediction.reference.split())


def _length_range(prediction: Prediction) -> str:
    length, lowest = _length(prediction), 1
    for bound in _LENGTH_BOUNDS:
        if length <= bound:
            return f"{lowest}-{bound}"
        lowest = bound + 1
    return f"{lowest}+"


def breakdowns(
    predictions: Sequence[Prediction], case_groups: Mapping[str, Mapping[str, str]]
) -> dict[str, Any]:
    """Tallies by the reference's length in tokens, by case, and by each grouping of cases."""

    def by_case(group_of: Callable[[str], str]) -> dict[str, Any]:
        return dict(sorted(_grouped(predictions, lambda row: group_of(row.case)).items()))

    tables = {"length": _grouped(sorted(predictions, key=_length), _length_range)}
    cases = {prediction.case for prediction in predictions}
    if any(cases):
        tables["case"] = by_case(lambda case: case or "(none)")
    for grouping, group_of in case_groups.items():
        if cases <= group_of.keys():
            tables[grouping] = by_case(group_of.__getitem__)
    return tables


def is_primitive_error(
    output: Sequence[str], reference: Sequence[str], primitives: Container[str]
) -> bool:
    """The right structure with wrong primitives in it (Jiang et al., Table 8)."""
    return len(output) == len(reference) and all(
        produced == wanted or (produced in primitives and wanted in primitives)
        for produced, wanted in zip(output, reference, strict=True)
    )


def text_similarity(predictions: Sequence[Prediction]) -> dict[str, float]:
    """Corpus BLEU over our own tokens, and chrF."""
    from sacrebleu.metrics import BLEU, CHRF

    outputs = [prediction.output for prediction in predictions]
    references = [[prediction.reference for prediction in predictions]]
    return {
        "bleu": BLEU(tokenize="none", force=True).corpus_score(outputs, references).score,
        "chrf": CHRF().corpus_score(outputs, references).score,
    }
