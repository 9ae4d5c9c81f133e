"""Recipes: a grid of settings, as data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from data_prep.errors import InputError
from data_prep.options import COLUMN_OPTIONS, FILE_OPTIONS, OPTION_NAMES
from data_prep.readers.text import read_text

SHIPPED = Path(__file__).parent.parent / "recipes"
# One cell of a grid: model, method, size, options of `met prepare`, and `--fairseq-flags`.
Setting = dict[str, Any]
RUN_AXES = ("model", "method", "size")
_TEXT_OPTIONS = (*RUN_AXES, *COLUMN_OPTIONS, "augment", "primitives", "benchmark", "target_format")


@dataclass
class Recipe:
    grids: list[Mapping[str, Any]]
    title: str = ""
    seeds: int = 1

    def settings(self, overrides: Mapping[str, Any]) -> Iterator[Setting]:
        """Every combination of each grid's lists, after `overrides` replace its entries."""
        for grid in self.grids:
            axes = {
                name: values if isinstance(values, list) else [values]
                for name, values in {**grid, **overrides}.items()
            }
            for values in product(*axes.values()):
                cell = zip(axes, values, strict=True)
                yield {name: value for name, value in cell if value is not None}


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: not YAML ({getattr(error, 'problem', 'unreadable')})") from None


def shipped_recipes() -> dict[str, Path]:
    paths = sorted(SHIPPED.glob("*/*.yaml"), key=lambda p: (p.parent, len(p.name), p.name))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def load_recipe(name: str) -> Recipe:
    path = shipped_recipes().get(name, Path(name))
    if not path.is_file():
        raise InputError(f"no recipe {name!r}; give a file, or a name that `met recipes` lists")
    content = read_yaml(path)
    grids = content.get("grids") if isinstance(content, dict) else None
    if not (grids and isinstance(grids, list) and all(isinstance(grid, dict) for grid in grids)):
        raise InputError(f"{path}: a recipe needs `grids`, a list of mappings")
    if unknown := content.keys() - {"title", "seeds", "grids"}:
        raise InputError(f"{path}: unknown key {unknown.pop()!r}; a recipe has title, seeds, grids")
    content["grids"] = [_checked_grid(grid, path) for grid in grids]
    return Recipe(**content)


def _checked_grid(grid: Mapping[Any, Any], path: Path) -> dict[str, Any]:
    checked = {}
    for key, values in grid.items():
        is_flag = str(key).startswith("--")
        name = key if is_flag else str(key).replace("-", "_")
        if not is_flag and name not in (*RUN_AXES, *OPTION_NAMES):
            raise InputError(f"{path}: unknown option {key!r}; fairseq's flags begin with --")
        values = values if isinstance(values, list) else [values]
        if not values or any(isinstance(value, list | dict) for value in values):
            raise InputError(f"{path}: {key} must be a value, or a list of one or more")
        if name in FILE_OPTIONS:
            values = [value and path.parent / str(value) for value in values]
        elif name in _TEXT_OPTIONS:
            values = [None if value is None else str(value) for value in values]
        checked[name] = values
    return checked
