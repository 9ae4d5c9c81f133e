"""The lists in a target, such as a query's tables and conditions, found from the targets alone."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, combinations, pairwise
from operator import itemgetter

from data_prep.analysis.syntax import Syntax
from data_prep.augmenters.modifiers.separators import joiners_and_borders, split
from data_prep.base.pairs import Sentence

# A separator, or all the tokens between two of them.
Piece = Sentence
Pieces = tuple[Piece, ...]
# How many pieces stand on the wrong side of an item, by training's order and then by the alphabet.
_Disorder = tuple[int, int]


class Lists:
    def __init__(
        self, targets: Sequence[Sentence], syntax: Syntax, spoken: Collection[str]
    ) -> None:
        """The `spoken` tokens stand for a word of the source."""
        joiners, borders = joiners_and_borders(targets)
        marks = {
            t for target in targets for t in target if syntax.change(t) and syntax.is_syntax(t)
        }
        separators = joiners | borders | marks
        self._joiners, self._marks = set(zip(joiners - marks)), set(zip(joiners | marks))
        self._syntax = syntax
        self._split = cache(lambda target: split(target, separators))
        self.pieces = cache(lambda target: frozenset(self._content(self._split(target))))
        rows = list(map(self._split, targets))
        self._seams = {two for row in rows for two in pairwise(row)}
        self.joiner_of: dict[Piece, Piece] = {}
        # One with a meaning of its own, as OR has beside AND, cannot just be given another item.
        self._barred = {joiner for joiner in self._joiners if joiner[0] in spoken}
        uses = Counter(piece for row in rows for piece in row if piece in self._joiners)
        for joiner, _ in uses.most_common():
            beside = (piece for two in self._seams if joiner in two for piece in two)
            items = {piece for piece in beside if piece[0] not in separators}
            if len(items & self.joiner_of.keys()) > len(items) / 2:
                self._barred.add(joiner)
            elif joiner not in self._barred:
                self.joiner_of = dict.fromkeys(items, joiner) | self.joiner_of
        self._before = Counter(two for row in rows for two in combinations(self._content(row), 2))

    def _content(self, row: Pieces) -> list[Piece]:
        return [piece for piece in row if piece not in self._marks]

    def is_simple(self, target: Sentence) -> bool:
        """Tell whether it holds no other target and no nested list, where an item might belong."""
        row = self._split(target)
        if target[0] in target[1:] or not self._barred.isdisjoint(row):
            return False
        depths = [0, *accumulate(sum(map(self._syntax.change, piece)) for piece in row)]
        for joiner in self._joiners:
            at = [n for n, piece in enumerate(row) if self.joiner_of.get(piece, piece) == joiner]
            if at and max(depths[n] for n in at) > min(depths[at[0] : at[-1] + 1]):
                return False
        return len(self.pieces(target)) == len(self._content(row))

    def added(self, target: Sentence, items: Collection[Piece]) -> Sentence | None:
        """Return the target with the items, in the order that most training targets have."""
        row = list(self._split(target))
        for item in sorted(items):
            if not (places := list(self._places(row, item))):
                return None
            _, at, pieces = min(places, key=itemgetter(0))
            row[at:at] = pieces
        return tuple(chain.from_iterable(row))

    def _places(self, row: list[Piece], item: Piece) -> Iterator[tuple[_Disorder, int, Pieces]]:
        """Yield each place for the item, after its disorder and before the pieces to put there."""
        joiner, against, unsorted = self.joiner_of.get(item), 0, 0
        for at, piece in enumerate(row):
            if piece in self._marks:
                continue
            in_front = against, unsorted
            lead = self._before[item, piece] - self._before[piece, item]
            against += (lead > 0) - (lead < 0)
            unsorted += (piece > item) - (piece < item)
            if joiner and self.joiner_of.get(piece) == joiner:
                # A piece that only ever ends a list may hold the start of the next clause.
                if (piece, joiner) in self._seams:
                    yield (against, unsorted), at + 1, (joiner, item)
                if (joiner, piece) in self._seams:
                    yield in_front, at, (item, joiner)

    def removed(self, target: Sentence, items: Collection[Piece]) -> Sentence | None:
        row = list(self._split(target))
        for item in sorted(items):
            at, joiner = row.index(item), self.joiner_of[item]
            if row[at + 1 : at + 2] == [joiner]:
                del row[at : at + 2]
            elif row[at - 1 : at] == [joiner]:
                del row[at - 1 : at + 1]
            else:
                return None
        return tuple(chain.from_iterable(row))
