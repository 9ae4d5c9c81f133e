"""Ways to tell whether an added pair is wrong. Unlike the augmenters, they know the language."""

import random
import re

from data_prep.base.pairs import Pair

# A generated language with an interpreter

PEOPLE = ["ann", "bo", "cy", "di", "ed", "flo", "mary jane", "jean luc", "paris"]
TOWNS = ["oslo", "rome", "lima", "bern", "new york", "san jose", "paris"]
# Each word's function, with the type that it takes and gives. None passes the type on.
FUNCTIONS = {
    "friends": ("friend", "person", "person"),
    "pals": ("friend", "person", "person"),
    "parents": ("parent", "person", "person"),
    "birthplace": ("born", "person", "town"),
    "mayor": ("head", "town", "person"),
    "suburbs": ("near", "town", "town"),
    "oldest": ("argmax", None, None),
    "famous": ("known", None, None),
}
IDLE = {"show", "please", "me", "the", "of", "list"}


def _phrase(rng, wanted, depth):
    fitting = [word for word, (_, _, gives) in FUNCTIONS.items() if gives in (wanted, None)]
    if not depth:
        return rng.choice(PEOPLE if wanted == "person" else TOWNS)
    word = rng.choice(fitting if depth > 1 else [w for w in fitting if FUNCTIONS[w][1]])
    takes = FUNCTIONS[word][1]
    inner = _phrase(rng, takes or wanted, depth - 1)
    return f"the {word} of {inner}" if takes else f"the {word} {inner.removeprefix('the ')}"


def interpreted(source):
    """The target of a source, or None if it has no meaning."""
    words = [word for word in source if word not in IDLE]
    functions = [FUNCTIONS[word] for word in words if word in FUNCTIONS]
    name = " ".join(words[len(functions) :])
    types = {kind for kind, names in (("person", PEOPLE), ("town", TOWNS)) if name in names}
    target = name
    for function, takes, gives in reversed(functions):
        if takes:
            types = {gives} if takes in types else set()
        target = f"{function} ( {target} )"
    return tuple(f"answer ( {target} )".split()) if types else None


def generated_pairs(count, seed):
    rng = random.Random(seed)
    sources = (
        f"{rng.choice(['show me', 'list', 'please list'])} "
        + _phrase(rng, rng.choice(["person", "town"]), rng.randint(1, 3))
        for _ in range(count)
    )
    return [Pair(tuple(text.split()), interpreted(text.split())) for text in sources]


def is_wrong_in_the_generated_language(pair):
    return interpreted(pair.source) != pair.target


# GeoQuery's types

_PLACES = {"city", "river", "place", "lake"}
_ANY = {"state", "country", *_PLACES}
_KINDS = {kind: {kind} for kind in ("state", "city", "river", "place", "lake")}
_KINDS |= {"capital": {"city"}, "mountain": {"place"}, "major": {"city", "river", "lake"}}
_KINDS |= dict.fromkeys(["largest", "smallest"], _ANY | {"number"})
_KINDS |= {"highest": {"place"}, "lowest": {"place"}}
_KINDS |= {"longest": {"river"}, "shortest": {"river"}}
# Each relation's domain and range.
_RELATIONS = {
    "loc": ({"state", *_PLACES}, {"state", "country", "city"}),
    "next_to": ({"state", "river"}, {"state", "river"}),
    "traverse": ({"river"}, {"state", "country", "city"}),
    "capital": ({"state", "country"}, {"city"}),
    "high_point": ({"state", "country"}, {"place"}),
    "low_point": ({"state", "country"}, {"place"}),
    "higher": ({"place"}, {"place"}),
    "lower": ({"place"}, {"place"}),
    "population": ({"state", "city", "country"}, {"number"}),
    "density": ({"state", "city", "country"}, {"number"}),
    "area": ({"state", "city", "country", "lake"}, {"number"}),
    "elevation": ({"place"}, {"number"}),
}
_MEASURES = {"len": {"river"}, "longer": {"river"}, "size": _ANY, "count": _ANY, "sum": {"number"}}


def _term(tokens):
    words, arguments = [], []
    while tokens and tokens[0] not in "(),":
        words.append(tokens.pop(0))
    if tokens and tokens[0] == "(":
        while tokens.pop(0) != ")":
            arguments.append(_term(tokens))
    return " ".join(words), arguments


class GeoTypes:
    def __init__(self, facts):
        self.names = {kind: set() for kind in _ANY} | {"country": {"usa"}}
        for line in facts.read_text().splitlines():
            kind, fields = line.partition("(")[0], re.findall("'([^']*)'", line)
            if kind in ("state", "river"):
                self.names[kind].add(fields[0])
            if kind in ("state", "city"):
                self.names["city"].update(fields[2:7])
            if kind in ("mountain", "highlow"):
                self.names["place"].update(fields[2:4])

    def is_wrong(self, pair):
        return not self._types(_term(list(pair.target)))

    def _types(self, term):
        name, arguments = term
        if name in ("all", "m0", "m1"):
            return _ANY
        if not arguments:
            return {"number"} if name.isdecimal() else _KINDS.get(name, set())
        if name in ("largest_one", "smallest_one", "most", "fewest") and arguments[1:]:
            # With numbered names, most ( f , g , x ) stands for most ( f ( g ( x ) ) ).
            *functions, inner = arguments
            for function, _ in reversed(functions):
                inner = function, [inner]
            return self._types((name, [inner]))
        if name.endswith("id"):
            return {name[:-2]} if arguments[0][0] in self.names[name[:-2]] else set()
        given = self._types(arguments[0])
        if name in ("largest_one", "smallest_one", "most", "fewest") and given:
            return self._of_what_is_ranked(arguments[0])
        if name in ("exclude", "intersection"):
            return given & self._types(arguments[-1])
        if name in _MEASURES:
            return {"river" if name == "longer" else "number"} if given & _MEASURES[name] else set()
        if name[:-2] in _RELATIONS:
            takes, gives = _RELATIONS[name[:-2]][:: 1 if name.endswith("1") else -1]
            return gives if given & takes else set()
        return given & _KINDS.get(name, given)

    def _of_what_is_ranked(self, term):
        types = self._types(term)
        return self._types(term[1][0]) if types == {"number"} and term[1] else types


# SQL's columns and kinds of value


class SqlTypes:
    """The kinds of value that each column takes are read from the whole benchmark."""

    def __init__(self, pairs):
        self.comparisons = {each for pair in pairs for each in self._comparisons(pair)}
        self.faults = {pair.target for pair in pairs if self._lacks_a_table(pair)}

    @staticmethod
    def _comparisons(pair):
        pattern = r'alias\d+\.(\w+) (?:[<>=!]+|LIKE|BETWEEN) (?:" )?([a-z_]+)\d\b'
        return re.findall(pattern, " ".join(pair.target))

    @staticmethod
    def _lacks_a_table(pair):
        used = re.findall(r"(\w+alias\d+)\.", " ".join(pair.target))
        return not set(used) <= set(pair.target)

    def is_wrong(self, pair):
        values = [set(filter(re.compile(r"[a-z_]+\d").fullmatch, side)) for side in pair[:2]]
        return (
            not set(self._comparisons(pair)) <= self.comparisons
            or (self._lacks_a_table(pair) and pair.target not in self.faults)
            or bool(values[0] - values[1])
        )
