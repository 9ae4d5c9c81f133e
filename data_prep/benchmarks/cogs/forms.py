"""COGS's target formats."""

from functools import partial

from data_prep.base.pairs import Sentence
from data_prep.benchmarks.cogs.terms import from_short, is_primitive, joined, to_short
from data_prep.benchmarks.cogs.trees import from_flat, from_tree, to_flat, to_tree
from data_prep.formats import TargetFormat, exactly_decoded


def _can_join(target: Sentence) -> bool:
    return not is_primitive(target)


_CAVEAT = "the {} target format was written with knowledge of COGS"
_TREE = TargetFormat(
    to_tree, partial(exactly_decoded, to_tree, from_tree), caveat=_CAVEAT.format("tree")
)
FORMATS = {
    "plain": TargetFormat(join=joined, can_join=_can_join),
    "short": TargetFormat(
        to_short,
        partial(exactly_decoded, to_short, from_short),
        join=lambda pairs: to_short(joined(pairs)),
        can_join=_can_join,
        caveat=_CAVEAT.format("short"),
    ),
    "tree": _TREE,
    "flat": TargetFormat(
        to_flat,
        partial(exactly_decoded, to_flat, from_flat),
        caveat=_CAVEAT.format("flat") + ", and leaves the nesting to its converter",
        bracketed=_TREE,
    ),
}
