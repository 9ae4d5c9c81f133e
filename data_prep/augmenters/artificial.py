"""Artificial primitives (Auersperger and Pecina, section 4): one pool of fresh pairs a class."""

from collections.abc import Sequence
from typing import NamedTuple

from data_prep.augmenters.base import STRICT, Augmented, Copies, Request, augmenter, check_row_count
from data_prep.augmenters.renaming import (
    Count,
    Share,
    Variants,
    Words,
    check_fresh_words,
    choose_primitives,
    fresh_names,
    primitives_in,
)
from data_prep.base.pairs import Pair, renamed


class Clauses(NamedTuple):
    """A pair that is two others joined, as `u word v`, with their targets end to end."""

    first: Pair
    link: str
    second: Pair
    # The second clause's target comes first.
    swapped: bool

    def joined(self, first: Pair, second: Pair) -> Pair:
        target = second.target + first.target if self.swapped else first.target + second.target
        return Pair((*first.source, self.link, *second.source), target)


def find_clauses(pairs: Sequence[Pair]) -> dict[Pair, Clauses]:
    """Return the pairs with just one reading as two clauses, since tokens can match by accident."""
    row_of = {pair.source: pair for pair in pairs}
    found = {}
    for pair in dict.fromkeys(pairs):
        source = pair.source
        candidates = (
            Clauses(first, link, second, swapped)
            for at, link in enumerate(source)
            if (first := row_of.get(source[:at])) and (second := row_of.get(source[at + 1 :]))
            for swapped in (False, True)
        )
        readings = [c for c in candidates if c.joined(c.first, c.second).target == pair.target]
        if len(readings) == 1:
            found[pair] = readings[0]
    links = {each.link for each in found.values()}
    return {p: each for p, each in found.items() if sum(word in links for word in p.source) == 1}


@augmenter("artificial", STRICT)
def _artificial(
    request: Request,
    *,
    variants: Variants = 75,
    copies: Copies = 10,
    primitives: Words | None = None,
    max_frequency: Share | None = None,
    min_count: Count = 0,
    by_clause: bool = False,
) -> Augmented:
    """Draw each pair `copies` times. A primitive stays itself as often as it takes any one name."""
    chosen = choose_primitives(request, primitives, max_frequency, min_count)
    check_fresh_words(len({request.analysis.classes[word] for word in chosen}), variants)
    check_row_count(len(request.pairs) * copies)
    pools: dict[str, list[tuple[str, str]]] = {}
    pool_of, origins = {}, {}
    for word in chosen:
        name = request.analysis.classes[word]
        if name not in pools:
            stem = request.hints.pool_names.get(word, f"{word}_like")
            (words,) = fresh_names([stem], variants, request.taken).values()
            (tokens,) = fresh_names([stem.upper()], variants, request.taken).values()
            pools[name] = list(zip(words, tokens, strict=True))
            origins.update(dict.fromkeys(words, word))
        pool_of[word] = pools[name]

    def drawn(pair: Pair) -> list[Pair]:
        # Two forms of one word, such as paint and painted, would merge into one fresh word.
        groups = primitives_in(pair, chosen).items()
        replaceable = [(group[0], token) for token, group in groups if len(group) == 1]
        rows = []
        for _ in range(copies):
            new_words: dict[str, str] = {}
            new_tokens: dict[str, str] = {}
            for word, token in replaceable:
                # Two primitives of one draw never take the same fresh pair.
                while choice := request.rng.randint(0, variants):
                    fresh_word, fresh_token = pool_of[word][choice - 1]
                    if fresh_word not in new_words.values():
                        new_words[word], new_tokens[token] = fresh_word, fresh_token
                        break
            rows.append(renamed(pair, new_words, new_tokens))
        return rows

    clauses = find_clauses(request.pairs) if by_clause else {}
    pairs = []
    for pair in request.pairs:
        if parts := clauses.get(pair):
            rows = map(parts.joined, drawn(parts.first), drawn(parts.second))
            pairs += [row._replace(case=pair.case) for row in rows]
        else:
            pairs += drawn(pair)
    lexicon = {word: token for pool in pools.values() for word, token in pool}
    found = {"rows_of_two_clauses": len(clauses)} if by_clause else {}
    return Augmented(pairs, origins, {"primitives": list(chosen), **found}, lexicon=lexicon)
