"""Whether a training set shows that an edit of a source changes its target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice

from data_prep.analysis.counts import Counts
from data_prep.analysis.lexicon import FEWEST_PAIRS, NEARLY_ALWAYS, Meaning, evident_meaning
from data_prep.base.pairs import Pair, Sentence, spread_sample
from data_prep.sampling.edits import Edit

_SOURCES_SEARCHED = 2_000
_MINIMAL_PAIRS_READ = 50
_WORD_PAIRS_REMEMBERED = 2**18


class Evidence:
    """Two kinds count: a lexicon, and minimal pairs, which are sources that differ in one word."""

    def __init__(
        self,
        targets_of: Mapping[Sentence, Sequence[Sentence]],
        class_of: Callable[[str], Sequence[str]],
        given: Mapping[str, str],
    ) -> None:
        """The `given` entries of the lexicon take the place of those that the counts suggest."""
        self._targets_of, self._class_of, self._given = targets_of, class_of, given
        self._counts = Counts(Pair(s, t) for s, targets in targets_of.items() for t in targets)
        self._meaning = cache(self._find_meaning)
        self._fits_its_class = cache(self._find_if_it_fits_its_class)
        self._contrast = lru_cache(_WORD_PAIRS_REMEMBERED)(self._find_contrast)

    def entry(self, word: str) -> str | None:
        """Return the target token that the word can be trusted to give."""
        meaning = self._meaning(word)
        return meaning.entry if meaning else None

    def supports(self, edit: Edit, source: Sentence, target: Sentence) -> bool:
        if edit.old and edit.new and not self._fits_its_class(edit.new):
            return False
        old_token, new_token = (self._given.get(word or "") for word in (edit.old, edit.new))
        if old_token and old_token == new_token:
            return False
        return self._lexicon_supports(edit, source, target) or self._contrast(edit.old, edit.new)

    def _lexicon_supports(self, edit: Edit, source: Sentence, target: Sentence) -> bool:
        """Tell whether the new word brings a new token, and the old one takes its own away."""
        if edit.new and self.entry(edit.new) in (None, *target):
            return False
        if edit.old is None:
            return True
        lost = self.entry(edit.old)
        if lost not in target:
            return False
        # A synonym would give the same token. After a deletion, so could any word that is left.
        others = (edit.new,) if edit.new else edit.applied_to(source)
        return not any(lost in meaning.tokens for meaning in map(self._meaning, others) if meaning)

    def _find_meaning(self, word: str) -> Meaning | None:
        if token := self._given.get(word):
            return Meaning(frozenset([token]), token)
        return evident_meaning(self._counts, word)

    def _find_contrast(self, old: str | None, new: str | None) -> bool:
        """Tell whether the two words' minimal pairs differ in target. None stands for no word."""
        if old is None or (new and self._counts.words[new] < self._counts.words[old]):
            old, new = new, old
        assert old
        pairs = list(islice(self._minimal_pairs(old, new), _MINIMAL_PAIRS_READ))
        changed = sum(set(ours).isdisjoint(theirs) for ours, theirs in pairs)
        return changed >= max(FEWEST_PAIRS, NEARLY_ALWAYS * len(pairs))

    def _minimal_pairs(
        self, word: str, other: str | None
    ) -> Iterator[tuple[Sequence[Sentence], Sequence[Sentence]]]:
        """Yield the targets of a source with `word`, and those of the same source with `other`."""
        pairs = spread_sample(self._counts.with_word.get(word, []), _SOURCES_SEARCHED)
        for source in dict.fromkeys(pair.source for pair in pairs):
            edited = Edit(source.index(word), word, other).applied_to(source)
            if edited in self._targets_of:
                yield self._targets_of[source], self._targets_of[edited]

    def _find_if_it_fits_its_class(self, word: str) -> bool:
        """Tell whether others of its class, in its place, give targets that look like its own.

        A rare word's class is a guess, and in the wrong places negatives would drag it away.
        """
        if self._counts.words[word] >= FEWEST_PAIRS or word in self._given:
            return True
        alike = [
            _differ_in_one_token(ours[0], theirs[0])
            for other in self._class_of(word)
            if other != word
            for ours, theirs in self._minimal_pairs(word, other)
        ]
        return 2 * sum(alike) > len(alike)


def _differ_in_one_token(first: Sentence, second: Sentence) -> bool:
    if len(first) != len(second):
        return False
    return len({(a, b) for a, b in zip(first, second, strict=True) if a != b}) <= 1
