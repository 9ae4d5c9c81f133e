"""The parts of a target without a tree: a run of a span's own tokens, once or repeated."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from math import gcd
from sys import intern

from data_prep.analysis.classes import Classes
from data_prep.analysis.lexicon import Lexicon
from data_prep.augmenters.spans.parts import Part
from data_prep.base.pairs import Pair, Sentence, spaced

_LONGEST_SPAN = 4


def _root(run: Sentence) -> Sentence:
    """Return the shortest piece that gives the run when repeated."""
    return next(run[:n] for n in range(1, len(run) + 1) if run[:n] * (len(run) // n) == run)


def _spans(pair: Pair, lexicon: Lexicon) -> Iterator[tuple[int, int, Sentence, int]]:
    """Yield each span whose tokens stand in runs of one root, and the roots that divide all."""
    present = set(pair.target)
    links = [lexicon[word] if lexicon.get(word) in present else None for word in pair.source]
    for start in range(len(links)):
        for end in range(start + 1, min(start + _LONGEST_SPAN, len(links)) + 1):
            own = set(links[start:end]) - {None}
            if own and own.isdisjoint(links[:start] + links[end:]):
                runs = {
                    tuple(run) for is_own, run in groupby(pair.target, own.__contains__) if is_own
                }
                root, *others = set(map(_root, runs))
                if not others:
                    yield start, end, root, gcd(*(len(run) // len(root) for run in runs))


def _gaps(spaced_target: str, piece: Sentence) -> tuple[Sentence, ...]:
    """Return the tokens around the piece, interned, since new strings would take gigabytes."""
    return tuple(tuple(map(intern, gap.split())) for gap in spaced_target.split(spaced(piece)))


def repeated_pieces(pairs: Iterable[Pair], lexicon: Lexicon, classes: Classes) -> list[Part]:
    """Return the parts. A span stands for as many roots as every one of its pairs allows."""
    found = [(pair, list(_spans(pair, lexicon))) for pair in pairs]
    times: dict[tuple[Sentence, Sentence], int] = {}
    for pair, spans in found:
        for start, end, root, most in spans:
            key = pair.source[start:end], root
            times[key] = gcd(times.get(key, 0), most)
    parts = []
    for pair, spans in found:
        kinds = tuple(classes.get(word, word) for word in pair.source)
        # A word outside the lexicon may do anything to the target, so it is a shape of its own.
        shapes = tuple(classes.get(word, word) if word in lexicon else word for word in pair.source)
        # Any words can be copied, so such a target does not show which may replace which.
        is_a_copy = sum(token in pair.source for token in pair.target) > len(pair.target) / 2
        gaps = cache(partial(_gaps, spaced(pair.target)))
        for start, end, root, _ in spans:
            piece = root * times[pair.source[start:end], root]
            kind, slot = kinds[start:end], (kinds[max(start - 1, 0) : start], kinds[end : end + 1])
            if is_a_copy:
                slot = kind, ()
            shape, around = shapes[start:end], (shapes[:start], shapes[end:])
            parts.append(Part(pair, start, end, piece, gaps(piece), kind, slot, shape, around))
    return parts
