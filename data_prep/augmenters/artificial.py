"""Artificial primitives (Auersperger and Pecina, section 4): one pool of fresh pairs a class."""

from data_prep.augmenters.base import (
    Augmented,
    Augmenter,
    Request,
    check_row_count,
    fresh_names,
    primitives_in,
    renamed,
)


def _artificial(request: Request) -> Augmented:
    """Each row is drawn `copies` times; a primitive stays itself as often as any fresh pair."""
    check_row_count(len(request.pairs) * request.copies)
    pools: dict[str, list[tuple[str, str]]] = {}
    pool_of, origins = {}, {}
    for word in request.primitives:
        name = request.classes[word]
        if name not in pools:
            stem = request.pool_names.get(word, f"{word}_like")
            (words,) = fresh_names([stem], request.variants, request.taken).values()
            (tokens,) = fresh_names([stem.upper()], request.variants, request.taken).values()
            pools[name] = list(zip(words, tokens, strict=True))
            origins.update(dict.fromkeys(words, word))
        pool_of[word] = pools[name]

    pairs = []
    for pair in request.pairs:
        # Two forms of one word, such as paint and painted, would merge into one fresh word.
        groups = primitives_in(pair, request.primitives).items()
        replaceable = [(group[0], token) for token, group in groups if len(group) == 1]
        for _ in range(request.copies):
            new_words: dict[str, str] = {}
            new_tokens: dict[str, str] = {}
            for word, token in replaceable:
                # Two primitives of a row never take the same fresh pair.
                while choice := request.rng.randint(0, request.variants):
                    fresh_word, fresh_token = pool_of[word][choice - 1]
                    if fresh_word not in new_words.values():
                        new_words[word], new_tokens[token] = fresh_word, fresh_token
                        break
            pairs.append(renamed(pair, new_words, new_tokens))
    return Augmented(pairs, origins)


ARTIFICIAL = Augmenter(_artificial, variants=75, copies=10)
