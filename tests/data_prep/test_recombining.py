"""GECA, LexSym and span substitution, on examples worked by hand; and well-formed targets."""

import random
import tracemalloc
from collections import Counter

import pytest

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.model_1 import Model1
from data_prep.augmenters import AUGMENTERS
from data_prep.augmenters.base import Augmented
from data_prep.augmenters.lexsym import Partners
from data_prep.augmenters.spans.parts import Part
from data_prep.augmenters.spans.substitution import Substituter
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from tests.data_prep.building import induce_lexicon, pairs_of, request_for, syntax_of
from tests.data_prep.scan_rules import interpret


def added(name, pairs, lexicon=None, said=None, **options):
    request = request_for(name, pairs, random.Random(0), lexicon)
    request.progress = ([] if said is None else said).append
    found = AUGMENTERS[name].apply(request, **dict(AUGMENTERS[name].options(**options))).pairs
    assert found[: len(pairs)] == pairs
    return found[len(pairs) :]


def test_geca_gives_the_papers_translation_example():
    training = pairs_of("""
        I sing -> Canto
        I sing marvelously -> Canto maravillosamente
        I dax marvelously -> Dajo maravillosamente""")
    said = []
    assert added("geca", training, said=said, piece_length=1) == pairs_of("I dax -> Dajo")
    assert said[0].startswith("geca: finding templates")


def test_geca_gives_jump_the_templates_of_other_verbs_and_repeats_them_to_their_share():
    training = random.Random(0).sample(BENCHMARKS["scan/jump"].load().train, 1000)
    training += [Pair.of("walk", "I_WALK")]
    new = added("geca", training, piece_length=1, max_count=None, rows=100, share=0.5)
    assert (len(set(new)), len(new)) == (100, 1000)
    assert all(pair.target == interpret(pair.source) for pair in new)
    assert any("jump" in pair.source for pair in new)


def test_lexsym_swaps_both_words_everywhere_and_only_partners():
    training = pairs_of("""
        how many red cubes -> count RED CUBE
        how many blue cubes -> count BLUE CUBE
        is a red ball behind a blue ball -> behind RED BALL BLUE BALL
        show the red ball -> show RED BALL""")
    lexicon = {"red": "RED", "blue": "BLUE", "cubes": "CUBE", "ball": "BALL"}
    assert sorted(added("lexsym", training, lexicon, checked=False)) == pairs_of("""
        is a blue ball behind a red ball -> behind BLUE BALL RED BALL
        show the blue ball -> show BLUE BALL""")


PLACES = ["ohio", "utah", "iowa", "maine"]
FUNCTIONS = {"capital of": "cap", "people in": "pop", "neighbours of": "next", "area of": "area"}


def question(functions, place, lisp=False):
    target = place
    for name in map(FUNCTIONS.get, reversed(functions)):
        target = f"( {name} {target} )" if lisp else f"{name} ( {target} )"
    words = " ".join(f"the {phrase}" for phrase in functions)
    return Pair.of(f"tell me {words} {place}", f"( ask {target} )" if lisp else f"ask ( {target} )")


def geography(lisp=False):
    shapes = [[phrase] for phrase in FUNCTIONS] + [["people in", "capital of"]]
    shapes += [["area of", "neighbours of"], ["capital of", "neighbours of"]]
    return [question(shape, place, lisp) for shape in shapes for place in PLACES]


def means_what_it_says(pair):
    names = {phrase.split()[0]: name for phrase, name in FUNCTIONS.items()}
    meant = [names[word] for word in pair.source if word in names]
    return [token for token in pair.target if token not in "()"] == ["ask", *meant, pair.source[-1]]


@pytest.mark.parametrize("lisp", [False, True])
def test_spans_puts_a_subtree_where_its_kind_has_stood(lisp):
    training = geography(lisp)
    new = added("spans", training, loose=0)
    assert question(["people in", "capital of", "neighbours of"], "utah", lisp) in new
    assert all(map(means_what_it_says, new))
    unseen_nesting = question(["people in", "neighbours of"], "utah", lisp)
    assert unseen_nesting not in new
    assert unseen_nesting in added("spans", training, loose=0.5)


