"""Adding and removing modifiers, such as "in 2019", where the targets hold lists of conditions.

`lists` reads the targets and `phrases` the sources; `meanings` links the two, and `editing` makes
the new pairs.
"""

from collections import defaultdict

from data_prep.augmenters.base import (
    RECOMBINING,
    Augmented,
    Copies,
    Request,
    ShareOfRows,
    augmenter,
)
from data_prep.augmenters.modifiers.editing import Editor
from data_prep.augmenters.modifiers.lists import Lists
from data_prep.augmenters.modifiers.meanings import MOST_TARGETS, Meanings
from data_prep.augmenters.modifiers.phrases import Phrases
from data_prep.base.errors import InputError


@augmenter("modifiers", RECOMBINING, must_come_first=True, wants_whole_names=True)
def _modifiers(
    request: Request, *, copies: Copies | None = None, originals: ShareOfRows = 0.25
) -> Augmented:
    wanted, by_target = request.rows_wanted(copies), defaultdict(list)
    for pair in request.analysis.pairs:
        by_target[pair.target].append(pair)
    targets = sorted(by_target, key=len)[:MOST_TARGETS]
    request.progress("modifiers: finding lists")
    lists = Lists(targets, request.analysis.syntax, set(request.analysis.lexicon.values()))
    if not lists.joiner_of:
        raise InputError(
            "modifiers adds nothing: too few targets have a list of three or more items, "
            "such as conditions joined by AND"
        )
    phrases = Phrases(
        [p for target in targets for p in by_target[target]], request.analysis.lexicon, lists
    )
    tokens = {
        target: [{phrase.token for phrase in phrases.of(pair)} for pair in by_target[target]]
        for target in targets
    }
    meanings = Meanings(tokens, lists, request.analysis.grammar.supports, request.progress)
    groups = [by_target[target] for target in targets if lists.is_simple(target)]
    editor = Editor(groups, phrases, meanings, request.rng)
    if not (learnt := list(editor.lines())):
        raise InputError(
            "modifiers adds nothing: no two targets differ in just the list items of one word "
            "of the lexicon"
        )
    new = request.drawn(editor.draw, wanted, check=None)
    augmented = request.with_new(new, "no place in a source for its modifiers", originals)
    augmented.files["modifiers.txt"] = learnt
    return augmented
