"""What `--try` asks for, and the values that each trial takes from it."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import optuna

from data_prep.base.errors import InputError
from data_prep.preparation.options import OPTION_NAMES
from met_lab.experiment.cells import checked_value, option_name
from met_lab.experiment.flags import SEARCH_FLAGS, Flags, Value, as_value

# Trials before the search begins to follow the scores.
RANDOM_TRIALS = 8
_ROW_OPTIONS = "benchmark augment model method size train_size dev_fraction seed"
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[]*[)\]])")
_MOST_COMBINATIONS_LISTED = 100_000
_MOST_DRAWS_FOR_A_NEW_TRIAL = 1_000
# Attention heads, and the two directions of an LSTM, must divide a layer's width.
_WIDTH_STEP = 8


class Range(NamedTuple):
    low: float
    high: float
    # Between whole numbers, or None for any number.
    step: int | None = None

    @property
    def is_wide(self) -> bool:
        return self.low > 0 and self.high >= 10 * self.low


Space = dict[str, list[Value] | Range]


def _number(text: str) -> int | float | bool | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text, text)


def _choices(name: str, given: Any) -> list[Value] | Range:
    if not isinstance(given, str):
        return list(map(as_value, given))
    low, dots, high = (_number(part.strip()) for part in given.partition(".."))
    if not dots or (isinstance(low, str) and isinstance(high, str)):
        return [_number(part.strip()) for part in _COMMA_OUTSIDE_BRACKETS.split(given)]
    if isinstance(low, str) or isinstance(high, str) or not -math.inf < low < high < math.inf:
        raise InputError(f"--try {name} takes a range as LOW..HIGH, not {given!r}")
    if isinstance(low, float) or isinstance(high, float) or (low, high) == (0, 1):
        return Range(low, high)
    is_a_width = name.endswith("dim") and low % _WIDTH_STEP == high % _WIDTH_STEP == 0
    return Range(low, high, _WIDTH_STEP if is_a_width else 1)


def parse_space(tries: Mapping[str, object]) -> Space:
    """Read --try. `lr` is fairseq's flag; `copies`, `spans.copies` and `preset` are our options."""
    space: Space = {}
    for given, values in tries.items():
        name = option_name(given.lstrip("-"))
        if name in _ROW_OPTIONS.split():
            raise InputError(f"--try cannot choose the {name}; list the rows with its own option")
        if not ("." in name or name in (*OPTION_NAMES, "preset")):
            name = "--" + name.replace("_", "-")
        if name in (*SEARCH_FLAGS, "--decoder"):
            raise InputError(f"--try cannot choose {name}, since a trial ends before it decodes")
        space[name] = choices = _choices(given, values)
        if not choices or "" in choices:
            raise InputError(f"--try takes NAME=A,B or NAME=LOW..HIGH; {given} lacks a value")
        for value in choices[:2] if isinstance(choices, Range) else choices:
            checked_value(name, value)
    if not space:
        raise InputError("give --try, such as --try lr=1e-3,3e-3 --try dropout=0.1..0.5")
    return space


def _listed(choices: list[Value] | Range) -> Sequence[Value] | None:
    if not isinstance(choices, Range):
        return list(dict.fromkeys(choices))
    return range(int(choices.low), int(choices.high) + 1, choices.step) if choices.step else None


def _suggest(trial: Any, name: str, choices: list[Value] | Range) -> Value:
    if not isinstance(choices, Range):
        return trial.suggest_categorical(name, choices)
    low, high, step = choices
    if step:
        return step * trial.suggest_int(name, low // step, high // step, log=choices.is_wide)
    rounded = float(f"{trial.suggest_float(name, low, high, log=choices.is_wide):.3g}")
    return min(max(rounded, low), high)


class Search:
    """Gives each set of values once. The same scores lead to the same trials, so it can resume."""

    def __init__(self, space: Space, trials: int) -> None:
        self._space = space
        self._tried: list[Flags] = []
        self._asked: list[Any] = []
        self._queue: list[Flags] = []
        lists = [_listed(choices) for choices in space.values()]
        size = math.prod(math.inf if each is None else len(each) for each in lists)
        self.left = int(min(trials, size))
        has_a_range = any(isinstance(choices, Range) for choices in space.values())
        if size <= (trials if has_a_range else _MOST_COMBINATIONS_LISTED):
            combinations = product(*filter(None, lists))
            self._queue = [dict(zip(space, each, strict=True)) for each in combinations]
            random.Random(0).shuffle(self._queue)
        else:
            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS)
            self._study = optuna.create_study(direction="maximize", sampler=sampler)
            self._at_random = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))

    def ask(self, count: int) -> list[Flags]:
        """Return up to `count` trials that were not tried yet."""
        self._asked = []
        known = len(self._tried)
        while self.left and len(self._tried) < known + count:
            values = self._queue.pop() if self._queue else self._new_values()
            if values is None:
                self.left = 0
            else:
                self._tried.append(values)
                self.left -= 1
        return self._tried[known:]

    def _values(self, trial: Any) -> Flags:
        return {name: _suggest(trial, name, choices) for name, choices in self._space.items()}

    def _new_values(self) -> Flags | None:
        """Return Optuna's suggestion or, if that was tried, random values that were not."""
        trial = self._study.ask()
        for _ in range(_MOST_DRAWS_FOR_A_NEW_TRIAL):
            values = self._values(trial)
            if values not in self._tried:
                self._asked.append(trial)
                return values
            trial = self._at_random.ask()
        return None

    def tell(self, scores: Sequence[float]) -> None:
        """Take the scores of the trials that were last asked for."""
        for trial, score in zip(self._asked, scores, strict=False):
            told = optuna.create_trial(
                params=trial.params, distributions=trial.distributions, value=score
            )
            self._study.add_trial(told)
