"""The papers' figures, to stand beside ours."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from data_prep.augmenters import AUGMENTERS
from data_prep.benchmarks import BENCHMARKS
from met_lab.experiment.flags import Flags, as_label, comparable
from met_lab.experiment.spec import NONE, RunSpec
from met_lab.reporting.rows import Row

_FILE = Path(__file__).with_name("published.yaml")
# With another value of one of these, a run is another row of a paper's table.
_DEFINING: Flags = {
    "primitives": None,
    "train": None,
    "validator": None,
    "target_format": "plain",
    "--met-loss": "sentence",
    "--met-weight": None,
    "--attention-values": "embeddings",
    "--embedding-noise": 1.0,
    "--tie-output-embeddings": False,
}
# What our small recipes add to a paper's method, with the value that adds nothing.
_ADDITIONS: Flags = {
    "--decoder-freeze-embed": False,
    "artificial.by_clause": False,
    "--source-embed-pace": 1,
    "--output-pace": 1,
}


class Published(NamedTuple):
    benchmark: str
    model: str
    augment: str
    method: str
    mean: float
    std: float
    options: Flags
    source: str
    subset: str

    @property
    def variants(self) -> object:
        return _variants(self.benchmark, self.augment, self.options)


def _variants(benchmark: str, augment: str, options: Flags) -> object:
    """Return the made-up words for each primitive, which by default are as many as the paper's."""
    if "variants" in options or augment not in AUGMENTERS:
        return options.get("variants")
    hints = BENCHMARKS[benchmark].hints.options.get(augment, {})
    return getattr(AUGMENTERS[augment].options(**hints), "variants", None)


@cache
def published_figures() -> list[Published]:
    figures = []
    for table in yaml.safe_load(_FILE.read_bytes())["tables"]:
        for row in table["rows"]:
            options = row[6] if len(row) > 6 else {}
            figures.append(
                Published._make([*row[:6], options, table["source"], table.get("subset", "test")])
            )
    return figures


@cache
def other_methods(benchmark: str | None) -> str | None:
    return yaml.safe_load(_FILE.read_bytes())["other_methods"].get(benchmark)


def _defining(options: Flags) -> list[object]:
    return [comparable(options.get(name, usual)) for name, usual in _DEFINING.items()]


def figure_for(spec: RunSpec, subset: str = "test") -> Published | None:
    """Return a paper's figure for this setting: on `subset` if there is one, else on the other."""
    if spec.data.train_size or spec.decoding.decoder != NONE or "test_sample" in spec.data.options:
        return None
    choices = spec.data.benchmark, spec.model.name, spec.data.augment, spec.method.name
    # NAME.variants says the same as variants.
    given = {name.rpartition(".")[2]: v for name, v in (spec.by_rules | spec.given).items()}
    figures = [each for each in published_figures() if each[:4] == choices]
    figures = [each for each in figures if _defining(each.options) == _defining(given)]
    if not figures:
        return None
    variants = comparable(_variants(figures[0].benchmark, spec.data.augment, given))
    found = [each for each in figures if comparable(each.variants) == variants]
    # A number of variants that no table has stands beside the paper's usual one.
    found = found or [each for each in figures if "variants" not in each.options]
    return max(found, key=lambda figure: figure.subset == subset, default=None)


def published_figure(row: Row, metric: str) -> Published | None:
    subset = {"exact_match": "test", "dev_exact_match": "dev"}.get(metric)
    return figure_for(row.spec, subset) if subset else None


def departures(row: Row) -> list[str]:
    """List how a row departs from the paper's method that it would otherwise pass for."""
    figure = figure_for(row.spec)
    if not figure:
        return []
    settings = row.spec.hyperparameters | row.first.data_settings
    added = {
        name: settings[name]
        for name, nothing in _ADDITIONS.items()
        if comparable(settings.get(name) or nothing) != comparable(nothing)
    }
    found = []
    if added:
        found.append(f"has {as_label(added)}, which the published method lacks")
    variants = settings.get(f"{figure.augment}.variants")
    if variants != figure.variants:
        found.append(f"has {variants} variants, where the published figure had {figure.variants}")
    if settings.get("--met-negatives") not in (None, "classes"):
        found.append("draws MET's negatives by another rule than the paper's")
    return found
