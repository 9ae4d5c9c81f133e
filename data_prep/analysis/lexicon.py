"""Rules that say which target token a source word stands for. `alignment` holds one more."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from data_prep.analysis.counts import Counts
from data_prep.analysis.syntax import has_a_letter
from data_prep.base.pairs import Pair

Lexicon = dict[str, str]

NEARLY_ALWAYS = 0.9
# A word in fewer pairs than this cannot be told from the words beside it.
FEWEST_PAIRS = 3
_MAX_WORDS_PER_TOKEN = 3
_STEM_LENGTH = 3
_MOSTLY = 0.75
# A token that is in more of the other targets than this says little about a word.
_MOST_SHARE_ELSEWHERE = 0.5


def jiang_lexicon(counts: Counts) -> Lexicon:
    """Apply IsPrim(v, w) = suff(v, w) and (ness(v, w) or NoWinner(w)) of Jiang et al., A.1."""
    sufficient: dict[str, set[str]] = defaultdict(set)
    for word, tokens in counts.implied.items():
        for token in tokens:
            sufficient[token].add(word)

    candidates: dict[str, list[str]] = defaultdict(list)
    for token, words in sufficient.items():
        primitives = (words & counts.necessary[token]) or words
        if len(primitives) <= _MAX_WORDS_PER_TOKEN:
            for word in primitives:
                candidates[word].append(token)

    lexicon = {}
    for word, options in sorted(candidates.items()):
        copies = [token for token in options if token == counts.copies.get(word)]
        winners = [token for token in options if word in counts.necessary[token]]
        best = copies or winners or options
        if len(best) == 1:
            lexicon[word] = best[0]
    return lexicon


class Meaning(NamedTuple):
    # The tokens that come with a word, and the one that stands for it, which is their rarest.
    tokens: frozenset[str]
    entry: str


def evident_meaning(counts: Counts, word: str) -> Meaning | None:
    """Return the tokens that nearly always come with the word, unless they are common anyway."""
    pairs = counts.with_word.get(word, [])
    if len(pairs) < FEWEST_PAIRS and not any(pair.source == (word,) for pair in pairs):
        return None
    beside = counts.tokens_beside(word)
    tokens = [token for token in beside if beside[token] >= NEARLY_ALWAYS * len(pairs)]
    if not tokens:
        return None
    entry = min(tokens, key=lambda token: (counts.tokens[token], token))
    elsewhere = counts.tokens[entry] - beside[entry]
    if elsewhere > _MOST_SHARE_ELSEWHERE * (len(counts.pairs) - len(pairs)):
        return None
    return Meaning(frozenset(tokens), entry)


def without_guesses(lexicon: Lexicon, counts: Counts) -> Lexicon:
    """Drop an entry from one sentence, unless that is the word alone or the two are spelt alike."""

    def is_shown(word: str) -> bool:
        first, *others = (pair.source for pair in counts.with_word[word])
        return first == (word,) or any(source != first for source in others)

    return {
        word: token
        for word, token in lexicon.items()
        if is_spelt_alike(word, token) or is_shown(word)
    }


def is_spelt_alike(word: str, token: str) -> bool:
    """Tell whether the two are alike as `blessed` and `bless` are, or `Ann` and `"ann"`."""
    ours, theirs = (re.sub(r"\W", "", text).casefold() for text in (word, token))
    return word == token or (bool(ours) and ours[:_STEM_LENGTH] == theirs[:_STEM_LENGTH])


def primitives_of(lexicon: Lexicon, counts: Counts) -> Lexicon:
    """Return the entries that name something, unlike a mark, or a role that a word only hints at.

    The word nearly always brings its token, and the token mostly has one of its words.
    """
    words_of = defaultdict(list)
    for word, token in lexicon.items():
        words_of[token].append(word)
    explained = {token: counts.share_explained(token, words) for token, words in words_of.items()}
    return {
        word: token
        for word, token in lexicon.items()
        if has_a_letter(token)
        and counts.together(word, token) >= NEARLY_ALWAYS * counts.words[word]
        and (is_spelt_alike(word, token) or explained[token] >= _MOSTLY)
    }


def within_frequency_limits(
    lexicon: Lexicon, pairs: Sequence[Pair], max_share: float, min_count: int
) -> Lexicon:
    """Return the entries whose word is in at most `max_share`, and at least `min_count`, pairs."""
    counts = Counter(word for pair in pairs for word in set(pair.source))
    return {
        word: token
        for word, token in lexicon.items()
        if min_count <= counts[word] <= max_share * len(pairs)
    }
