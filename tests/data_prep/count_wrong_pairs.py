"""Print the manual's table of wrong pairs. MET_DATA_DIR must hold the data of `judges` too."""

import os
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.training import build_training
from tests.data_prep import judges, oracles

AUGMENTERS = ["spans", "lexsym", "grammar", "modifiers"]


def data_sets(folder):
    """Yield each one's name, training pairs, judge and benchmark."""
    types = oracles.GeoTypes(folder / "geoquery/geography-db.txt")
    for name in ("geoquery/query", "geoquery/tmcd1", "scholar/query", "atis/query"):
        corpus = BENCHMARKS[name].load()
        is_sql = not name.startswith("geoquery")
        judge = oracles.SqlTypes(corpus.train + corpus.valid + corpus.test) if is_sql else types
        yield f"`{name}`", corpus.train, judge, name
    for kind in (judges.Overnight, judges.Pizza, judges.Tense):
        judge = kind(folder)
        yield kind.__name__, judge.train, judge, None


def cell(pairs, judge, **options):
    try:
        training = build_training(pairs, PrepareOptions.in_memory(options))
    except InputError:
        return "-"
    new = set(training.pairs).difference(training.given)
    return f"{sum(map(judge.is_wrong, new)) / len(new):.1%} of {len(new):,}"


if __name__ == "__main__":
    for name, pairs, judge, benchmark in data_sets(Path(os.environ["MET_DATA_DIR"])):
        cells = [cell(pairs, judge, augment=each, benchmark=benchmark) for each in AUGMENTERS]
        print(f"| {name} | {len(pairs):,} | {' | '.join(cells)} |", flush=True)
