"""What a user should know of a data set before training: notices, and options that would help."""

from collections.abc import Iterator

from data_prep.base.notices import Notice
from data_prep.base.pairs import Pair, spread_sample
from data_prep.formats.punctuation import without_glue
from data_prep.metrics import VALIDATORS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import Dataset

_FEWEST_USEFUL_DEV_ROWS = 10
_LEAST_COVERED = 0.25
_MOST_GLUED = 0.05
_PAIRS_READ = 2_000


def notices(options: PrepareOptions, dataset: Dataset) -> Iterator[Notice]:
    if shared := dataset.overlap.get("inputs_in_dev"):
        text = (
            f"{shared:,} of the {len(dataset.test):,} test inputs are also in the dev set, so "
            "they help to pick the checkpoint; --dev-fraction 0 scores the last one"
        )
        yield Notice("inputs_in_dev", "changes the reading", text)
    dev_rows = len(dataset.subsets["valid"])
    if dev_rows < _FEWEST_USEFUL_DEV_ROWS and dataset.selection.has_dev_set:
        text = (
            f"a dev set of {dev_rows} picks the checkpoint almost at random; try --dev-fraction 0"
        )
        yield Notice("small_dev_set", "changes the reading", text)
    yield from dataset.training.notices
    if dataset.target_format == "plain" and all(len(p.target) == 1 for p in dataset.training.pairs):
        text = (
            "every target is a single token; --split-punctuation splits those like f(g(x)), "
            "and --split-characters splits words"
        )
        yield Notice("single_tokens", "detail", text)
    if options.validator:
        pairs, is_valid = dataset.originals["train"] + dataset.test, VALIDATORS[options.validator]
        if rejected := [pair for pair in pairs if not is_valid(pair.source, pair.target)]:
            text = (
                f"the validator {options.validator} rejects {len(rejected):,} of the given pairs, "
                f"such as that of {' '.join(rejected[0].source)[:60]!r}"
            )
            yield Notice("validator_rejects_references", "changes the reading", text)


def suggestions(options: PrepareOptions, dataset: Dataset) -> Iterator[str]:
    """Yield options that would probably help on the user's own data."""
    if options.benchmark:
        return
    analysis = dataset.training.analysis
    words = [word for pair in dataset.originals["train"] for word in pair.source]
    covered = sum(word in analysis.lexicon for word in words) / len(words)
    if analysis.lexicon_rule == "jiang" and covered < _LEAST_COVERED:
        yield f"the lexicon covers {covered:.0%} of the text; try --lexicon-rule alignment"
    sample = spread_sample(dataset.originals["train"], _PAIRS_READ)
    if dataset.target_format != "plain" or all(len(pair.target) == 1 for pair in sample):
        return
    glued = sum(_has_a_glued_name(pair, dataset) for pair in sample) / len(sample)
    if analysis.syntax.sticks_to_names:
        yield "brackets are stuck to names in the targets; --split-punctuation would free them"
    elif glued > _MOST_GLUED:
        yield (
            f"in {glued:.0%} of the pairs a word of the source is stuck to punctuation in the "
            "target; --split-punctuation would free it"
        )


def _has_a_glued_name(pair: Pair, dataset: Dataset) -> bool:
    """Tell whether a token is a word of the source with marks at its ends, as `"ohio",` is.

    A symbol such as `en.person.alice` has several words, and is best left whole.
    """
    copies = dataset.training.analysis.spelling.copies(pair.source)
    for token in set(pair.target).difference(pair.source, copies):
        words = [piece for piece in without_glue((token,)) if piece.isalnum()]
        if len(words) == 1 and words[0] in copies:
            return True
    return False
