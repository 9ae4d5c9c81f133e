"""Which fillers a slot may take, judged from those that training shows in it and in others."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

# A slot, and what stands in it.
Filling = tuple[Hashable, str]

# A slot takes another's fillers if it has been seen with this share of them.
_LEAST_SHARE_TAKEN = 0.7
_FEWEST_SHARED = 2
# A rare slot has shown few of the fillers that it takes, but we assume no fewer than this share.
_LEAST_COVERAGE = 0.4
_MOST_EXPECTED_IF_UNSEEN = 2
_LEAST_SHARE_OF_CHANCE = 0.5


class Slots:
    """A table of how often each filler stands in each slot."""

    def __init__(self, fillings: Iterable[Filling]) -> None:
        self.cells = Counter(fillings)
        self._fillers: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self._slots: dict[str, list[Hashable]] = defaultdict(list)
        for (slot, filler), count in self.cells.items():
            self._fillers[slot][filler] = count
            self._slots[filler].append(slot)
        self._verdicts = dict.fromkeys(self.cells, True)

    def fits(self, filling: Filling) -> bool:
        """Tell whether the slot has the filler, or only by chance lacks what a like slot has."""
        if filling not in self._verdicts:
            slot, filler = filling
            others = self._slots.get(filler, ()) if slot in self._fillers else ()
            self._verdicts[filling] = any(
                self._is_as_wide_as(slot, other) and not self._would_have_shown(slot, other, filler)
                for other in others
            )
        return self._verdicts[filling]

    def _would_have_shown(self, slot: Hashable, other: Hashable, filler: str) -> bool:
        share = self._fillers[other][filler] / self._fillers[other].total()
        return share * self._fillers[slot].total() > _MOST_EXPECTED_IF_UNSEEN

    def _is_as_wide_as(self, slot: Hashable, other: Hashable) -> bool:
        """Compare their fillers, allowing for how much of its range the slot has shown."""
        ours, theirs = self._fillers[slot], self._fillers[other]
        shared = len(ours.keys() & theirs.keys())
        if shared < _FEWEST_SHARED:
            return False
        # The estimate of Good (1953).
        coverage = 1 - sum(count == 1 for count in ours.values()) / ours.total()
        return shared / (len(theirs) - 1) >= _LEAST_SHARE_TAKEN * max(coverage, _LEAST_COVERAGE)

    @cached_property
    def is_free(self) -> bool | None:
        """Whether any filler seems to go with any slot. None if too few of them recur to tell.

        If they combined freely, about as many combinations would be seen just once as chance
        would put into the table's empty cells (Good, 1953).
        """
        rows, columns = _margins(self.cells)
        cells = {(s, f): n for (s, f), n in self.cells.items() if rows[s] > 1 and columns[f] > 1}
        rows, columns = _margins(cells)
        if len(rows) < 2 or len(columns) < 2:
            return None
        total = rows.total()
        in_empty_cells = total - sum(rows[s] * columns[f] for s, f in cells) / total
        seen_once = sum(count == 1 for count in cells.values())
        return seen_once >= _LEAST_SHARE_OF_CHANCE * in_empty_cells

    def goes_with_all(self, filling: Filling) -> bool:
        """Tell whether the slot or the filler is the table's only one, beside several others."""
        slots, fillers = self._fillers.keys(), self._slots.keys()
        is_alone = slots == {filling[0]} or fillers == {filling[1]}
        return is_alone and len(self.cells) > 1


def _margins(cells: Mapping[Filling, int]) -> tuple[Counter[Hashable], Counter[str]]:
    rows: Counter[Hashable] = Counter()
    columns: Counter[str] = Counter()
    for (slot, filler), count in cells.items():
        rows[slot] += count
        columns[filler] += count
    return rows, columns
