"""The 880 pairs of Shaw et al. (2021), in which each name is m0 or m1."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from data_prep.analysis.syntax import Node, Syntax, unglued
from data_prep.base.pairs import Pair
from data_prep.readers.text import read_lines

_PAIRS = 880  # The corpus has twelve more.
_KINDS = ("capital", "city", "lake", "major", "mountain", "place", "river", "state")
# How many functions below each of these become its plain arguments.
_FLATTENED = {"largest_one": 1, "smallest_one": 1, "most": 2, "fewest": 2}
_COUNTRY = ["america", "continental us", "united states", "us", "usa", "country"]

_SYNTAX = Syntax(brackets=(("(", ")"),), has_long_names=True)


def _rewritten(term: Node) -> str:
    name, arguments = term.label, term.children
    if not arguments or (name in _KINDS and arguments[0].label == "all"):
        return name
    bare = []
    if name in _KINDS:
        name, bare = "intersection", [name]
    for _ in range(_FLATTENED.get(name, 0)):
        (inner,) = arguments
        bare.append(inner.label)
        arguments = inner.children
    return f"{name}({','.join([*bare, *map(_rewritten, arguments)])})"


def _entities(facts: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield identifiers, with the ways in which a question may name each."""

    def city(name: str, state: str, code: str) -> Iterator[tuple[str, list[str]]]:
        yield f"cityid('{name}',_)", [name]
        yield f"cityid('{name}','{code}')", [f"{name} {state}", f"{name} {code}"]

    for line in read_lines(facts):
        kind, fields = line.partition("(")[0], re.findall("'([^']*)'", line)
        if kind == "state":
            yield f"stateid('{fields[0]}')", fields[:1]
        if kind in ("state", "city"):
            for name in fields[2:7]:
                yield from city(name, *fields[:2])
        elif kind == "river":
            yield f"riverid('{fields[0]}')", fields[:1]
        elif kind in ("mountain", "highlow"):
            yield from ((f"placeid('{name}')", [name]) for name in fields[2:4])
    yield from city("springfield", "south dakota", "sd")
    yield "countryid(usa)", _COUNTRY


def _anonymised(source: str, target: str, entities: list[tuple[str, list[str]]]) -> Pair:
    for identifier, aliases in entities:
        if identifier in target:
            named = [alias for alias in aliases if f" {alias} " in f" {source} "]
            if named:
                number = "m1" if "m0" in source else "m0"
                source = f" {source} ".replace(f" {max(named, key=len)} ", f" {number} ", 1)
                target = target.replace(identifier, number)
    return Pair(tuple(source.split()), unglued(tuple(target.split())))


def anonymised_pairs(corpus: Path, facts: Path) -> list[Pair]:
    longest_first = sorted(dict(_entities(facts)).items(), key=lambda entity: -len(entity[0]))
    entities = [(identifier.replace("'", ""), aliases) for identifier, aliases in longest_first]
    pairs = []
    for example in ElementTree.parse(corpus).findall("example")[:_PAIRS]:
        question = example.findtext("nl[@lang='en']", "").strip().lower()
        source = question.rstrip("?").rstrip(".").rstrip().replace(" '", "")
        query = example.findtext("mrl[@lang='geo-funql']", "").strip().replace("'", "")
        target = _rewritten(_SYNTAX.tree(tuple(query.split())).children[0])
        pairs.append(_anonymised(source, target, entities))
    return pairs
