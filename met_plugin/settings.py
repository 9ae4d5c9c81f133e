"""Shorthand for the dataclasses from which fairseq makes flags."""

from dataclasses import field, fields, make_dataclass
from typing import Any

from omegaconf import OmegaConf


def option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def elsewhere(cfg: Any, key: str) -> Any:
    """Return another component's setting, such as `common.seed`, or None if it has none."""
    group, name = key.split(".")
    if OmegaConf.is_config(cfg):
        cfg = getattr(cfg._get_root(), group, None)
    return getattr(cfg, name, None)


def with_defaults(config: type, name: str, **defaults: Any) -> type:
    """Return a subclass of the dataclass `config` with other defaults and the same help."""
    changed = [
        (old.name, old.type, field(default=defaults.pop(old.name), metadata=old.metadata))
        for old in fields(config)
        if old.name in defaults
    ]
    assert not defaults, f"{config.__name__} has no {list(defaults)}"
    subclass = make_dataclass(name, changed, bases=(config,))
    subclass.__module__ = config.__module__
    return subclass
