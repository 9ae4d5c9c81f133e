"""Recipes: a sweep's grids, its seeds and its main comparisons, as data."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import yaml
from pydantic import ValidationError

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.preparation.options import FILE_OPTIONS
from met_lab.experiment import formats
from met_lab.experiment.cells import Cell, checked_value, option_name, replaced_by
from met_lab.experiment.flags import Value, as_value
from met_lab.experiment.presets import SHIPPED
from met_lab.experiment.spec import Tuning
from met_lab.experiment.yaml_files import Node, blamed_on, read_yaml

MAX_SEED = 1_000
MAX_RUNS = 20_000


class Grid(NamedTuple):
    # Each option's values, of which every combination is a cell.
    axes: Mapping[str, Sequence[object]]
    # The file and line of each option that a recipe gave.
    places: Mapping[str, str] = {}
    tuning: Tuning | None = None

    def overridden(self, axes: Mapping[str, Sequence[object]]) -> "Grid":
        kept = {name: values for name, values in self.axes.items() if not replaced_by(axes, name)}
        places = {name: place for name, place in self.places.items() if name not in axes}
        return Grid(kept | dict(axes), places, self.tuning)

    def cells(self) -> Iterator[Cell]:
        for combination in product(*self.axes.values()):
            values = zip(self.axes, combination, strict=True)
            yield Cell.of({k: v for k, v in values if v is not None}, self.places, self.tuning)


class MainComparison(NamedTuple):
    # The names of two rows.
    row: str
    against: str
    place: str


@dataclass(frozen=True)
class Recipe:
    grids: Sequence[Grid] = field(default_factory=lambda: [Grid({})])
    title: str = ""
    seeds: range = range(1, 2)
    comparisons: Sequence[MainComparison] = ()

    def cells(self) -> list[Cell]:
        cells = sum(math.prod(map(len, grid.axes.values())) for grid in self.grids)
        if (runs := cells * len(self.seeds)) > MAX_RUNS:
            raise InputError(f"the grid has {runs:,} runs, above the limit of {MAX_RUNS:,}")
        return [cell for grid in self.grids for cell in grid.cells()]


def checked_seeds(seeds: object) -> range:
    """Return the seeds that `5`, `6..10` or a range stands for."""
    if match := re.fullmatch(r"(?:(\d{1,9})\.\.)?(\d{1,9})", str(seeds)):
        seeds = range(int(match[1] or 1), int(match[2]) + 1)
        if not seeds:
            seeds = match[0]
    if (
        isinstance(seeds, range)
        and seeds.step == 1
        and 1 <= seeds.start < seeds.stop <= MAX_SEED + 1
    ):
        return seeds
    raise InputError(
        f"give a number of seeds from 1 to {MAX_SEED:,}, or a range of them such as 6..10"
    )


def shipped_recipes() -> dict[str, Path]:
    paths = sorted(SHIPPED.glob("*/*.yaml"), key=lambda p: (p.parent, len(p.name), p.name))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def load_recipe(name: str) -> Recipe:
    path = shipped_recipes().get(name, Path(name))
    if not path.is_file():
        raise InputError(f"no recipe {name!r}; give a file, or a name that `met recipes` lists")
    root = read_yaml(path)
    parts = root.mapping("a recipe", ("title", "seeds", "grids", "comparisons"))
    grids = parts.get("grids", root)
    if not (isinstance(grids.value, list) and grids.value):
        raise InputError(f"{grids.place}: a recipe needs `grids`, a list of mappings")
    recipe = Recipe([_grid(grid, path.parent) for grid in grids.value])
    if "title" in parts:
        recipe = replace(recipe, title=parts["title"].text or "")
    if "seeds" in parts:
        with blamed_on(parts["seeds"].place):
            recipe = replace(recipe, seeds=checked_seeds(parts["seeds"].text))
    if "comparisons" in parts:
        recipe = replace(recipe, comparisons=_comparisons(parts["comparisons"]))
    return recipe


def _comparisons(node: Node) -> list[MainComparison]:
    entries = node.mapping("`comparisons`, of each row's name to its baseline's,")
    return [MainComparison(row, str(each.text), each.place) for row, each in entries.items()]


def _value(name: str, node: Node, folder: Path) -> object:
    if name in FILE_OPTIONS and node.text:
        return folder / node.text  # It need not exist, since the command line may name another.
    with blamed_on(node.place):
        value = checked_value(name, node.value if name.startswith("--") else node.text)
    return folder / value if isinstance(value, Path) else value


def _tuning(entries: Mapping[str, Node]) -> Tuning | None:
    node = entries.get("tuning") or entries.get("trials")
    try:
        if "tuning" in entries:
            return Tuning.model_validate(entries["tuning"].plain())
        values = {option_name(key): as_value(each.plain()) for key, each in entries.items()}
        return formats.tuning_of(values, values)
    except (ValidationError, ValueError):
        raise InputError(f"{node and node.place}: this is not what `met tune` wrote") from None


def _grid(node: Node, folder: Path) -> Grid:
    entries = node.mapping("a grid")
    axes, places = {}, {}
    for key, entry in entries.items():
        if key in ("tuning", *formats.TUNING_KEYS):
            continue
        name = option_name(key)
        if name in axes:
            raise InputError(f"{entry.place}: the key {key!r} is repeated")
        axes[name] = [_value(name, each, folder) for each in entry.scalars(key)]
        places[name] = entry.place
    return Grid(axes, places, _tuning(entries))


def write_recipe(recipe: Recipe, path: Path) -> None:
    """Write what `load_recipe` reads, with each file's path from the recipe's own folder."""

    def plain(value: object) -> Value:
        if isinstance(value, Path):
            return os.path.relpath(value.parent.resolve() / value.name, path.parent.resolve())
        return as_value(value)

    grids = []
    for grid in recipe.grids:
        entries: dict[str, object] = {}
        for name, values in grid.axes.items():
            entries[name] = plain(values[0]) if len(values) == 1 else list(map(plain, values))
        if grid.tuning:
            entries["tuning"] = grid.tuning.model_dump()
        grids.append(entries)
    first, last = recipe.seeds[0], recipe.seeds[-1]
    parts: dict[str, object] = {
        "title": recipe.title,
        "seeds": last if first == 1 else f"{first}..{last}",
        "grids": grids,
    }
    if recipe.comparisons:
        parts["comparisons"] = {each.row: each.against for each in recipe.comparisons}
    storage.write_whole(path, yaml.safe_dump(parts, sort_keys=False, allow_unicode=True))
