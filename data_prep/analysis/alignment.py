"""Word alignment by IBM model 1, for data in which a word does not always give one token."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from data_prep.analysis.counts import Counts
from data_prep.analysis.lexicon import Lexicon
from data_prep.analysis.syntax import Syntax
from data_prep.base.pairs import Pair, Progress, Sentence

if TYPE_CHECKING:
    from data_prep.analysis.model_1 import Model1

_LEAST_POSTERIOR = 0.5
_LEAST_LIFT = 1.5
_LEAST_SHARE_LINKED = 0.5

# The distinct words and tokens of a pair.
_Bags = tuple[Sentence, Sentence]


class Aligner:
    def __init__(self, counts: Counts, syntax: Syntax, progress: Progress) -> None:
        self._counts, self._progress = counts, progress
        self._content = {token for token in counts.tokens if not syntax.is_syntax(token)}
        self._rows = Counter(map(self._bags, counts.pairs))
        self._training = list(map(self._without_copies, self._rows))
        self._word_given = self._trained(self._training, "words to tokens")

    def _trained(self, rows: Iterable[_Bags], direction: str) -> "Model1":
        from data_prep.analysis.model_1 import Model1

        return Model1(rows, lambda step: self._progress(f"aligning {direction}, {step}"))

    def _bags(self, pair: Pair) -> _Bags:
        tokens = self._content.intersection(pair.target)
        return tuple(sorted(set(pair.source))), tuple(sorted(tokens))

    def _without_copies(self, row: _Bags) -> _Bags:
        """Leave out copied words, whose rare tokens would otherwise collect the other words."""
        words, tokens = row
        copy_of = self._counts.copies
        copied = {word: copy_of[word] for word in words if copy_of.get(word) in tokens}
        return (
            tuple(word for word in words if word not in copied),
            tuple(token for token in tokens if token not in copied.values()),
        )

    def _links(self, words: Sentence, tokens: Sentence) -> list[str | None]:
        likelihoods = self._word_given.probabilities(words, tokens)
        # cumsum adds in order, so a tie falls the same way on any CPU.
        is_sure = likelihoods.max(1) >= _LEAST_POSTERIOR * likelihoods.cumsum(1)[:, -1]
        links: list[str | None] = []
        for word, best, sure in zip(words, likelihoods.argmax(1), is_sure, strict=True):
            if (copy := self._counts.copies.get(word)) in tokens:
                links.append(copy)
            elif best and sure and self._counts.lift(word, tokens[best - 1]) >= _LEAST_LIFT:
                links.append(tokens[best - 1])
            else:
                links.append(None)
        return links

    def links(self, pair: Pair) -> list[str | None]:
        """Return each source word's token, where one is likelier than all the rest together."""
        return self._links(pair.source, self._bags(pair)[1])

    def lexicon(self) -> Lexicon:
        """Return the links on which both directions agree, in half of a word's pairs or more."""
        token_given = self._trained((row[::-1] for row in self._training), "tokens to words")
        agreed: dict[str, Counter[str]] = defaultdict(Counter)
        for (words, tokens), pairs in self._rows.items():
            best = token_given.probabilities(tokens, words).argmax(1)
            word_of = {token: words[at - 1] for token, at in zip(tokens, best, strict=True) if at}
            for word, token in zip(words, self._links(words, tokens), strict=True):
                if token and word_of.get(token) == word:
                    agreed[word][token] += pairs
        counts = self._counts
        lexicon = {word: token for word, token in counts.copies.items() if token in self._content}
        for word, links in agreed.items():
            token, pairs = links.most_common(1)[0]
            # One pair is evidence only if it is the token's only one too.
            if pairs >= max(_LEAST_SHARE_LINKED * counts.words[word], min(2, counts.tokens[token])):
                lexicon.setdefault(word, token)
        return dict(sorted(lexicon.items()))
