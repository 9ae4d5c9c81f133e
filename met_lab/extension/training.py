"""What a plugin calls to add a method or a model."""

import sys
from collections.abc import Mapping

from data_prep.base.errors import InputError
from met_lab.experiment.choices import METHODS, MODELS, new_method, new_model
from met_lab.experiment.flags import Flags, checked_flag


def method(name: str, flags: Mapping[str, object]) -> None:
    """Register fairseq's flags as a `--method`. Without a --criterion, it has the baseline's."""
    METHODS.add(name, new_method(name, _checked(flags)), _calling_module())


def model(name: str, flags: Mapping[str, object], *, like: str | None = None) -> None:
    """Register fairseq's flags as a `--model`, which takes the presets of the model `like`."""
    if "--arch" not in flags and not like:
        raise InputError(f"the model {name!r} needs an --arch, or a model that it is like")
    MODELS.add(name, new_model(name, _checked(flags), like), _calling_module())


def _checked(flags: Mapping[str, object]) -> Flags:
    return {flag: checked_flag(flag, value) for flag, value in flags.items()}


def _calling_module() -> str:
    return sys._getframe(2).f_globals["__name__"]
