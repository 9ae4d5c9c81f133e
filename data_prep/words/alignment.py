"""Word alignment by IBM model 1, for data in which a word does not always give one token."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product

from data_prep.base.pairs import Pair, Sentence
from data_prep.words.lexicon import Lexicon

_ROUNDS = 8
_LEAST_POSTERIOR, _LEAST_LIFT, _LEAST_SHARE_LINKED = 0.5, 1.5, 0.5

_Bags = tuple[Sentence, Sentence]


def _model_1(rows: Iterable[_Bags]) -> dict[str, dict[str | None, float]]:
    """table[a][b] = p(a | b), for a of the first side and b of the second, or None."""
    from nltk.translate import AlignedSent, IBMModel1

    rows = [row for row in rows if row[0]]
    table: dict[str, dict[str | None, float]] = defaultdict(dict)
    if rows:
        model = IBMModel1([AlignedSent(*map(list, row)) for row in rows], _ROUNDS)
        for ours, theirs in rows:
            for a, b in product(ours, (None, *theirs)):
                table[a][b] = model.translation_table[a][b]
    return table


class Aligner:
    def __init__(self, pairs: Sequence[Pair], is_syntax: Callable[[str], bool]) -> None:
        self._is_syntax = is_syntax
        self._rows = list(dict.fromkeys(map(self._bags, pairs)))
        self._words = Counter(word for words, _ in self._rows for word in words)
        self._tokens = Counter(token for _, tokens in self._rows for token in tokens)
        self._together = Counter((w, t) for ws, ts in self._rows for w in ws for t in ts)
        self._training = list(map(self._without_copies, self._rows))
        self._word_given = _model_1(self._training)

    def _bags(self, pair: Pair) -> _Bags:
        tokens = {token for token in pair.target if not self._is_syntax(token)}
        return tuple(sorted(set(pair.source))), tuple(sorted(tokens))

    def _keeps_its_spelling(self, word: str) -> bool:
        return self._together[word, word] >= _LEAST_SHARE_LINKED * self._words[word]

    def _without_copies(self, row: _Bags) -> _Bags:
        """A token that copies a word needs no other, and being rare would collect them."""
        copied = {word for word in row[0] if word in row[1] and self._keeps_its_spelling(word)}
        return tuple(w for w in row[0] if w not in copied), tuple(
            t for t in row[1] if t not in copied
        )

    def _link(self, word: str, tokens: Sentence) -> str | None:
        if word in tokens and self._keeps_its_spelling(word):
            return word
        likelihood = self._word_given[word]
        tokens = tuple(token for token in tokens if token in likelihood)
        best = max((None, *tokens), key=likelihood.__getitem__)
        total = sum(likelihood[token] for token in (None, *tokens))
        if best is None or likelihood[best] < _LEAST_POSTERIOR * total:
            return None
        # A token that is as common without the word says nothing of it.
        lift = self._together[word, best] / self._words[word] * len(self._rows) / self._tokens[best]
        return best if lift >= _LEAST_LIFT else None

    def links(self, pair: Pair) -> list[str | None]:
        """For each word of a training source, its token, if one is likelier than all the rest."""
        _, tokens = self._bags(pair)
        return [self._link(word, tokens) for word in pair.source]

    def lexicon(self) -> Lexicon:
        """Words for which both directions agree on one token, in half of their rows or more."""
        token_given = _model_1((tokens, words) for words, tokens in self._training)
        agreed: dict[str, Counter[str]] = defaultdict(Counter)
        for words, tokens in self._rows:
            for word in words:
                token = self._link(word, tokens)
                likelihood = token_given[token or ""]
                if token and word == max((None, *words), key=lambda w: likelihood.get(w, 0)):
                    agreed[word][token] += 1
        lexicon = {word: word for word in self._words if self._keeps_its_spelling(word)}
        for word, counts in agreed.items():
            token, rows = counts.most_common(1)[0]
            # One row is evidence only if it is the token's only one too.
            if rows >= max(_LEAST_SHARE_LINKED * self._words[word], min(2, self._tokens[token])):
                lexicon.setdefault(word, token)
        return dict(sorted(lexicon.items()))
