"""Open classes: large sets of tokens, such as nouns or names, which a grammar takes as one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from data_prep.analysis.lexicon import Lexicon, is_spelt_alike
from data_prep.analysis.syntax import Syntax, unglued
from data_prep.base.pairs import Sentence

_FEWEST_MEMBERS = 50


def find_open_classes(
    targets: Iterable[Sentence], syntax: Syntax, lexicon: Lexicon
) -> dict[str, str]:
    """Return each token of an open class, with the token that stands for its class.

    Two places take one class if they share many tokens that are spelt like the source's words.
    A place is known by the token before it.
    """
    after: dict[str, Counter[str]] = defaultdict(Counter)
    for target in targets:
        tokens = [token for token in unglued(target) if not syntax.is_syntax(token)]
        for before, token in zip(["", *tokens], tokens, strict=False):
            after[before][token] += 1
    spelt = {token for word, token in lexicon.items() if is_spelt_alike(word, token)}
    places = [counts for counts in after.values() if len(spelt & counts.keys()) >= _FEWEST_MEMBERS]
    groups: list[list[Counter[str]]] = []
    for place in places:
        words = spelt & place.keys()
        alike = [g for g in groups if any(len(words & p.keys()) >= _FEWEST_MEMBERS for p in g)]
        groups = [group for group in groups if group not in alike]
        groups.append([place, *chain.from_iterable(alike)])
    classes: dict[str, str] = {}
    for group in groups:
        if len(group) > 1:
            counts = sum(group, Counter[str]())
            rare = counts.total() / _FEWEST_MEMBERS
            members = [token for token in counts if token in spelt or counts[token] < rare]
            classes |= dict.fromkeys(members, f"<{min(members)}>")
    return classes
