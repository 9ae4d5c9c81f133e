"""What a plugin calls to add a method or a model."""

import sys
from collections.abc import Mapping
from typing import Any

from data_prep.base.errors import InputError
from data_prep.base.plugins import Registry
from met_lab.experiment.choices import BASELINE, METHODS, MODELS
from met_lab.experiment.flags import Flags, check_flag
from met_lab.experiment.recipes import checked_value


def method(name: str, flags: Mapping[str, Any]) -> None:
    """Register fairseq's flags as a `--method`. Without a --criterion, it has the baseline's."""
    usual = {} if "--criterion" in flags else METHODS[BASELINE]
    _define(METHODS, name, {**usual, **flags})


def model(name: str, flags: Mapping[str, Any]) -> None:
    """Register fairseq's flags as a `--model`. They must hold its --arch."""
    if "--arch" not in flags:
        raise InputError(f"the model {name!r} needs an --arch")
    _define(MODELS, name, flags)


def _define(registry: Registry[Flags], name: str, flags: Mapping[str, Any]) -> None:
    for flag in flags:
        check_flag(flag)
    checked = {flag: checked_value(flag, value) for flag, value in flags.items()}
    registry.add(name, checked, sys._getframe(2).f_globals["__name__"])
