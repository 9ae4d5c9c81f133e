"""Shorthand for the dataclasses from which fairseq makes flags."""

from dataclasses import field, fields, make_dataclass
from typing import Any


def option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


def with_defaults(config: type, name: str, **defaults: Any) -> type:
    """A subclass of the dataclass `config` with other defaults and the same help."""
    changed = [
        (old.name, old.type, field(default=defaults.pop(old.name), metadata=old.metadata))
        for old in fields(config)
        if old.name in defaults
    ]
    assert not defaults, f"{config.__name__} has no {list(defaults)}"
    subclass = make_dataclass(name, changed, bases=(config,))
    subclass.__module__ = config.__module__
    return subclass
