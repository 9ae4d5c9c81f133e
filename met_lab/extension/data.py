"""What a plugin calls to add an augmenter, a benchmark, a metric, a validator or negatives."""

import numbers
import random
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from data_prep.augmenters.base import (
    AUGMENTERS,
    TRACKS,
    Augmented,
    Augmenter,
    Request,
    check_row_count,
    options_of,
)
from data_prep.base.errors import InputError, choose
from data_prep.base.pairs import Corpus, Sentence
from data_prep.base.plugins import blaming
from data_prep.benchmarks.base import BENCHMARKS, Benchmark
from data_prep.metrics import CONSISTENCY, EXAMPLE_METRICS, VALIDATORS
from data_prep.readers.rows import pairs_of
from data_prep.sampling.negatives import NEGATIVES
from met_lab.experiment.results import AVERAGED, Result
from met_lab.extension.base import Function, check_named, file_of
from met_lab.scoring.metrics import METRICS


def augmenter(name: str, *, track: str = "recombining") -> Callable[[Function], Function]:
    """Register `function(pairs, rng, *, option=default)`, which returns the pairs to add.

    `track` is "strict" if it can never build a held-out combination.
    """
    check_named(name, "augmenter")
    choose("track", track, dict.fromkeys(TRACKS))

    def register(function: Function) -> Function:
        def apply(request: Request, **options: Any) -> Augmented:
            with blaming(file_of(function)):
                given = [(pair.source, pair.target) for pair in request.pairs]
                new = pairs_of(function(given, request.rng, **options), name)
            if not new:
                # Going on would label unaugmented data as augmented.
                raise InputError(f"{name} added no pair")
            check_row_count(len(request.pairs) + len(new))
            return Augmented([*request.pairs, *new], facts={"new_rows": len(new)})

        AUGMENTERS.add(name, Augmenter(apply, options_of(function), track), function.__module__)
        return function

    return register


def benchmark(name: str) -> Callable[[Function], Function]:
    """Register `function()`, which returns {"train": pairs, "test": pairs}, and maybe "valid"."""
    check_named(name, "benchmark")

    def register(function: Function) -> Function:
        def load() -> Corpus:
            with blaming(file_of(function)):
                subsets = function()
                if not (
                    isinstance(subsets, Mapping) and set(subsets) - {"valid"} == {"train", "test"}
                ):
                    raise InputError(f"{name} must return a dict of train, test and perhaps valid")
                found = {key: pairs_of(rows, f"{name}'s {key}") for key, rows in subsets.items()}
                for key, pairs in found.items():
                    if not pairs:
                        raise InputError(f"{name}'s {key} holds no pairs")
            return Corpus(found["train"], found["test"], found.get("valid"))

        BENCHMARKS.add(name, Benchmark(load), function.__module__)
        return function

    return register


def metric(name: str) -> Callable[[Function], Function]:
    """Register `function(output, reference)`, which gives a row's tokens a score from 0 to 1."""
    check_named(name, "metric")
    if name in (*Result.model_fields, AVERAGED, CONSISTENCY, "loss", "nll", "ppl"):
        raise InputError(f"a result already has a {name!r}; choose another name")

    def register(function: Function) -> Function:
        file = file_of(function)

        def of_example(output: Sentence, reference: Sentence) -> float:
            with blaming(file):
                value = function(output, reference)
                value = value.item() if hasattr(value, "item") else value
                if not (isinstance(value, numbers.Real) and 0 <= float(value) <= 1):
                    raise InputError(f"{name} gave {value!r:.40}, not a number from 0 to 1")
            return float(value)

        def mean(outputs: Sequence[Sentence], references: Sequence[Sentence]) -> float:
            return 100 * fmean(map(of_example, outputs, references))

        METRICS.add(name, mean, function.__module__)
        EXAMPLE_METRICS.add(name, of_example, function.__module__)
        return function

    return register


def validator(name: str) -> Callable[[Function], Function]:
    """Register `function(source, target)` as a `--validator`. Both are tuples of tokens.

    False drops an added pair, and counts an output as not well formed.
    """
    check_named(name, "validator")

    def register(function: Function) -> Function:
        file = file_of(function)

        def is_valid(source: Sentence, target: Sentence) -> bool:
            with blaming(file):
                verdict = function(source, target)
                if verdict not in (True, False):
                    raise InputError(f"{name} gave {verdict!r:.40}, not True or False")
            return bool(verdict)

        VALIDATORS.add(name, is_valid, function.__module__)
        return function

    return register


def negatives(name: str) -> Callable[[Function], Function]:
    """Register `function(source, target, rng)` as a `--met-negatives`.

    It returns a source that must not give this target, or None.
    """
    check_named(name, "negatives")

    def register(function: Function) -> Function:
        file = file_of(function)

        def draw(source: Sentence, target: Sentence, rng: random.Random) -> Sentence | None:
            with blaming(file):
                negative = function(source, target, rng)
                if negative is None:
                    return None
                text = negative if isinstance(negative, str) else " ".join(negative)
                return tuple(unicodedata.normalize("NFC", text).split())

        NEGATIVES.add(name, lambda training: draw, function.__module__)
        return function

    return register
