"""Artificial primitives (Auersperger and Pecina, section 4): one pool of fresh pairs a class."""

from data_prep.augmenters.base import STRICT, Augmented, Copies, Request, augmenter, check_row_count
from data_prep.augmenters.clauses import find_clauses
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
    """Each row is drawn `copies` times; a primitive stays itself as often as any fresh pair."""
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
