"""`met split`: one set of pairs as training, dev and test files, with what they share."""

import csv
import random
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from data_prep.base import storage
from data_prep.base.errors import InputError, choose
from data_prep.base.pairs import Pair
from data_prep.formats.punctuation import without_glue
from data_prep.splitting import rules
from data_prep.splitting.groups import Group, draw_groups, linked_groups, rows_of
from data_prep.splitting.ids import read_ids
from data_prep.splitting.overlap import count_overlap
from data_prep.splitting.structure import (
    ATOM_WEIGHT,
    COMPOUND_WEIGHT,
    Structure,
    divergence,
    structure_of,
)

TEST_FRACTION = 0.25
# By rule, why it may find nothing to hold out.
_OBSTACLES = {
    "ids": "the file lists none",
    "length": "the targets are equally long, or share a source with a longest one",
    "template": "the templates are all linked by the sources that they share",
    "group": "the groups are all linked by the sources and targets that they share",
    "mcd": "each target holds a symbol that training would then lack",
}

Rows = dict[str, list[int]]


class Split(NamedTuple):
    rows: Rows
    # What the targets were read as.
    kind: str
    atom_divergence: float
    compound_divergence: float
    # That of a random split of the same size.
    random_divergence: float
    overlap: dict[str, int]
    # Atoms of the test targets that no training target has.
    unseen: list[str]


def divergences(
    structure: Structure, train: Sequence[Pair], test: Sequence[Pair]
) -> tuple[float, float]:
    """Return the divergence of the atoms, and that of the compounds."""
    ours, theirs = ([pair.target for pair in pairs] for pairs in (train, test))
    atoms, compounds = structure.atoms, structure.compounds
    return (
        divergence(map(atoms, ours), map(atoms, theirs), ATOM_WEIGHT),
        divergence(map(compounds, ours), map(compounds, theirs), COMPOUND_WEIGHT),
    )


def _lengths(pairs: Sequence[Pair], structure: Structure) -> list[int]:
    """Count each target's tokens, or its words and marks where it is written as f(g(x))."""
    targets = [pair.target for pair in pairs]
    is_glued = structure.analysis.syntax.sticks_to_names
    if is_glued or sum(len(t) == 1 for t in targets) > len(pairs) / 2:
        targets = list(map(without_glue, targets))
    return list(map(len, targets))


def _held_out(
    pairs: Sequence[Pair],
    structure: Structure,
    by: str,
    templates: Sequence[Hashable],
    count: int,
    rng: random.Random,
    progress: Callable[[str], None],
) -> list[Group]:
    rows, targets = range(len(pairs)), [pair.target for pair in pairs]
    if by == "length":
        return rules.by_length(linked_groups(pairs, rows), _lengths(pairs, structure), count)
    if by == "mcd":
        # Two queries that differ only in a value are one target here.
        contents = [(*structure.atoms(t), *structure.compounds(t)) for t in targets]
        groups = linked_groups(pairs, rows, contents)
        return rules.by_compound_divergence(groups, targets, structure, count, rng, progress)
    groups = linked_groups(pairs, rows, templates)
    if len(groups) == 1:
        raise InputError(
            f"--by {by} cannot split these pairs: they have one {by}, or are all linked by the "
            "sources and targets that they share"
        )
    # A model can copy a new name from the source, but must have seen any other symbol.
    uncopied = [[a for a in structure.atoms(t) if a not in structure.copied] for t in targets]
    functions = list(map(structure.functions, targets))
    kept = [[a + f for a, f in zip(uncopied, functions, strict=True)], functions]
    nothing: list[list[str]] = [[] for _ in rows]
    if by == "group":
        kept.append(nothing)
    # If each template has a function of its own, the summary lists those as unseen.
    return rules.at_random(groups, kept, count, rng) or rules.at_random(
        groups, [nothing], count, rng
    )


def held_out_rows(pairs: Sequence[Pair], by: str, share: float) -> list[int]:
    """Return the rows to hold out, which are always the same ones."""
    structure, count = structure_of(pairs), max(1, round(share * len(pairs)))
    templates = [structure.template(pair.target) for pair in pairs]
    groups = _held_out(pairs, structure, by, templates, count, random.Random(1), lambda step: None)
    if not 0 < len(rows := rows_of(groups)) < len(pairs):
        raise InputError(f"no dev set can be held out by {by}: {_OBSTACLES[by]}")
    return rows


