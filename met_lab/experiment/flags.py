"""fairseq's flags as a mapping, and what `met run` knows of them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic_core import to_json

from data_prep.base.errors import InputError

# True is a flag alone. False and None leave the flag out.
Value = bool | int | float | str | None
Flags = dict[str, Value]

_COUNT = r"[1-9]\d*"
_NUMBER = r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# The flags of the search, with the values that each takes.
SEARCH_FLAGS = {
    "--beam": _COUNT,
    "--max-len-a": _NUMBER,
    "--max-len-b": r"\d+",
    "--max-output-length": _COUNT,
    "--lenpen": _NUMBER,
}
_FOR_BOTH = ("--cpu", "--task", "--max-source-positions", "--max-target-positions")
_TAKING_LISTS = ("--adam-betas", "--adamax-betas", "--adafactor-eps", "--update-freq")
_TAKING_NAMES = ("--met-loss", "--met-negatives", "--retrieve")
# `met run` relies on its own values of these.
_RESERVED = """--seed --save-dir --log-format --restore-file --no-save --no-last-checkpoints
    --no-save-optimizer-state --reset-optimizer --reset-dataloader --reset-meters
    --reset-lr-scheduler --disable-validation --train-subset --valid-subset
    --best-checkpoint-metric --checkpoint-suffix --distributed-world-size --path --gen-subset
    --scoring --results-path --quiet --score-reference --prefix-size --met-decoder --met-network"""
_SHARE_OF_UPDATES = re.compile(r"(\d+(?:\.\d+)?)% of updates")


def is_set(value: object) -> bool:
    return value is not None and value is not False


def as_value(value: object) -> Value:
    """Return any option's value as `Flags` can hold it."""
    if isinstance(value, bool | int | float | str | None):
        return value
    return str(value) if isinstance(value, Path) else to_json(value).decode()


def checked_flag(flag: object, value: object) -> Value:
    """Return the value as `Flags` hold it. Refuse what would fail only after training."""
    if not (isinstance(flag, str) and flag.startswith("--")):
        raise InputError(f"fairseq's flags begin with --, and {flag!r} does not")
    if flag in _RESERVED.split():
        raise InputError(f"`met run` manages {flag} itself; --dry-run prints a script to edit")
    if flag in SEARCH_FLAGS and is_set(value) and not re.fullmatch(SEARCH_FLAGS[flag], str(value)):
        raise InputError(f"{flag} cannot be {value}")
    if flag == "--max-update" and not re.fullmatch(_COUNT, str(value)):
        raise InputError(f"--max-update must be a whole number above 0, not {value}")
    return value if isinstance(value, bool | int | float | None) else str(value)


def for_training(flags: Flags) -> Flags:
    return {flag: value for flag, value in flags.items() if flag not in SEARCH_FLAGS}


def for_decoding(flags: Flags) -> Flags:
    return {flag: value for flag, value in flags.items() if flag in (*SEARCH_FLAGS, *_FOR_BOTH)}


def with_shares_resolved(flags: Flags) -> Flags:
    """Turn values like `10% of updates` into numbers, so that a schedule follows --max-update."""
    resolved = dict(flags)
    for flag, value in flags.items():
        if share := _SHARE_OF_UPDATES.fullmatch(str(value)):
            updates = int(str(flags["--max-update"]))
            resolved[flag] = max(1, round(float(share[1]) / 100 * updates))
    return resolved


def comparable(value: object) -> float | str | None:
    """Return the value as fairseq would read it, so that `4e-3` equals 0.004."""
    if not is_set(value):
        return None
    return float(str(value)) if re.fullmatch(_NUMBER, str(value)) else str(value)


def value_of(name: str, flags: Flags) -> float | str | None:
    """Return a flag's value for comparing, or None if the command would not have it.

    False removes a flag of fairseq, but it is a real value of an augmenter's NAME.OPTION.
    """
    value = flags.get(name)
    return "off" if value is False and "." in name else comparable(value)


def canonical(flags: Flags) -> list[tuple[str, float | str | None]]:
    """Return a list that is the same for all flags that make the same command."""
    values = [(flag, value_of(flag, flags)) for flag in sorted(flags)]
    return [(flag, value) for flag, value in values if value is not None]


def _is_an_axis(flag: str, value: str) -> bool:
    if "," not in value or flag in _TAKING_LISTS:
        return False
    return flag in _TAKING_NAMES or all(re.fullmatch(_NUMBER, part) for part in value.split(","))


def parse_flags(words: Sequence[str]) -> dict[str, str | bool | list[str]]:
    """Read `--lr 1e-3 --fp16`. `--lr 1e-3,3e-3` gives a list, and `--lr=1e-3,3e-3` does not."""
    flags: dict[str, str | bool | list[str]] = {}
    flag = ""
    for word in words:
        if word.startswith("--"):
            flag, has_value, value = word.partition("=")
            flags[flag] = value if has_value else True
        elif flags.get(flag) is True:
            flags[flag] = word.split(",") if _is_an_axis(flag, word) else word
        else:
            raise InputError(f"{word!r} follows no flag; fairseq's flags go after a lone --")
    return flags


def as_words(flags: Mapping[str, object]) -> list[str]:
    """Return the flags as the words of a command."""
    words = []
    for flag, value in flags.items():
        if is_set(value):
            words += [flag] if value is True else [flag, str(value)]
    return words


def as_label(options: Mapping[str, object]) -> str:
    """Return the options as text for people, who must also see what was turned off."""
    shown = {name: "off" if value is False else value for name, value in options.items()}
    return " ".join(as_words(shown))
