"""New pairs, each a training pair with one part replaced by another."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import product

from data_prep.augmenters.spans.parts import Part
from data_prep.base.pairs import EDGE, Pair, Sentence, neighbours

# How many spare words the host gives up at a seam, and the new part brings: the fewest first.
_SEAMS = sorted(product(range(3), repeat=2), key=sum)


def _grouped(parts: Iterable[Part], key: Callable[[Part], Hashable]) -> dict[Hashable, list[Part]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return groups


class Substituter:
    """It draws a shape and then one of its parts, so that rare structures get their turn."""

    def __init__(
        self,
        parts: Sequence[Part],
        pairs: Sequence[Pair],
        loose: float,
        even: float,
        rng: random.Random,
    ) -> None:
        self._parts, self._loose, self._even, self._rng = parts, loose, even, rng
        self._hosts = list(_grouped(parts, lambda part: part.surroundings).values())
        self._by_kind = by_kind = _grouped(parts, lambda part: part.kind)
        self._slots = {k: list(dict.fromkeys(p.slot for p in ps)) for k, ps in by_kind.items()}
        self._fillers: dict[Hashable, list[list[Part]]] = defaultdict(list)
        for kind, members in by_kind.items():
            for slot in self._slots[kind]:
                self._fillers[slot] += _grouped(members, lambda part: part.shape).values()
        self._neighbours = set(neighbours(pairs))

    @cached_property
    def _pairings(self) -> list[tuple[list[Part], list[Part]]]:
        """The parts in each slot, with those of each kind that it or a slot like it takes."""
        pairings = []
        for hosts in _grouped(self._parts, lambda part: part.slot).values():
            alike = {slot for kind in {host.kind for host in hosts} for slot in self._slots[kind]}
            kinds = (kind for kind, slots in self._slots.items() if not alike.isdisjoint(slots))
            pairings += [(hosts, self._by_kind[kind]) for kind in kinds]
        return pairings

    def draw(self) -> Pair | None:
        if not self._hosts:
            return None
        choice, rng = self._rng.choice, self._rng
        if self._even and rng.random() < self._even:
            host, new = map(choice, choice(self._pairings))
        else:
            host = choice(choice(self._hosts))
            slot = choice(self._slots[host.kind]) if rng.random() < self._loose else host.slot
            new = choice(choice(self._fillers[slot]))
        left, right = (self._seam(host, new, side) for side in (0, 1))
        return Pair(left[::-1] + new.words + right, host.target_with(new.tokens))

    def _seam(self, host: Part, new: Part, side: int) -> Sentence:
        """Return the words to the left (side 0) or right of the new part, nearest first.

        Spare words are dropped or brought along, so that the two that meet also do in training.
        """

        def outwards(part: Part) -> Sentence:
            return part.pair.source[part.end :] if side else part.pair.source[: part.start][::-1]

        for given_up, brought in _SEAMS:
            if given_up <= host.spare[side] and brought <= new.spare[side]:
                theirs, ours = outwards(new)[:brought], outwards(host)[given_up:]
                inner = (theirs or new.words[:: 1 if side else -1])[-1]
                outer = (ours + EDGE)[0]
                if ((inner, outer) if side else (outer, inner)) in self._neighbours:
                    return theirs + ours
        return outwards(host)
