"""Whether some words and some tokens account for each other, as they do in training."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from data_prep.analysis.counts import Counts
from data_prep.analysis.lexicon import FEWEST_PAIRS, NEARLY_ALWAYS, Lexicon, evident_meaning

# A pattern that chance would give more often than this is no evidence.
_MOST_CHANCE = 0.01
_LIKELY = 0.65
_LEAST_LIFT = 1.5


class Cues:
    """A token's cues are the words that make it likely, and say more of it than of any other."""

    def __init__(self, counts: Counts, lexicon: Lexicon) -> None:
        self._counts = counts
        self._tokens_of = {word: self._find_best_tokens(word) for word in counts.words}
        cues = defaultdict(set)
        for word, tokens in self._tokens_of.items():
            for token in tokens:
                cues[token].add(word)
        for word, token in lexicon.items():
            cues[token].add(word)
        # The tokens that seldom come without a cue.
        self._cues = {
            token: cues[token]
            for token in counts.tokens
            if counts.share_explained(token, cues[token]) >= NEARLY_ALWAYS
        }
        self._sure = {word for word in counts.words if self._is_sure(word)}
        self._forms = cache(self._find_forms)
        self._decides = cache(self._find_if_it_decides)

    def _find_best_tokens(self, word: str) -> set[str]:
        counts = self._counts
        pairs = counts.words[word]
        dice = {
            token: together / (pairs + counts.tokens[token])
            for token, together in counts.tokens_beside(word).items()
            if together >= _LIKELY * pairs and counts.lift(word, token) >= _LEAST_LIFT
        }
        best = max(dice.values(), default=0)
        return {token for token in dice if dice[token] >= NEARLY_ALWAYS * best}

    def _is_sure(self, word: str) -> bool:
        """Tell whether the word nearly always brings one of its tokens, and not by chance."""
        counts, meaning = self._counts, evident_meaning(self._counts, word)
        if meaning is None or meaning.tokens.isdisjoint(self._tokens_of[word]):
            return False
        return (counts.tokens[meaning.entry] / len(counts.pairs)) ** counts.words[
            word
        ] < _MOST_CHANCE

    def unmatched(self, words: Collection[str], tokens: Collection[str]) -> set[str]:
        """Return the sure words that lack their token, and the tokens that lack a cue."""
        sure, spoken = self._sure.intersection(words), self._cues.keys() & tokens
        lone_words = {word for word in sure if self._tokens_of[word].isdisjoint(tokens)}
        return lone_words | {token for token in spoken if self._cues[token].isdisjoint(words)}

    def are_understood(self, tokens: Iterable[str]) -> bool:
        """Tell whether each token has cues, or is common enough for us to know that it has none."""
        return all(t in self._cues or self._counts.tokens[t] >= FEWEST_PAIRS for t in tokens)

    def forms_are_decided(self, words: Collection[str], tokens: Collection[str]) -> bool:
        """Tell whether, for each word with several forms, another word decides the one in `tokens`.

        In `she walked NOW`, no single word decides between `walk` and `walks`, so we cannot tell
        what else the form depends on.
        """
        for word in set(words):
            if forms := self._forms(word):
                used = forms.intersection(tokens)
                if not used or not all(any(self._decides(w, word, t) for w in words) for t in used):
                    return False
        return True

    def _find_forms(self, word: str) -> set[str]:
        """Return the tokens that only this word gives, if it always gives one of several."""
        counts = self._counts
        beside, pairs = counts.tokens_beside(word), counts.with_word.get(word, [])
        forms = {t for t, n in beside.items() if n > 1 and n >= NEARLY_ALWAYS * counts.tokens[t]}
        if any(beside[token] >= NEARLY_ALWAYS * len(pairs) for token in forms):
            return set()
        covered = sum(not forms.isdisjoint(pair.target) for pair in pairs)
        return forms if covered >= NEARLY_ALWAYS * len(pairs) else set()

    def _find_if_it_decides(self, other: str, word: str, form: str) -> bool:
        counts = self._counts
        with_both = [pair for pair in counts.with_word[word] if other in pair.source]
        chance = (counts.together(word, form) / counts.words[word]) ** len(with_both)
        return chance < _MOST_CHANCE and all(form in pair.target for pair in with_both)
