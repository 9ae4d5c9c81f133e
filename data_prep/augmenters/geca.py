"""GECA (Andreas, 2020): two fragments that fill one template may fill each other's others.

A fragment is a run of source words and at most one further run of target tokens. Its template
is the pair with a blank wherever either stands.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from data_prep.augmenters.base import (
    RECOMBINING,
    Augmented,
    Copies,
    Request,
    ShareOfRows,
    augmenter,
    check_row_count,
)
from data_prep.base.pairs import Pair, Sentence, spaced

_FRAGMENTS_TRIED = 2
# Pieces and sides are `spaced` text.
_Fragment = tuple[str, ...]
_BLANKS = "\n", "\t"


def _pieces(tokens: Sentence, longest: int) -> list[str]:
    runs = (tokens[at : at + n] for n in range(1, longest + 1) for at in range(len(tokens) - n + 1))
    return list(dict.fromkeys(map(spaced, runs)))


def _replaced(text: str, old: Iterable[str], new: Iterable[str]) -> str:
    for before, after in zip(old, new, strict=False):
        text = text.replace(before, after)
    return text


class _Rows:
    def __init__(self, request: Request, longest: int, max_count: int | None) -> None:
        pairs = request.analysis.pairs
        self.texts = [(spaced(pair.source), spaced(pair.target)) for pair in pairs]
        pieces = [[_pieces(side, longest) for side in pair[:2]] for pair in pairs]
        counts = Counter(piece for ours, theirs in pieces for piece in {*ours, *theirs})
        self._pieces = [
            [[p for p in side if max_count is None or counts[p] <= max_count] for side in sides]
            for sides in pieces
        ]
        # Two rows can share a template only if they share its source, which is quick to rule out.
        self._in_source: dict[int, set[str]] = defaultdict(set)
        self.with_piece: dict[str, list[int]] = defaultdict(list)
        for row, (source, _) in enumerate(self.texts):
            for piece in self._pieces[row][0]:
                self._in_source[hash(source.replace(piece, _BLANKS[0]))].add(piece)
                self.with_piece[piece].append(row)

    def template(self, row: int, fragment: _Fragment) -> tuple[str, ...]:
        return tuple(_replaced(side, fragment, _BLANKS) for side in self.texts[row])

    def fragments(self, row: int) -> Iterator[_Fragment]:
        """Yield the fragments that leave a blank on both sides, in a source that another fills."""
        (source, target), (ours, theirs) = self.texts[row], self._pieces[row]
        for piece in ours:
            if len(self._in_source[hash(source.replace(piece, _BLANKS[0]))]) > 1:
                if piece in target:
                    yield (piece,)
                words = set(piece.split())
                yield from ((piece, other) for other in theirs if words.isdisjoint(other.split()))


def _groups(request: Request, rows: _Rows) -> dict[_Fragment, list[tuple[_Fragment, ...]]]:
    """Return, for each fragment, the groups with which it fills some template."""
    fillers = defaultdict(list)
    for row in request.counted(range(len(rows.texts)), "finding templates"):
        for fragment in rows.fragments(row):
            fillers[hash(rows.template(row, fragment))].append(fragment)
    groups = defaultdict(list)
    for alike in dict.fromkeys(tuple(found) for found in fillers.values() if len(found) > 1):
        for fragment in alike:
            groups[fragment].append(alike)
    return groups


def _candidates(request: Request, rows: _Rows) -> Iterator[Pair]:
    others, rng = _groups(request, rows), request.rng
    sources, targets = (set(side) for side in zip(*rows.texts, strict=True))
    places = [
        (f, row) for f in others for row in rows.with_piece[f[0]] if f[-1] in rows.texts[row][1]
    ]
    rng.shuffle(places)
    for fragment, row in request.counted(places, "filling templates"):
        template = rows.template(row, fragment)
        group = rng.choice(others[fragment])
        drawn = rng.sample(group, min(_FRAGMENTS_TRIED + 1, len(group)))
        for other in [each for each in drawn if each != fragment][:_FRAGMENTS_TRIED]:
            source, target = (_replaced(side, _BLANKS, other) for side in template)
            if source not in sources and target not in targets:
                yield Pair.of(source, target)


@augmenter("geca", RECOMBINING)
def _geca(
    request: Request,
    *,
    piece_length: Annotated[int, Field(ge=1, le=10)] = 4,
    max_count: Copies | None = 50,
    rows: Copies = 1_000,
    share: ShareOfRows = 0.0,
) -> Augmented:
    """Exchange pieces that are in at most `max_count` pairs, and repeat new pairs to `share`."""
    found = _candidates(request, _Rows(request, piece_length, max_count))
    new = request.first_new(found, rows)
    times = max(1, round(share / (1 - share) * len(request.pairs) / max(len(new), 1)))
    check_row_count(len(request.pairs) + times * len(new))
    return request.with_new(
        new * times, "no two fragments that fill one template and give a new pair"
    )
