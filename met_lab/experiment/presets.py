"""Named sets of hyperparameters. The data, the model and the size choose the default one."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError, choose
from met_lab.experiment.cells import Cell
from met_lab.experiment.rules import Rule, Settings, as_rule
from met_lab.experiment.spec import Model
from met_lab.experiment.yaml_files import read_yaml

SHIPPED = Path(__file__).parent.parent / "recipes"
FILE = SHIPPED / "presets.yaml"


class Preset(NamedTuple):
    name: str = ""
    size: str | None = None
    # Ours that it is for. A plugin's model that has its own --arch can take any preset.
    models: list[str] = []
    settings: Settings = Settings()


class Shipped(NamedTuple):
    presets: dict[str, Preset]
    defaults: list[tuple[Rule, str]]
    # What benchmarks need under any preset.
    needs: list[Rule]


@cache
def shipped() -> Shipped:
    parts = read_yaml(FILE).value
    presets: dict[str, Preset] = {}
    for name, node in parts["presets"].value.items():
        own = node.value
        parent = presets[own["extends"].text] if "extends" in own else Preset()
        settings = as_rule(own).settings
        presets[name] = Preset(
            name=name,
            size=own["size"].text if "size" in own else parent.size,
            models=own["models"].texts("models") if "models" in own else parent.models,
            settings=Settings(
                train=parent.settings.train | settings.train,
                generate=parent.settings.generate | settings.generate,
            ),
        )
    defaults = []
    for node in parts["defaults"].value:
        when = {name: value.texts(name) for name, value in node.value.items()}
        (name,) = when.pop("preset")
        defaults.append((Rule(when), name))
    return Shipped(presets, defaults, [as_rule(node.value) for node in parts["needs"].value])


@cache
def general_flags() -> frozenset[str]:
    """Return the flags that some preset sets. No method can call one of these its own."""
    return frozenset(flag for each in shipped().presets.values() for flag in each.settings.train)


def presets_for(model: str | None) -> list[Preset]:
    return [preset for preset in shipped().presets.values() if model in preset.models]


def find_preset(name: str) -> Preset:
    return choose("preset", name, shipped().presets)


def default_preset(cell: Cell) -> Preset:
    return find_preset(next(name for rule, name in shipped().defaults if rule.fits(cell)))


def checked_preset(name: str, model: Model, size: str | None) -> Preset:
    """Return the preset that a user named, if it suits the model and the size."""
    preset = find_preset(name)
    if preset.size not in (None, size):
        raise InputError(f"the preset {name} is for --size {preset.size}, not {size}")
    if model.like and "--arch" not in model.flags and model.like not in preset.models:
        fitting = ", ".join(each.name for each in presets_for(model.like))
        raise InputError(
            f"the preset {name} is not for the model {model.name}; choose from {fitting}"
        )
    return preset
