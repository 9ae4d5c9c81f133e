"""Training pairs joined end to end, so that long outputs are seen (Wu et al., 2023)."""

from collections.abc import Iterator, Sequence
from itertools import chain

from data_prep.augmenters.base import STRICT, Augmented, Copies, Request, augmenter, check_row_count
from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_SENTENCE_TOKENS
from data_prep.base.pairs import Pair

_LONGER = 3


def _groups(pairs: Sequence[Pair], request: Request) -> Iterator[list[Pair]]:
    """Yield the pairs in random groups of two or more, up to `_LONGER` times as long."""
    longest = _LONGER * max(len(pair.source) for pair in pairs)
    group: list[Pair] = []
    room = request.rng.randint(1, longest)
    for pair in request.rng.sample(pairs, len(pairs)):
        if len(group) > 1 and len(pair.source) > room:
            yield group
            group, room = [], request.rng.randint(1, longest)
        group.append(pair)
        room -= len(pair.source)
    if len(group) > 1:
        yield group


@augmenter("concat", STRICT, "concat's bound on length was chosen with knowledge of SCAN and COGS")
def _concat(request: Request, *, copies: Copies = 1) -> Augmented:
    """Join random pairs, so that each is part of `copies` new ones."""
    formats = request.target_format
    joinable = [pair for pair in request.pairs if formats.can_join(pair.target)]
    check_row_count(len(request.pairs) + copies * len(joinable) // 2)
    joined = [
        Pair(tuple(chain.from_iterable(pair.source for pair in group)), formats.join(group))
        for _ in range(copies if joinable else 0)
        for group in _groups(joinable, request)
    ]
    joined = [p for p in joined if max(len(p.source), len(p.target)) <= MAX_SENTENCE_TOKENS]
    if not joined:
        raise InputError(f"concat finds no two pairs to join within {MAX_SENTENCE_TOKENS:,} tokens")
    return Augmented([*request.pairs, *joined], facts={"new_rows": len(joined)})