def test_even_draws_give_each_slot_each_kind_that_a_like_slot_takes():
    def part(slot, kind, shape=0):
        pair = Pair.of(f"{slot} {kind}", f"{slot} {kind}")
        return Part(pair, 1, 2, (kind,), ((slot,), ()), kind, slot, shape, (slot, shape))

    parts = [part("common", "deep", shape) for shape in range(20)]
    parts += [part("common", "name"), part("rare", "name"), part("apart", "number")]
    substituter = Substituter(parts, [], loose=0, even=1, rng=random.Random(0))
    drawn = Counter(" ".join(substituter.draw().target) for _ in range(2_000))
    pairings = ["common deep", "common name", "rare deep", "rare name", "apart number"]
    assert drawn == pytest.approx(dict.fromkeys(pairings, 400), rel=0.2)


def test_even_draws_are_right_and_need_trees():
    assert all(map(means_what_it_says, added("spans", geography(), even=1)))
    with pytest.raises(InputError, match="needs targets that are trees"):
        added("spans", pairs_of("walk twice -> WALK WALK\nrun -> RUN"), even=1)


def sums(count):
    rng, names = random.Random(0), ["one", "two", "three", "four"]

    def term(depth):
        if not depth:
            return (name := rng.choice(names)), name.upper()
        (a, x), (b, y) = term(rng.randrange(depth)), term(rng.randrange(depth))
        return rng.choice([(f"add {a} to {b}", f"( + {x} {y} )"), (f"negate {a}", f"( - {x} )")])

    return [Pair.of(*term(2)) for _ in range(count)]


def test_spans_keeps_each_functions_number_of_arguments():
    training = sums(80)
    brackets = syntax_of([pair.target for pair in training])
    nodes = (n for p in added("spans", training) for *_, n in brackets.tree(p.target).below())
    assert {(node.head, len(node.children)) for node in nodes} == {("+", 2), ("-", 1), (None, 0)}


def test_spans_repeats_the_given_rows_up_to_their_share():
    training = sums(80)
    rows = training + added("spans", training, originals=0.4)
    assert sum(map(set(training).__contains__, rows)) / len(rows) == pytest.approx(0.4, abs=0.02)
    assert set(training).isdisjoint(added("spans", training, originals=0))


def test_spans_refuses_brackets_that_stick_to_names():
    texts = (" ".join(pair.target).replace("( ", "(").replace(" )", ")") for pair in sums(30))
    with pytest.raises(InputError, match="--split-punctuation"):
        added("spans", [Pair.of(f"s{n}", text) for n, text in enumerate(texts)])


@pytest.mark.parametrize(
    "text", ["ohio", "ask ( ( ohio ) )", "ask ( )", "ask ( a ) ( b )", "ask ( cap )"]
)
def test_a_balanced_target_may_still_be_malformed(text):
    grammar = Analysis([*geography(), Pair.of("a b", "ask ( a , b )")]).grammar
    assert grammar.is_well_formed(question(["people in"] * 3, "oslo").target)
    assert not grammar.is_well_formed(tuple(text.split()))


def test_a_rare_subquery_makes_no_trees():
    targets = ["SELECT a FROM t", "SELECT b FROM t", "SELECT a FROM ( SELECT MAX ( a ) FROM t )"]
    assert not syntax_of([tuple(text.split()) for text in targets]).makes_trees


def test_spans_replaces_every_copy_of_a_repeated_piece(public_data):
    corpus = BENCHMARKS["scan/mcd2"].load()
    commands = {pair.source for pair in BENCHMARKS["scan/jump"].load().test + corpus.valid}
    new = [pair for pair in added("spans", corpus.train[::2], copies=1) if pair.source in commands]
    assert all(pair.target == interpret(pair.source) for pair in new)
    assert sum("around left twice" in " ".join(pair.source) for pair in new) > 20


@pytest.mark.parametrize("name", ["geca", "lexsym", "modifiers", "spans"])
def test_an_augmenter_that_adds_nothing_says_so(name):
    with pytest.raises(InputError, match=f"{name} adds nothing"):
        added(name, pairs_of("a b -> X Y Z\nc -> W W"))


