"""What `--try` asks for, and the values that each trial takes from it."""

import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from data_prep.base.errors import InputError
from data_prep.preparation.options import OPTION_NAMES
from met_lab.experiment.recipes import checked_value, option_name

Values = dict[str, Any]
# Trials before the search begins to follow the scores.
RANDOM_TRIALS = 8
_NOT_TO_BE_TUNED = ("benchmark", "augment", "model", "method", "size", "dev_fraction", "seed")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[]*[)\]])")
_MOST_COMBINATIONS_LISTED = 100_000


class Range(NamedTuple):
    low: float
    high: float


Space = dict[str, list[Any] | Range]


def _number(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text, text)


def _choices(name: str, given: Any) -> list[Any] | Range:
    if not isinstance(given, str):
        return list(given)
    low, dots, high = (_number(part.strip()) for part in given.partition(".."))
    if not dots or (isinstance(low, str) and isinstance(high, str)):
        return [_number(part.strip()) for part in _COMMA_OUTSIDE_BRACKETS.split(given)]
    if isinstance(low, str) or isinstance(high, str) or not -math.inf < low < high < math.inf:
        raise InputError(f"--try {name} takes a range as LOW..HIGH, not {given!r}")
    return Range(low, high)


def parse_space(tries: Mapping[str, Any]) -> Space:
    """`lr` is fairseq's flag. `copies`, `spans.copies` and `preset` are options of ours."""
    space: Space = {}
    for given, values in tries.items():
        name = option_name(given.lstrip("-"))
        if name in _NOT_TO_BE_TUNED:
            raise InputError(f"--try cannot choose the {name}; list the rows with its own option")
        if not ("." in name or name in (*OPTION_NAMES, "preset")):
            name = "--" + name.replace("_", "-")
        space[name] = _choices(given, values)
        if not space[name] or "" in space[name]:
            raise InputError(f"--try takes NAME=A,B or NAME=LOW..HIGH; {given} lacks a value")
        for value in space[name]:
            checked_value(name, value)
    if not space:
        raise InputError("give --try, such as --try lr=1e-3,3e-3 --try dropout=0.1..0.5")
    return space


class Search:
    """The same scores always lead to the same trials, so a search resumes by being repeated."""

    def __init__(self, space: Space, trials: int) -> None:
        self._space = space
        self._asked: list[Any] = []
        self._listed: Iterator[Values] | None = None
        sizes = [math.inf if isinstance(each, Range) else len(each) for each in space.values()]
        self.left = int(min(trials, math.prod(sizes)))
        if math.prod(sizes) <= _MOST_COMBINATIONS_LISTED:
            combinations = [
                dict(zip(space, each, strict=True)) for each in product(*space.values())
            ]
            self._listed = iter(random.Random(0).sample(combinations, len(combinations)))
        else:
            import optuna

            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS)
            self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self, count: int) -> list[Values]:
        count = min(count, self.left)
        self.left -= count
        if self._listed:
            return [next(self._listed) for _ in range(count)]
        self._asked = [self._study.ask() for _ in range(count)]
        return [{name: self._suggest(trial, name) for name in self._space} for trial in self._asked]

    def _suggest(self, trial: Any, name: str) -> Any:
        choices = self._space[name]
        if not isinstance(choices, Range):
            return trial.suggest_categorical(name, choices)
        low, high = choices
        is_wide = low > 0 and high >= 10 * low
        if isinstance(low, int) and isinstance(high, int) and (low, high) != (0, 1):
            return trial.suggest_int(name, low, high, log=is_wide)
        return min(
            max(float(f"{trial.suggest_float(name, low, high, log=is_wide):.3g}"), low), high
        )

    def tell(self, scores: Sequence[float]) -> None:
        """Of the trials that were last asked for."""
        for trial, score in zip(self._asked, scores, strict=False):
            self._study.tell(trial, score)
