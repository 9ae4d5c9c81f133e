"""Pairs with slots in place of their lexicon words: where induction starts."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from data_prep.analysis.counts import Counts
from data_prep.analysis.lexicon import Lexicon
from data_prep.augmenters.grammar.rules import Rule
from data_prep.base.pairs import Pair

_LEAST_SHARE_FITTING = 0.5


def _template(pair: Pair, lexicon: Lexicon) -> tuple[Rule, list[str]] | None:
    """Replace the pair's lexicon words by slots, and return that template with the words.

    Return None if two of the words have the same token, since their alignment is then unknown.
    """
    source: list[str | int] = list(pair.source)
    words: list[str] = []
    slot_of: dict[str, int] = {}
    for at, word in enumerate(pair.source):
        if word in lexicon and lexicon[word] in pair.target:
            if lexicon[word] in slot_of:
                return None
            source[at] = slot_of[lexicon[word]] = len(words)
            words.append(word)
    return Rule(tuple(source), tuple(slot_of.get(token, token) for token in pair.target)), words


def _templates(pairs: Iterable[Pair], lexicon: Lexicon) -> Iterator[tuple[Rule, list[str]]]:
    return filter(None, (_template(pair, lexicon) for pair in pairs))


def count_templates(pairs: Iterable[Pair], lexicon: Lexicon) -> Counter[Rule]:
    return Counter(template for template, _ in _templates(pairs, lexicon))


def alternating_entries(pairs: Sequence[Pair], lexicon: Lexicon) -> Lexicon:
    """Return the entries whose word fills the same slot as a word with another token."""
    fillers: dict[tuple[Rule, int], set[str]] = defaultdict(set)
    for template, words in _templates(pairs, lexicon):
        for slot, word in enumerate(words):
            fillers[template, slot].add(word)
    varying = (words for words in fillers.values() if len({lexicon[w] for w in words}) > 1)
    kept = set().union(*varying)
    return {word: token for word, token in lexicon.items() if word in kept}


def completed(counts: Counts, lexicon: Lexicon, known: Container[Rule]) -> Lexicon:
    """Add the entries that make most of their word's pairs fit the `known` templates."""
    lexicon = dict(lexicon)
    for word in sorted(counts.words.keys() - lexicon.keys()):
        for token in sorted(counts.implied[word]):
            templates = [t for t, _ in _templates(counts.with_word[word], lexicon | {word: token})]
            if sum(t in known for t in templates) > _LEAST_SHARE_FITTING * len(templates):
                lexicon[word] = token
                break
    return lexicon
