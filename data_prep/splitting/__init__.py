"""`met split`: one set of pairs as training, dev and test files, with their divergences."""

import csv
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from data_prep.base import storage
from data_prep.base.errors import InputError, choose
from data_prep.base.pairs import Pair
from data_prep.formats.brackets import Brackets
from data_prep.formats.punctuation import without_glue
from data_prep.splitting.ids import read_ids
from data_prep.splitting.rules import RULES
from data_prep.splitting.structure import ATOM_WEIGHT, COMPOUND_WEIGHT, Structure, divergence

TEST_FRACTION = 0.25

Rows = dict[str, list[int]]


def divergences(structure: Structure, train: Sequence[Pair], test: Sequence[Pair]) -> dict:
    kinds: dict[str, tuple[Callable[[Pair], Sequence], float]] = {
        "atom": (structure.atoms, ATOM_WEIGHT),
        "compound": (structure.compounds, COMPOUND_WEIGHT),
    }
    return {
        f"{kind}_divergence": divergence(map(items, train), map(items, test), weight)
        for kind, (items, weight) in kinds.items()
    }


def _by_rule(
    pairs: Sequence[Pair], structure: Structure, by: str, test: float, dev: float, seed: int
) -> Rows:
    if not (test > 0 and dev >= 0 and test + dev < 1):
        raise InputError("--test-fraction must be above 0, and with --dev-fraction below 1")
    rng = random.Random(seed)
    held_out = RULES[by](pairs, structure, max(1, round((test + dev) * len(pairs))), rng)
    sources = list(dict.fromkeys(pairs[row].source for row in sorted(held_out)))
    for_dev = set(rng.sample(sources, round(len(sources) * dev / (test + dev))))
    rows: Rows = {"train": [], "valid": [], "test": []}
    for row, pair in enumerate(pairs):
        rows["valid" if pair.source in for_dev else "test" if row in held_out else "train"].append(
            row
        )
    return rows


def _check_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; choose another --out")


def _write_pairs(path: Path, pairs: Sequence[Pair], columns: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(Pair._fields[:columns])
        writer.writerows([" ".join(p.source), " ".join(p.target), p.case][:columns] for p in pairs)


def split_pairs(
    pairs: Sequence[Pair],
    out: Path,
    by: str,
    ids: Path | None = None,
    test_fraction: float = TEST_FRACTION,
    dev_fraction: float = 0.0,
    seed: int = 1,
) -> dict[str, Any]:
    """Write the subsets and ids.json. Returns their sizes and divergences."""
    choose("--by", by, dict.fromkeys(["ids", *RULES]))
    if (by == "ids") != (ids is not None):
        raise InputError("--by ids and --ids FILE go together")
    if ids and (dev_fraction or test_fraction != TEST_FRACTION):
        raise InputError("--by ids takes no fractions; list the dev rows in its JSON")
    _check_empty(out)
    # f(g(x)) has the structure of f ( g ( x ) ).
    brackets = Brackets([pair.target for pair in pairs])
    glued = brackets.stick_to_names or sum(len(pair.target) == 1 for pair in pairs) > len(pairs) / 2
    seen = [pair._replace(target=without_glue(pair.target)) for pair in pairs] if glued else pairs
    structure = Structure(seen)
    if ids:
        rows = read_ids(ids, len(pairs))
    else:
        rows = _by_rule(seen, structure, by, test_fraction, dev_fraction, seed)
    for subset in ("train", "test"):
        if not rows[subset]:
            raise InputError(f"--by {by} leaves no {subset} row of the {len(pairs):,}")
    rows = {subset: chosen for subset, chosen in rows.items() if chosen}
    with storage.whole_folder(out.resolve(), _check_empty) as folder:
        for subset, chosen in rows.items():
            columns = 2 + any(pair.case for pair in pairs)
            _write_pairs(folder / f"{subset}.tsv", [pairs[row] for row in chosen], columns)
        storage.write_json(folder / "ids.json", rows)
    train, test = ([seen[row] for row in rows[subset]] for subset in ("train", "test"))
    return {
        "rows": {subset: len(chosen) for subset, chosen in rows.items()},
        "of_trees": structure.is_of_trees,
        **divergences(structure, train, test),
    }
