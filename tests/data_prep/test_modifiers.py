import random
import re

import pytest

from data_prep.augmenters.modifiers.lists import Lists
from data_prep.augmenters.modifiers.meanings import Meanings
from data_prep.augmenters.modifiers.separators import joiners_and_borders
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from tests.data_prep import oracles
from tests.data_prep.building import syntax_of
from tests.data_prep.test_wrong_pairs import added, as_files, everything

OPENINGS = {"show me the wines": "find", "count all the wines": "count", "list wines": "find"}
# Each modifier's conditions. They stand in this order, which is not alphabetical.
MODIFIERS = {
    "from italy": ["land is italy"],
    "from spain": ["land is spain"],
    "not from spain": ["land isnt spain"],
    "from 2019": ["age is 2019"],
    "by rossi": ["maker has firm", "firm is rossi"],
    "under 20": ["price below 20"],
    "for fish": ["dish has food", "food is fish"],
    "in bottles": ["pack is bottles"],
}
_MODIFIER = re.compile("|".join(MODIFIERS))


def interpreted(source):
    """The target, or None if the source has no meaning or names two lands."""
    text = " ".join(source)
    found, rest = _MODIFIER.findall(text), _MODIFIER.sub("", text).split()
    opening = " ".join(word for word in rest if word not in ("or", "oldest"))
    if opening not in OPENINGS or len(re.findall("italy|spain", text)) > 1:
        return None
    joiner = " | " if "or" in rest else " & "
    conditions = joiner.join(c for words, own in MODIFIERS.items() if words in found for c in own)
    if "oldest" in rest:
        conditions += f" & age is {OPENINGS[opening]} least < {conditions} >"
    return tuple(f"{OPENINGS[opening]} {{ {conditions} }}".split())


def wine_pairs(count, seed):
    """No pair has both italy and fish."""
    rng, pairs = random.Random(seed), []
    while len(pairs) < count:
        chosen = rng.sample(list(MODIFIERS), rng.randint(1, 4))
        modifiers = rng.choice([" ", " ", " ", " or "]).join(chosen)
        oldest = " oldest" if len(chosen) == 1 and rng.random() < 0.3 else ""
        source = tuple(f"{rng.choice(list(OPENINGS))}{oldest} {modifiers}".split())
        if (target := interpreted(source)) and not {"italy", "fish"} <= set(source):
            pairs.append(Pair(source, target))
    return pairs


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_new_pairs_are_right_and_hold_a_new_combination(seed, tmp_path):
    new, _ = added("modifiers", **as_files(wine_pairs(300, seed), tmp_path))
    assert [pair for pair in new if pair.target != interpreted(pair.source)] == []
    assert sum({"italy", "fish"} <= set(pair.source) for pair in new) > 5


def is_unjoined(target):
    text = " ".join(target)
    groups = {table: {table} for table in re.findall(r"(?:FROM|,) \w+ AS (\w+alias\d)", text)}
    for one, other in re.findall(r"(\w+alias\d)\.\w+ = (\w+alias\d)\.", text):
        joined = groups[one] | groups[other]
        groups |= dict.fromkeys(joined, joined)
    return len(set(map(frozenset, groups.values()))) > 1


def test_on_sql_the_types_are_right_and_every_table_is_joined(public_data):
    is_wrong = oracles.SqlTypes(everything("scholar/query")).is_wrong
    new, _ = added("modifiers", copies=10, benchmark="scholar/query")
    assert len(new) > 500
    assert [pair for pair in new if is_wrong(pair) or is_unjoined(pair.target)] == []
    assert is_unjoined(["FROM A AS Aalias0 , B AS Balias0 WHERE Aalias0.X = 1"])


@pytest.mark.parametrize("name", ["scholar/query", "atis/query"])
def test_the_joiners_of_sql_are_found(name, public_data):
    joiners, borders = joiners_and_borders(list({pair.target for pair in everything(name)}))
    assert joiners == {",", "AND"} and borders >= {"FROM", "WHERE", ";"}


@pytest.fixture
def plain_targets():
    return [p.target for p in wine_pairs(200, 1) if {"or", "oldest"}.isdisjoint(p.source)]


@pytest.mark.parametrize(
    "text",
    [
        "find { ( land is italy & age is 2019 ) & pack is bottles }",
        "find { land is italy & age is find least }",
    ],
)
def test_a_nested_list_or_a_subquery_is_left_alone(plain_targets, text):
    nested = tuple(text.split())
    lists = Lists([*plain_targets, nested], syntax_of([*plain_targets, nested]), spoken=())
    assert all(map(lists.is_simple, plain_targets)) and not lists.is_simple(nested)


def test_a_condition_gets_no_second_value(plain_targets):
    lists = Lists(plain_targets, syntax_of(plain_targets), spoken=())
    tokens = {target: [{"italy"}.intersection(target)] for target in plain_targets}
    meanings = Meanings(tokens, lists, allows=lambda target: True)
    assert meanings.with_(Pair.of("", "find { age is 2019 }").target, "italy")
    assert not meanings.with_(Pair.of("", "find { land is spain & age is 2019 }").target, "italy")


def test_trees_have_no_lists_to_change(tmp_path):
    with pytest.raises(InputError, match="too few targets have a list"):
        added("modifiers", **as_files(oracles.generated_pairs(200, 1), tmp_path))


def test_a_phrase_is_not_attached_to_the_wrong_one_of_two_cities(tmp_path):
    extras = {"on monday": "day is monday", "by delta": "line is delta", "at noon": "time is noon"}
    extras |= {"with lunch": "meal is lunch", "under 90": "fare below 90"}

    def interpreted(source):
        text = " ".join(source)
        if "utah" in text and not re.search(r"to \w+ in utah", text):
            return None
        ends = [f"{end.upper()} is {city}" for end, city in re.findall(r"(from|to) (\w+)", text)]
        found = [item for words, item in extras.items() if words in text]
        found += ["to_state is utah"] * ("utah" in text)
        return tuple(f"find {{ {' & '.join(sorted(ends + found))} }}".split())

    rng, pairs = random.Random(0), []
    for _ in range(400):
        start, end = rng.sample(["provo", "salem", "logan", "ogden"], 2)
        phrases = [f"from {start}", f"to {end}" + rng.choice(["", " in utah"])]
        phrases = rng.sample(phrases, rng.randint(1, 2)) + rng.sample(
            list(extras), rng.randrange(4)
        )
        source = tuple(f"flights {' '.join(phrases)}".split())
        pairs.append(Pair(source, interpreted(source)))
    new, _ = added("modifiers", **as_files(pairs, tmp_path))
    with_a_state = [pair for pair in new if "utah" in pair.source]
    assert with_a_state and all(interpreted(pair.source) for pair in with_a_state)
