"""A score for a person to read."""

from collections.abc import Iterator

from data_prep.metrics import EXACT_MATCH
from met_lab.scoring.score import Score


def describe(score: Score) -> Iterator[str]:
    """Yield the lines of `met score`, of which the last is the score."""
    for grouping, groups in score.by.items():
        yield "by what is new in the example" if grouping == "new" else f"by {grouping}"
        width = max(map(len, groups))
        for name, part in groups.items():
            yield f"  {name:{width}}  {part.exact_match:6.2f}  ({part.correct}/{part.total})"
    if score.edits:
        yield "commonest edits, with [-extra-] and {+missing+} tokens"
    for edit in score.edits:
        extra, missing = (
            edit.output and f"[-{edit.output}-]",
            edit.reference and f"{{+{edit.reference}+}}",
        )
        yield f"  {edit.count:6}  {f'{extra} {missing}'.strip()}"
    if (errors := score.errors) and (repeats := score.repeats_training_target):
        yield f"errors: {errors['primitive']:.2f} primitive, {errors['structural']:.2f} structural"
        yield (
            f"repeat a training target: {repeats['outputs']:.2f} of outputs "
            f"({repeats['wrong_outputs']:.2f} wrongly), {repeats['references']:.2f} of references"
        )
    if kinds := score.error_kinds:
        yield (
            f"wrong outputs: {kinds['argument']:.2f} only in an argument, "
            f"{kinds['structure']:.2f} in their structure, {kinds['malformed']:.2f} malformed"
        )
    if audit := score.audit:
        yield (
            f"leaks: {audit['in_training']} test inputs in training; a substituted word "
            f"reaches {audit['reachable_by_substitution']} more"
        )
        if shared := audit.get("inputs_in_dev"):
            yield f"leaks: {shared} test inputs in the dev set, which picks the checkpoint"
    if score.bleu is not None:
        yield f"BLEU {score.bleu:.2f}, chrF {score.chrf:.2f}"
    yield from (f"{name}: {value:.2f}" for name, value in score.metrics.items())
    if score.loose_match not in (None, score.exact_match):
        yield f"loose_match: {score.loose_match:.2f}"
    if score.well_formed is not None:
        yield f"well_formed: {score.well_formed:.2f}"
    if score.by_template is not None:
        largest = f"the largest template has {score.largest_template:.2f}% of the examples"
        yield f"by_template: {score.by_template:.2f}; {largest}"
    yield f"signature: {score.signature}"
    yield headline(score)


def headline(score: Score) -> str:
    if score.metric != EXACT_MATCH:
        exact = f"exact match is {score.exact_match:.2f}%"
        return f"{score.metric} on {score.subset} ({exact}): {score.score:.2f}%"
    return (
        f"exact match on {score.subset} ({score.correct}/{score.total}): {score.exact_match:.2f}%"
    )
