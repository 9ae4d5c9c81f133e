"""The syntax and the grammar of targets, and the spelling of copies, on examples worked by hand."""

import random

import pytest

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.slots import Slots
from data_prep.analysis.spelling import Spelling
from data_prep.augmenters.renaming import fresh_names
from data_prep.base.pairs import Pair
from data_prep.formats.punctuation import split_at_punctuation
from data_prep.preparation.checks import suggestions
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from tests.data_prep.building import pairs_of, syntax_of
from tests.data_prep.test_wrong_pairs import as_files


def shape(node):
    return (node.label, *map(shape, node.children)) if node.children else node.label


@pytest.mark.parametrize(
    "tokens",
    [
        ["size", "(", "city", "(", "new", "york", ",", "_", ")", ")"],
        ["size(city(new", "york,", "_))"],
        split_at_punctuation(("size(city(new", "york,", "_))")),
        ["[size", "[city", "new", "york", ",", "_", "]", "]"],
    ],
)
def test_a_tree_is_the_same_however_it_is_spaced(tokens):
    (root,) = syntax_of([tokens]).tree(tuple(tokens)).children
    assert shape(root) == ("size", ("city", "new york", "_"))


def test_the_head_of_a_call_is_its_function_but_a_variable_is_no_function():
    def tree(*texts):
        targets = [tuple(text.split()) for text in texts]
        return shape(syntax_of(targets).tree(targets[0]).children[0])

    assert tree("( call f ( call g a ) b )", "( call g c )") == ("f", ("g", "a"), "b")
    assert tree("( lambda x ( near y x ) )") == ("lambda", "x", ("near", "y", "x"))


def grammar_of(targets):
    return Analysis([Pair.of("say", target) for target in targets]).grammar


def test_an_argument_depends_on_its_siblings_through_a_wrapper():
    units = {"rent": "dollars", "size": "feet"}
    targets = [
        f"( {test} ( key {key} ) ( sure ( amount {number} {unit} ) ) )"
        for test in ("below", "above")
        for key, unit in units.items()
        for number in (1, 2, 3)
    ]
    grammar = grammar_of(targets[1:])
    assert grammar.supports(tuple(targets[0].split()))
    assert not grammar.supports(tuple(targets[0].replace("dollars", "feet").split()))
    assert grammar.is_well_formed(tuple(targets[0].replace("dollars", "feet").split()))


@pytest.mark.parametrize(
    ("items", "is_supported"),
    [
        ("( n 1 ) ( add a ) ( add b ) ( add c ) ( add d )", True),
        ("( add a ) ( add b )", False),
        ("( n 1 ) ( size s ) ( size l )", False),
        ("( n 1 ) ( add b ) ( add b )", False),
        ("( n 1 ) ( add c ) ( add a )", False),
    ],
)
def test_a_list_keeps_what_must_be_there_what_may_repeat_and_its_order(items, is_supported):
    rng, targets = random.Random(0), []
    for _ in range(80):
        size = [f"( size {name} )" for name in rng.sample("sl", rng.randrange(2))]
        adds = [f"( add {name} )" for name in sorted(rng.sample("abcdefghijkl", rng.randrange(4)))]
        targets.append(f"( cup ( n {rng.randint(1, 3)} ) {' '.join(size + adds)} )")
    assert grammar_of(targets).supports(tuple(f"( cup {items} )".split())) == is_supported


def test_a_table_is_free_only_if_its_gaps_look_like_chance():
    rng = random.Random(0)
    draws = [(rng.randrange(8), rng.randrange(8)) for _ in range(80)]
    assert Slots((a, str(b)) for a, b in draws).is_free
    assert Slots((a, str(a)) for a, _ in draws).is_free is False
    assert Slots([(1, "a"), (2, "b")]).is_free is None


@pytest.mark.parametrize(("nouns", "is_open"), [(52, True), (20, False)])
def test_a_word_of_a_large_class_may_stand_wherever_its_class_does(nouns, is_open):
    words = [f"noun{number}" for number in range(nouns)]
    texts = [f"{a} {b} -> do ( who ( {a} ) , what ( {b} ) )" for a in words for b in words[1:]]
    grammar = Analysis(pairs_of("\n".join(texts)), rule="alignment").grammar
    target = Pair.of("", "do ( who ( noun1 ) , what ( noun0 ) )").target
    assert grammar.supports(target) == is_open


NAMES = ["Tulo", "Zana", "Reti", "Kona"]


@pytest.mark.parametrize(
    ("typed", "copied", "new", "expected"),
    [
        ("{}.", str, "Bati?", "Bati"),
        ('"{}",', str.lower, "(BATI)", "bati"),
        ("{}", str.upper, "Bati", "BATI"),
        ("{}", str, "St.", "St."),
    ],
)
def test_a_copy_is_spelt_as_training_spells_it(typed, copied, new, expected):
    pairs = [Pair.of(f"Find {typed.format(name)}", f"get {copied(name)}") for name in NAMES]
    assert Spelling.learn(pairs).copy(new) == expected


def test_a_copy_keeps_the_marks_that_training_keeps():
    pairs = [Pair.of(f"ask @{name} or {name}y.", f"to @{name} {name}y") for name in NAMES]
    assert Spelling.learn(pairs).copy("@Bati,") == "@Bati"


def test_the_targets_that_no_copy_reaches_are_counted(tmp_path):
    train = as_files([Pair.of(f"Find {name}.", f"GET {name.lower()}") for name in NAMES], tmp_path)
    (tmp_path / "test.tsv").write_text("Find Bati.\tGET bati\nFind the other one\tGET other_one\n")
    dataset = build_dataset(PrepareOptions(train=train["train"], test=tmp_path / "test.tsv"))
    assert [pair.target for pair in dataset.unwritable] == [("GET", "other_one")]


@pytest.mark.parametrize(("form", "helps"), [("en.person.{}", False), ('"{}"', True)])
def test_splitting_is_suggested_only_where_it_frees_a_name(form, helps, tmp_path):
    pairs = [Pair.of(f"find {name}", f"get {form.format(name)}") for name in NAMES]
    options = PrepareOptions(**as_files(pairs, tmp_path))
    assert (
        "--split-punctuation" in str(list(suggestions(options, build_dataset(options))))
    ) == helps


def test_a_made_up_token_does_not_look_like_a_real_one():
    names = fresh_names(["walk", "2", "m0", "-", "x"], 1, {"walk", "2", "m0", "-", "x", "x7"})
    assert [name for (name,) in names.values()] == ["walk1", "2_v1", "m0_v1", "-_v1", "x_1"]
