"""The items that each modifier adds, learnt from targets that differ in just that modifier."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product

from data_prep.augmenters.modifiers.lists import Lists, Piece
from data_prep.base.pairs import Progress, Sentence, no_progress

_Items = frozenset[Piece]
_ROUNDS = 3
# Each is compared with every other.
MOST_TARGETS = 1_000


def _is_rival(piece: Piece, item: Piece, token: str) -> bool:
    """Tell whether the piece is the item itself, or the same condition with another value."""
    if len(piece) != len(item) or len(item) == 1:
        return piece == item
    return all(ours in (theirs, token) for ours, theirs in zip(item, piece, strict=True))


class Meanings:
    """A modifier is named by its token. It may add more items to one target than to another."""

    def __init__(
        self,
        tokens: Mapping[Sentence, Sequence[set[str]]],
        lists: Lists,
        allows: Callable[[Sentence], bool],
        progress: Progress = no_progress,
    ) -> None:
        """`tokens` has, for each target, the modifiers of each of its sources."""
        self._tokens, self._lists, self._allows = tokens, lists, allows
        self.items: dict[str, list[_Items]] = {}
        self._votes: Counter[tuple[str, _Items]] = Counter()
        self._hosts: dict[tuple[str, _Items], list[Sentence]] = defaultdict(list)
        targets = list(filter(lists.is_simple, tokens))
        known: dict[Sentence, None] = {}
        # A target without a known modifier may differ from a third in just an unknown one.
        for number in range(_ROUNDS):
            progress(f"modifiers: comparing targets, round {number + 1} of {_ROUNDS}")
            if number:
                shorter = (self.without(old, token) for old in known for token in self.items)
                unknown = (new for new in shorter if new and new not in known)
                targets = list(dict.fromkeys(islice(unknown, MOST_TARGETS)))
            self._compare(targets)
            self._choose()
            known |= dict.fromkeys(targets)

    def _compare(self, targets: Sequence[Sentence]) -> None:
        shorts, longs = ([(t, self._lists.pieces(t)) for t in ts] for ts in (targets, self._tokens))
        for (short, few), (long, many) in product(shorts, longs):
            if few < many:
                new = (tokens.difference(short) for tokens in self._tokens[long])
                if only := [token for tokens in new if len(tokens) == 1 for token in tokens]:
                    # It counts against the items if training puts them elsewhere than we do.
                    vote = 1 if self._lists.added(short, many - few) == long else -1
                    for token in only:
                        self._votes[token, many - few] += vote
                        self._hosts[token, many - few].append(short)

    def _choose(self) -> None:
        """Keep each modifier's fewest items, since any further ones come from some other word."""
        self.items, votes = {}, +self._votes
        for token, items in sorted(votes, key=lambda key: (len(key[1]), -votes[key])):
            if not all(self.with_(host, token) for host in self._hosts[token, items]):
                self.items.setdefault(token, []).append(items)

    def with_(self, target: Sentence, token: str) -> Sentence | None:
        """Return the target with the fewest of the modifier's items that will do."""
        pieces = self._lists.pieces(target)
        fitting = (
            items
            for items in self.items.get(token, [])
            if not any(_is_rival(piece, item, token) for item in items for piece in pieces)
        )
        longer = (self._lists.added(target, items) for items in fitting)
        return next((new for new in longer if new and self._allows(new)), None)

    def without(self, target: Sentence, token: str) -> Sentence | None:
        """Return the target without the most items that adding the modifier would bring back."""
        for items in filter(self._lists.pieces(target).issuperset, self.items.get(token, [])[::-1]):
            new = self._lists.removed(target, items)
            if new and self._allows(new) and self.with_(new, token) == target:
                return new
        return None
