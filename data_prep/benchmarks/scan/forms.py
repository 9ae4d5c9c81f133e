"""SCAN's target formats."""

from data_prep.base.pairs import Sentence
from data_prep.formats import TARGET_FORMATS, UNCONVERTED, TargetFormat

_END = "|"
_TIMES = {"twice": 2, "thrice": 3}


def _repeat_lengths(command: Sentence) -> list[int]:
    """Return how many actions each repeat of each phrase has, in the order of the target."""
    for conjunction, order in ("and", 1), ("after", -1):
        if conjunction in command:
            at = command.index(conjunction)
            first, second = (command[:at], command[at + 1 :])[::order]
            return _repeat_lengths(first) + _repeat_lengths(second)
    if command[-1] in _TIMES:
        return _repeat_lengths(command[:-1]) * _TIMES[command[-1]]
    actions = sum(word not in ("turn", "around") for word in command)
    return [actions * 4 if "around" in command else actions]


def _marked(target: Sentence, source: Sentence) -> Sentence:
    lengths = _repeat_lengths(source)
    if sum(lengths) != len(target):
        raise ValueError("the target does not have the length that SCAN gives its source")
    marked, start = Sentence(), 0
    for length in lengths:
        marked += (*target[start : start + length], _END)
        start += length
    return marked


def _decoded(output: Sentence, source: Sentence) -> Sentence:
    """Drop the marks. An output of the right length with misplaced marks does not convert."""
    actions = tuple(token for token in output if token != _END)
    try:
        return actions if _marked(actions, source) == output else (UNCONVERTED, *actions)
    except (IndexError, ValueError):
        return actions


FORMATS = TARGET_FORMATS | {
    "marked": TargetFormat(
        mark=_marked,
        decode=_decoded,
        caveat="the marked target format was written with knowledge of SCAN, and shows in "
        "training where each repeat ends",
    )
}
