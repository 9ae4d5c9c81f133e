"""Names of several words, such as `new york`, which a target copies as a whole."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from data_prep.analysis.syntax import has_a_letter
from data_prep.base.pairs import Pair, Sentence

Joints = set[tuple[str, str]]
_LEAST_SHARE_COPIED = 0.9


def _find_joints(pairs: Sequence[Pair]) -> Joints:
    """Return the neighbouring words that nearly always stand side by side in the target too."""
    seen: Counter[tuple[str, str]] = Counter()
    copied: Counter[tuple[str, str]] = Counter()
    for pair in pairs:
        in_source = set(pairwise(pair.source))
        seen.update(in_source)
        copied.update(in_source.intersection(pairwise(pair.target)))
    joints = {
        two
        for two, count in copied.items()
        if count >= _LEAST_SHARE_COPIED * seen[two] and all(map(has_a_letter, two))
    }
    # Where targets repeat most of their sources, that is no sign of a name.
    return joints if sum(seen[two] for two in joints) < seen.total() / 4 else set()


def _joined(sentence: Sentence, joints: Joints) -> Sentence:
    units = list(sentence[:1])
    for two in pairwise(sentence):
        if two in joints:
            units[-1] += " " + two[1]
        else:
            units.append(two[1])
    return tuple(units)


def _with_names_joined(pair: Pair, joints: Joints) -> Pair:
    shared = joints.intersection(pairwise(pair.source), pairwise(pair.target))
    return Pair(_joined(pair.source, shared), _joined(pair.target, shared), pair.case)


def with_whole_names(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the pairs with each name of several words as one token, with spaces inside."""
    joints = _find_joints(list(dict.fromkeys(pairs)))
    return [_with_names_joined(pair, joints) if joints else pair for pair in pairs]


def with_names_apart(pair: Pair) -> Pair:
    return Pair.of(" ".join(pair.source), " ".join(pair.target), pair.case)


def count_names(joined: Collection[Pair]) -> Counter[str]:
    return Counter(
        unit for pair in joined for unit in set(pair.source) if " " in unit and unit in pair.target
    )
