import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import met_lab
from data_prep.base.errors import InputError
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.slog import generalization_set
from data_prep.benchmarks.slog.variables import with_variables
from data_prep.metrics.logical_forms import conjunction_metrics, reformatted_match, semantic_match
from data_prep.preparation.training import check_reversible
from data_prep.readers import Columns, read_pairs


def form(text):
    return tuple(text.replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split())


@pytest.mark.parametrize(
    ("output", "reference", "reformatted", "semantic"),
    [
        ("b(x _ 2) AND a(x _ 1)", "a(x _ 1) AND b(x _ 2)", True, True),
        ("* a(7) ; r(9,7)", "* a(1) ; r(2,1)", True, True),
        ("a(7) AND r(9,7)", "* a(1) ; r(2,1)", False, False),
        ("a(1) AND r(1,2)", "a(1) AND r(2,1)", False, False),
        ("a(1) ; b(2)", "a(1) AND b(2)", False, True),
        # As text, 10 sorts before 9.
        ("a(9) AND a(10) AND b(9)", "a(8) AND a(9) AND b(8)", False, True),
        ("a(1) AND a(1)", "a(1)", False, False),
        ("a(1) AND a(3)", "a(1)", False, True),
        ("a(1)", "a(1) AND a(3)", False, False),
        ("r(1,Emma)", "r(1,Liam)", False, False),
        ("LAMBDA b . a(b)", "LAMBDA a . a(a)", False, False),
        ("", "a(1)", False, False),
    ],
)
def test_worked_examples(output, reference, reformatted, semantic):
    sides = form(output), form(reference)
    assert (reformatted_match(*sides), semantic_match(*sides)) == (reformatted, semantic)


CONJUNCTS = st.lists(
    st.tuples(st.sampled_from(["agent", "theme"]), st.integers(0, 12), st.integers(0, 12)),
    min_size=1,
    max_size=7,
    unique=True,
)


def written(conjuncts):
    return form(" AND ".join(f"see . {role}(x _ {a},x _ {b})" for role, a, b in conjuncts))


@pytest.mark.parametrize("match", [reformatted_match, semantic_match])
@given(CONJUNCTS, CONJUNCTS, st.randoms())
def test_order_never_changes_a_verdict_and_a_role_always_does(match, ours, other, rng):
    shuffled = written(rng.sample(ours, len(ours)))
    assert match(shuffled, written(ours))
    assert match(shuffled, written(other)) == match(written(ours), written(other))
    (role, a, b), *rest = ours
    changed = [("agent" if role == "theme" else "theme", a, b), *rest]
    assert not match(written(changed), written(ours))


def test_long_forms_with_one_predicate_throughout_are_decided():
    chain = [("agent", n, n + 1) for n in range(60)]
    renamed = [("agent", 99 - a, 99 - b) for _, a, b in random.Random(0).sample(chain, 60)]
    assert semantic_match(written(renamed), written(chain))
    assert not semantic_match(
        written([*chain[:30], ("agent", 31, 30), *chain[31:]]), written(chain)
    )
    apart = [("agent", 2 * n, 2 * n + 1) for n in range(40)]
    assert semantic_match(written(apart[::-1]), written(apart))
    assert not semantic_match(written(apart[1:]), written(apart))


def by_trying_every_map(ours, theirs):
    def names(conjuncts, variable):
        return sorted(role for role, *both in conjuncts for each in both if each == variable)

    old, new = (sorted({v for _, *both in side for v in both}) for side in (ours, theirs))
    options = [[b for b in new if names(ours, a) == names(theirs, b)] for a in old]
    maps = (dict(zip(old, values, strict=True)) for values in itertools.product(*options))
    return any({(role, m[a], m[b]) for role, a, b in ours} == set(theirs) for m in maps)


def test_the_search_agrees_with_trying_every_map():
    rng, verdicts = random.Random(0), []

    def cycles(size):
        places = range(size)
        return [(role, a, b) for role in roles for a, b in enumerate(rng.sample(places, size))]

    for _ in range(150):
        roles = ["agent", "theme"][: rng.randint(1, 2)]
        ours, theirs = cycles(rng.randint(2, 5)), cycles(rng.randint(2, 3))
        verdicts.append(by_trying_every_map(ours, theirs))
        assert semantic_match(written(ours), written(theirs)) == verdicts[-1]
    assert 20 < sum(verdicts) < 130