def test_alignment_finds_a_word_that_one_row_keeps_from_jiangs_rule():
    training = [*geography(), Pair.of("tell me the area of the capital", "ask ( area ( dc ) )")]
    lexicon = Analysis(training).aligner.lexicon()
    assert induce_lexicon(training).get("capital") != "cap"
    assert lexicon.items() >= {"capital": "cap", "neighbours": "next", "utah": "utah"}.items()
    assert lexicon.keys().isdisjoint(["tell", "me", "the"])


def test_any_two_tokens_that_nest_are_brackets():
    brackets = syntax_of([tuple(text.split()) for text in ("f DO g DO a OD OD", "g DO b OD")])
    assert brackets.makes_trees
    assert not brackets.balanced(("f", "DO", "a"))


def test_words_that_nest_by_chance_are_no_brackets_beside_real_ones():
    targets = ["FROM PORT PORT TOWN TOWN WHERE ( a )", "FROM PORT TOWN WHERE ( b )"]
    brackets = syntax_of([tuple(text.split()) for text in targets])
    assert brackets.balanced(("FROM", "TOWN", "WHERE", "(", "a", ")"))


def dataset_of(folder, pairs, augment):
    rows = "".join(f"{' '.join(pair.source)}\t{' '.join(pair.target)}\n" for pair in pairs)
    (path := folder / "a.tsv").write_text(f"source\ttarget\n{rows}")
    return build_dataset(PrepareOptions(train=path, test=path, augment=augment))


@pytest.mark.parametrize("augment", ["grammar", "spans", "lexsym", "geca", "prim2primx", "concat"])
def test_a_malformed_row_is_named_and_changes_nothing_else(tmp_path, augment):
    clean, bad = geography()[:-1], Pair.of("tell me the area of ohio", "ask ( area ( ohio )")
    expected = dataset_of(tmp_path, clean, augment).subsets["train"]
    found = dataset_of(tmp_path, [*clean[:3], bad, *clean[3:]], augment)
    assert found.subsets["train"] == [*expected, bad]
    assert found.notes[0].startswith("brackets do not pair up in training pair 4 ('tell me")


def test_no_augmenter_gets_a_malformed_target_into_training(tmp_path, monkeypatch):
    good = Pair.of("b", "ask ( b )")
    monkeypatch.setitem(AUGMENTERS, "careless", AUGMENTERS["concat"]._replace(
        apply=lambda request, **_: Augmented([*request.pairs, good, Pair.of("a", "ask ( a")])
    ))  # fmt: skip
    dataset = dataset_of(tmp_path, geography(), "careless")
    assert dataset.subsets["train"] == [*geography(), good]
    assert dataset.notes == ["1 pairs of careless are left out for unpaired brackets"]


def test_the_alignment_table_is_that_of_nltk(monkeypatch):
    from nltk.translate import AlignedSent, IBMModel1

    monkeypatch.setattr("data_prep.analysis.model_1._CELLS_AT_ONCE", 50)
    rng = random.Random(0)
    rows = [(tuple(rng.sample("abcdef", 3)), tuple(rng.sample("aBCDE", n % 4))) for n in range(30)]
    expected = IBMModel1([AlignedSent(*map(list, row)) for row in rows], 8).translation_table
    steps = []
    model = Model1(rows, steps.append)
    for ours, theirs in rows:
        table = [expected[a][b] for a in ours for b in (None, *theirs)]
        assert model.probabilities(ours, theirs).ravel().tolist() == pytest.approx(table)
    assert not model.probabilities(("new", "B"), ("C",)).any()
    assert steps[-1] == "round 8 of 8"


def test_lexsyms_memory_follows_the_vocabulary():
    lexicon = {f"w{n}": f"T{n}" for n in range(3_000)}
    pairs = [Pair.of(f"see {word}", f"SEE {token}") for word, token in lexicon.items()]
    Partners(pairs[:2], lexicon)  # It imports numpy.
    tracemalloc.start()
    Partners(pairs, lexicon).draw("w0", random.Random(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000 * len(lexicon)
    few, rng = (
        Partners([*pairs[:3], Pair.of("eat w0", "T0"), Pair.of("eat w7", "T7")], lexicon),
        random.Random(0),
    )
    assert {few.draw("w0", rng) for _ in range(40)} == {"w1", "w2", "w7"}
    assert {few.draw("w1", rng) for _ in range(40)} == {"w0", "w2"}
