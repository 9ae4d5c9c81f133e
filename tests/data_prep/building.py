"""Small ways to build what the analysis and the augmenters take."""

import random

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.counts import Counts
from data_prep.analysis.lexicon import jiang_lexicon
from data_prep.analysis.syntax import Syntax
from data_prep.augmenters.base import Request
from data_prep.base.pairs import Pair


def pairs_of(text):
    """Read lines of `source -> target`."""
    return [Pair.of(*line.split("->")) for line in text.strip().splitlines()]


def induce_lexicon(pairs):
    return jiang_lexicon(Counts(pairs))


def syntax_of(targets):
    return Syntax.learn([Pair((), tuple(target)) for target in targets])


def request_for(name, pairs, rng=None, lexicon=None, classes=None, **more):
    lexicon = lexicon or induce_lexicon(pairs)
    analysis = Analysis(pairs, lexicon=lexicon, classes=classes)
    return Request(name, pairs, analysis, rng or random.Random(1), primitives=lexicon, **more)