def test_many_alike_conjuncts_are_not_tried_in_every_order():
    def ring(*places):
        return [("theme", a, b) for a, b in itertools.pairwise([*places, places[0]])]

    star = [("agent", 0, n) for n in range(1, 21)]
    two_rings, one_ring = ring(31, 32, 33) + ring(34, 35, 36), ring(*range(31, 37))
    assert semantic_match(written([(r, a + 50, b + 50) for r, a, b in star]), written(star))
    assert not semantic_match(written(star + two_rings), written(star + one_ring))
    assert not semantic_match(written(star + one_ring), written(star + two_rings))


@pytest.mark.parametrize("spaces", [{}, {" ,": ",", " .": "."}, {" ": ""}])
def test_semantic_match_ignores_spaces(spaces):
    reference = "* owl ( x _ 1 ) ; sing . agent ( x _ 2 , x _ 1 ) AND sing . to ( x _ 2 , Ann )"
    output = reference.replace("1", "17")
    for old, new in spaces.items():
        output = output.replace(old, new)
    for wanted in (reference, reference.replace(" _ ", "_").replace(" (", "(")):
        found = conjunction_metrics([tuple(output.split())], [tuple(wanted.split())])
        assert found["semantic_match"] == 100


def test_recogs_two_numberings_match_each_other(public_data):
    first, second = (
        read_pairs(public_data / f"recogs/recogs_{name}/dev.tsv", columns=Columns("1", "2")).pairs
        for name in ("v2", "positional_index")
    )
    assert all(semantic_match(a.target, b.target) for a, b in zip(first, second, strict=True))
    assert not any(a.target == b.target for a, b in zip(first, second, strict=True))


def test_a_form_without_variables_gets_its_words_places():
    source, lemmas = form("Emma drew the cat that ate ."), {"drew": "draw", "ate": "eat"}
    target = form("draw(agent = Emma, theme = * cat(nmod = eat(agent = * cat)))")
    assert with_variables(target, source, lemmas) == form(
        "* cat(x _ 3) ; draw . agent(x _ 1, Emma) AND draw . theme(x _ 1, x _ 3) AND "
        "cat . nmod(x _ 3, x _ 5) AND eat . agent(x _ 5, x _ 3)"
    )
    for broken in (target[:-1], (*target, ")"), form("draw(agent = dog)"), ()):
        assert with_variables(broken, source, lemmas)[0] == "<unk>"


def test_slog_converts_to_the_published_logical_forms_and_is_scored_on_them(public_data, tmp_path):
    slog, with_x = BENCHMARKS["slog"], generalization_set("cogsLF")[::7]
    pairs = generalization_set()[::7]
    assert {pair.case for pair in pairs} == slog.case_groups["kind"].keys()
    assert [slog.logical_form(p.target, p.source) for p in pairs] == [p.target for p in with_x]
    with pytest.raises(InputError, match="the flat target format cannot hold"):
        check_reversible(with_x, "flat", BENCHMARKS["cogs"].target_formats["flat"])


def test_any_data_of_conjunctions_gets_both_metrics(tmp_path, warm):
    (data := tmp_path / "a.tsv").write_text("one\ta ( 1 ) AND b ( 2 )\ntwo\ta ( 1 ) ; c ( 1 )\n")
    (tmp_path / "out.txt").write_text("b ( 5 ) AND a ( 4 )\na ( 2 ) AND c ( 2 )\n")
    options = {"source_column": "1", "target_column": "2", "dev_fraction": 0}
    (test := tmp_path / "b.tsv").write_text("source\ttarget\n" + data.read_text())
    folder = met_lab.prepare(train=data, test=test, out=tmp_path / "data", **options)
    score = met_lab.score(tmp_path / "out.txt", data=folder, plain=True)
    assert (score.exact_match, score.metrics) == (
        0,
        {"reformatted_match": 50, "semantic_match": 100},
    )