def _with_dev(
    pairs: Sequence[Pair],
    held_out: list[Group],
    templates: Sequence[Hashable],
    dev_share: float,
    rng: random.Random,
) -> Rows:
    rows = rows_of(held_out)
    dev: list[int] = []
    if dev_share:
        groups = linked_groups(pairs, rows, templates)
        if len(groups) == 1:
            raise InputError(
                f"the {len(rows):,} held-out pairs have one template, or are all linked, so dev "
                "can have none of its own; hold out more, or leave out --dev-fraction"
            )
        dev = rows_of(draw_groups(groups, round(dev_share * len(rows)), rng))
    return {
        "train": sorted(set(range(len(pairs))).difference(rows)),
        "valid": dev,
        "test": sorted(set(rows).difference(dev)),
    }


def _check_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; choose another --out")


def _write_pairs(
    path: Path, pairs: Sequence[Pair], rows: list[int], source_columns: Sequence[list[str]]
) -> None:
    width = max(map(len, source_columns), default=1)
    cases = ["case"] if any(pair.case for pair in pairs) else []
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow([*source_names(source_columns), "target", *cases])
        for row in rows:
            source, target, case = pairs[row]
            texts = source_columns[row] if source_columns else [" ".join(source)]
            cells = [" ".join(text.split()) for text in texts] + [""] * (width - len(texts))
            writer.writerow([*cells, " ".join(target), case][: width + 1 + len(cases)])


def source_names(source_columns: Sequence[list[str]]) -> list[str]:
    """Name the source's columns. Of several, none is `source`, which would stand for all."""
    width = max(map(len, source_columns), default=0)
    return [f"source{number + 1}" for number in range(width)] or ["source"]


def split_pairs(
    pairs: Sequence[Pair],
    out: Path,
    by: str,
    ids: Path | None = None,
    test_fraction: float = TEST_FRACTION,
    dev_fraction: float = 0.0,
    seed: int = 1,
    groups: Sequence[str] | None = None,
    progress: Callable[[str], None] = lambda step: None,
    source_columns: Sequence[list[str]] = (),
) -> Split:
    """Write the subsets and ids.json. `groups` are the user's own templates, one for each pair."""
    obstacle = choose("--by", by, _OBSTACLES)
    if (by == "ids") != (ids is not None):
        raise InputError("--by ids and --ids FILE go together")
    if (by == "group") != (groups is not None):
        raise InputError("--by group and --group-column NAME go together")
    if ids and (dev_fraction or test_fraction != TEST_FRACTION):
        raise InputError("--by ids takes no fractions; list the dev pairs in its JSON")
    held_share = test_fraction + dev_fraction
    if not (test_fraction > 0 and dev_fraction >= 0 and held_share < 1):
        raise InputError("--test-fraction must be above 0, and with --dev-fraction below 1")
    _check_empty(out)
    structure = structure_of(pairs)
    if ids:
        rows = read_ids(ids, len(pairs))
    else:
        rng, count = random.Random(seed), max(1, round(held_share * len(pairs)))
        templates: Sequence[Hashable] = groups or [
            structure.template(pair.target) for pair in pairs
        ]
        held_out = _held_out(pairs, structure, by, templates, count, rng, progress)
        rows = _with_dev(pairs, held_out, templates, dev_fraction / held_share, rng)
    for subset in ("train", "test"):
        if not rows[subset]:
            raise InputError(f"--by {by} leaves no {subset} pair of the {len(pairs):,}: {obstacle}")
    rows = {subset: chosen for subset, chosen in rows.items() if chosen}
    subsets = {subset: [pairs[row] for row in chosen] for subset, chosen in rows.items()}
    with storage.whole_folder(out.resolve(), _check_empty) as folder:
        for subset, chosen in rows.items():
            _write_pairs(folder / f"{subset}.tsv", pairs, chosen, source_columns)
        storage.write_json(folder / "ids.json", rows)
    train, test = subsets["train"], subsets["test"]
    trained, tested = (
        {a for p in side for a in structure.atoms(p.target)} for side in (train, test)
    )
    shuffled = random.Random(seed).sample(train + test, len(train + test))
    return Split(
        rows,
        structure.kind,
        *divergences(structure, train, test),
        divergences(structure, shuffled[len(test) :], shuffled[: len(test)])[1],
        count_overlap(structure, train, subsets.get("valid", []), test),
        sorted(tested - trained),
    )
