"""Recipes: a grid of settings, as data."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic_core import to_json

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.preparation.options import FILE_OPTIONS, SHARED_OPTIONS, checked_option
from met_lab.experiment.flags import check_flag
from met_lab.experiment.yaml_files import Node, read_yaml

SHIPPED = Path(__file__).parent.parent / "recipes"
# One cell of a grid: these axes, options of `met prepare`, and `--fairseq-flags`.
Setting = dict[str, Any]
RUN_AXES = ("model", "method", "size", "preset")
# A recipe that runs at both sizes names its preset for one of them.
PRESET_BY_SIZE = {"small": "small_preset", "paper": "paper_preset"}
# For reports alone: what the data is called; how many trials `met tune` ran, and of which flags.
LABELS = ("name", "trials", "tuned")
MAX_SEEDS, MAX_RUNS = 1_000, 20_000


class Value(NamedTuple):
    value: Any
    # The file and line that give it, if a file does.
    place: str = ""


class Cell(NamedTuple):
    setting: Setting
    places: Mapping[str, str]


Grid = Mapping[str, Sequence[Value]]


@dataclass
class Recipe:
    grids: Sequence[Grid]
    title: str = ""
    seeds: int = 1

    def cells(self) -> Iterator[Cell]:
        """Every combination of each grid's lists."""
        runs = self.seeds * sum(math.prod(map(len, grid.values())) for grid in self.grids)
        if runs > MAX_RUNS:
            raise InputError(f"the grid has {runs:,} runs, above the limit of {MAX_RUNS:,}")
        for grid in self.grids:
            for values in product(*grid.values()):
                given = {k: v for k, v in zip(grid, values, strict=True) if v.value is not None}
                places = {name: each.place for name, each in given.items() if each.place}
                yield Cell({name: each.value for name, each in given.items()}, places)


def overridden(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """A later `copies` also replaces an earlier `concat.copies`, and a lexicon its rule."""
    if later.get("lexicon"):
        earlier = {name: value for name, value in earlier.items() if name != "lexicon_rule"}
    replaced = later.keys() & SHARED_OPTIONS
    return {k: v for k, v in earlier.items() if k.partition(".")[2] not in replaced} | {**later}


def option_name(key: str) -> str:
    """`dev-fraction` as `dev_fraction`. fairseq's flags and augmenters' names keep their dashes."""
    owner, dot, option = key.rpartition(".")
    return key if key.startswith("--") else owner + dot + option.replace("-", "_")


def checked_value(name: str, value: Any) -> Any:
    """One value of a grid's entry, in its proper type."""
    if name.startswith("--"):
        check_flag(name)
        return value if isinstance(value, bool | int | float | None) else str(value)
    if value is None:
        return None
    is_a_name = name in (*RUN_AXES, *PRESET_BY_SIZE.values(), *LABELS)
    return str(value) if is_a_name else checked_option(name, value)


def checked_seeds(seeds: Any) -> int:
    if not (type(seeds) is int and 1 <= seeds <= MAX_SEEDS):
        raise InputError(f"the number of seeds must be from 1 to {MAX_SEEDS:,}, not {seeds!r}")
    return seeds


def shipped_recipes() -> dict[str, Path]:
    paths = sorted(SHIPPED.glob("*/*.yaml"), key=lambda p: (p.parent, len(p.name), p.name))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def load_recipe(name: str) -> Recipe:
    path = shipped_recipes().get(name, Path(name))
    if not path.is_file():
        raise InputError(f"no recipe {name!r}; give a file, or a name that `met recipes` lists")
    root = read_yaml(path)
    parts = root.mapping("a recipe", ("title", "seeds", "grids"))
    grids = parts.get("grids", root)
    if not (isinstance(grids.value, list) and grids.value):
        raise InputError(f"{grids.place}: a recipe needs `grids`, a list of mappings")
    recipe = Recipe([_grid(grid, path.parent) for grid in grids.value])
    if "title" in parts:
        recipe.title = parts["title"].text or ""
    if "seeds" in parts:
        with parts["seeds"].blamed():
            recipe.seeds = checked_seeds(parts["seeds"].value)
    return recipe


def _grid(grid: Node, folder: Path) -> Grid:
    axes: dict[str, list[Value]] = {}
    for key, entry in grid.mapping("a grid").items():
        if (name := option_name(key)) in axes:
            raise InputError(f"{entry.place}: the key {key!r} is repeated")
        axes[name] = []
        for node in entry.scalars(key):
            value = node.value if name.startswith("--") else node.text
            with node.blamed():
                # A file need not exist yet, since the command line may name another.
                value = (
                    folder / value if name in FILE_OPTIONS and value else checked_value(name, value)
                )
            is_an_augmenters_file = "." in name and isinstance(value, Path)
            axes[name].append(Value(folder / value if is_an_augmenters_file else value, node.place))
    return axes


def write_recipe(recipe: Recipe, path: Path) -> None:
    """As `load_recipe` reads it, with each file's path from the recipe's own folder."""

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return os.path.relpath(value.parent.resolve() / value.name, path.parent.resolve())
        return value if isinstance(value, str | int | float | None) else to_json(value).decode()

    grids = []
    for grid in recipe.grids:
        lists = {name: [plain(each.value) for each in values] for name, values in grid.items()}
        grids.append({name: each if each[1:] else each[0] for name, each in lists.items()})
    parts = {"title": recipe.title, "seeds": recipe.seeds, "grids": grids}
    storage.write_whole(path, yaml.safe_dump(parts, sort_keys=False, allow_unicode=True))
