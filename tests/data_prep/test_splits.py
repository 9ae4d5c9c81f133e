"""`met split` and the dev set keep their promises, on generated data and on GeoQuery."""

import itertools
import json
import random
from itertools import permutations

import pytest

from data_prep.base.errors import InputError
from data_prep.base.pairs import Corpus, Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.geoquery import all_anonymised_pairs
from data_prep.preparation.corpus import with_dev
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.prepare import prepare_text
from data_prep.readers import read_pairs
from data_prep.splitting import sql
from data_prep.splitting.split import divergences, split_pairs
from data_prep.splitting.structure import divergence, structure_of
from tests.helpers import ROOT, refusal, run

FUNCTIONS, NAMES = ["fa", "fb", "fc", "fd", "fe"], ["ann", "bo", "cy", "di", "ed", "flo"]


def nested(functions, name, rng):
    return " ( ".join([*functions, name]) + " )" * len(functions)


def glued(functions, name, rng):
    return nested(functions, name, rng).replace(" ", "")


def calls(functions, name, rng):
    return "".join(f"( do M.{f} " for f in functions) + name + " )" * len(functions)


def words_in_brackets(functions, name, rng):
    text = name
    for function in functions[::-1]:
        text = f"[X:{function} {rng.choice(['', 'please'])} {text} {rng.choice(['', 'now'])} ]"
    return text


def query(functions, name, rng):
    alias = rng.choice(["T1", "t"])
    conditions = " AND ".join(f"{alias}.{f} > {rng.randint(1, 2)}" for f in functions)
    text = f"SELECT count(*) FROM pets AS {alias} WHERE {conditions} AND name = '{name}'"
    return rng.choice([text, text.lower(), text.replace("(*)", " ( * )")])


def sequence(functions, name, rng):
    return " ".join([*(f"DO_{f}" for f in functions), name])


WRITERS = [nested, glued, calls, words_in_brackets, query, sequence]


def generated(write, seed):
    """Each pair's case is its true template. It has paraphrases, and sources with two targets."""
    rng, pairs = random.Random(seed), []
    templates = [t for depth in (2, 3) for t in itertools.product(FUNCTIONS, repeat=depth)]
    for number, functions in enumerate([*rng.sample(templates, 30), ("fa", "rare")]):
        for name in rng.sample(NAMES, 2):
            target = write(functions, name, rng)
            for verb in rng.sample(["get", "find", "show"], rng.randint(1, 2)):
                source = f"please {verb} kind{number} {name} now"
                pairs.append(Pair.of(source, target, "-".join(functions)))
    return pairs + [rng.choice(pairs)._replace(source=rng.choice(pairs).source) for _ in range(3)]


@pytest.mark.parametrize("write", WRITERS[:-1])
def test_a_template_is_the_target_without_its_constants(write):
    pairs = generated(write, 0)
    structure = structure_of(pairs)
    found = {(structure.template(pair.target), pair.case) for pair in pairs}
    assert len(found) == len(dict(found)) == len({pair.case for pair in pairs})


def test_the_numbers_of_variables_do_not_make_another_template():
    targets = ["a ( 7 ) ; b ( 7 )", "a ( 3 ) ; b ( 3 )", "a ( 3 ) ; b ( 7 )"]
    pairs = [Pair.of("go", target) for target in targets]
    first, second, third = (structure_of(pairs).template(pair.target) for pair in pairs)
    assert first == second != third


def test_the_label_of_an_argument_belongs_to_the_template():
    targets = ["f(g(to=x))", "f(g(to = y))", "f(g(via=x))"]
    pairs = [Pair.of("go", target) for target in targets]
    first, second, third = (structure_of(pairs).template(pair.target) for pair in pairs)
    assert first == second != third


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("by", ["template", "group", "mcd", "length"])
@pytest.mark.parametrize("write", WRITERS)
def test_every_rule_keeps_its_promises(tmp_path, monkeypatch, write, by, seed):
    monkeypatch.setattr("data_prep.splitting.rules.MOST_SWAPS_TRIED", 300)
    pairs = generated(write, seed)
    groups = [pair.case for pair in pairs] if by == "group" else None
    made = split_pairs(pairs, tmp_path, by, None, 0.3, 0.15, seed, groups)
    train, valid, test = map(subsets(tmp_path).get, ("train", "valid", "test"))
    assert sorted(train + valid + test) == sorted(pairs)
    for first, second in itertools.combinations((train, valid, test), 2):
        assert {p.source for p in first}.isdisjoint(p.source for p in second)
        assert {p.target for p in first}.isdisjoint(p.target for p in second)
    assert {p.case for p in valid}.isdisjoint(p.case for p in test)
    seen = sum(p.case in {q.case for q in train} for p in test)
    if by in ("template", "group"):
        assert seen == 0
    if by != "length":
        assert "fa-rare" in {p.case for p in train}
        assert len(test) == pytest.approx(0.3 * len(pairs), rel=0.3)
    if write is not sequence:  # There, a lexicon decides what is a constant.
        assert made.overlap["templates_in_training"] == seen


def test_the_compounds_of_sql_come_from_the_query():
    texts = ["SELECT max(a) FROM t WHERE b = 'x'", 'select MAX ( a ) from t where b = "y z" ;']
    pairs = [Pair.of(f"question {n}", text) for n, text in enumerate(texts)]
    structure = structure_of(pairs)
    assert divergences(structure, pairs[:1], pairs[1:]) == pytest.approx((0, 0))
    assert {("MAX", "this", "a"), ("b", "EQ", "LITERAL")} < set(
        structure.compounds(pairs[0].target)
    )


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        (["f ( g ( a ) )", "f ( g ( b ) )"], "they have one template"),
    ],
)
def test_a_split_that_cannot_keep_its_promise_is_refused(tmp_path, targets, cause):
    with pytest.raises(InputError, match=cause):
        split_pairs([Pair.of(str(n), t) for n, t in enumerate(targets)], tmp_path, "template")


def test_the_command_splits_by_a_column_and_prints_the_overlap(tmp_path):
    rows = [f"q{n}\tA {n}\tg{n % 4}\n" for n in range(12)]
    (tmp_path / "all.tsv").write_text("source\ttarget\tshape\n" + "".join(rows))
    command = "split all.tsv --by group --out s --dev-fraction 0.25 --group-column"
    assert "no groups in a column 'form'" in refusal(command, "form", cwd=tmp_path)
    printed = run("met", command, "shape", cwd=tmp_path).stdout
    assert "of 3 test examples, dev has the input of 0, the target of 0" in printed
    rows = json.loads((tmp_path / "s/ids.json").read_text())
    assert [len({row % 4 for row in chosen}) for chosen in rows.values()] == [2, 1, 1]


def test_the_default_dev_set_is_drawn_by_source_and_stays_as_released_without_repeats():
    distinct = [Pair.of(f"q{n}", "A") for n in range(40)]
    once, _ = with_dev(Corpus([], distinct), None)
    assert [pair.source[0] for pair in once.valid] == ["q3", "q15", "q25", "q35"]
    thrice, _ = with_dev(Corpus([], distinct * 3), None)
    assert (thrice.valid, thrice.test) == (once.valid * 3, once.test * 3)


def test_the_audit_counts_what_training_and_dev_share_with_test(tmp_path):
    rows = {
        "train": "a\tf ( g ( x ) )\nb\tg ( g ( x ) )",
        "valid": "c\tg ( f ( x ) )",
        "test": "a\tf ( g ( x ) )\nc\tg ( f ( x ) )\nd\tf ( g ( x ) )\ne\tf ( g ( y ) )",
    }
    for name, text in rows.items():
        (tmp_path / name).write_text(f"source\ttarget\n{text}")
    (tmp_path / "out").mkdir()
    options = PrepareOptions(**{name: tmp_path / name for name in rows})
    manifest = prepare_text(options, tmp_path / "out").manifest
    keys = itertools.product(("training", "dev"), ("inputs", "targets", "templates"))
    assert [manifest["audit"][f"{kind}_in_{subset}"] for subset, kind in keys] == [1, 2, 3, 1, 1, 1]
    assert "1 of the 4 test inputs are also in the dev set" in manifest["warnings"][0]


@pytest.fixture(scope="module")
def anonymised(public_data):
    return all_anonymised_pairs()


def test_divergence_by_hand():
    assert divergence([["a", "b"]], [["a"], ["b"]], 0.1) == pytest.approx(0)
    assert divergence([["a"]], [["b"]], 0.5) == 1
    assert divergence([["a", "b"]], [["a"]], 0.1) == pytest.approx(1 - 0.5**0.1)


@pytest.mark.parametrize(("name", "published"), [("standard", 0.03), ("length", 0.17)])
def test_compound_divergences_are_those_of_shaw_et_al(anonymised, name, published):
    corpus = BENCHMARKS[f"geoquery/{name}"].load()
    _, found = divergences(
        structure_of(anonymised), corpus.train, corpus.test + (corpus.valid or [])
    )
    assert round(found, 2) == published


def subsets(folder):
    return {path.stem: read_pairs(path).pairs for path in folder.glob("*.tsv")}


@pytest.mark.parametrize("by", ["length", "template", "mcd"])
def test_each_rule_keeps_every_row_and_holds_out_what_it_says(anonymised, tmp_path, by):
    pairs, structure = anonymised[:300], structure_of(anonymised)
    made = split_pairs(pairs, tmp_path, by, test_fraction=0.3, dev_fraction=0.1)
    train, valid, test = map(subsets(tmp_path).get, ("train", "valid", "test"))
    assert sorted(train + valid + test) == sorted(pairs)
    assert 70 < len(test) < 110
    assert {p.source for p in train}.isdisjoint(p.source for p in valid + test)
    if by == "length":
        longest = max(len(p.target) for p in train)
        long_sources = {p.source for p in test if len(p.target) > longest}
        assert sum(p.source in long_sources for p in test) > 0.9 * len(test)
    elif by == "template":
        assert made.overlap["templates_in_training"] == 0
    else:
        by_chance = divergences(structure, pairs[::2], pairs[1::2])[1]
        assert made.compound_divergence > 2 * by_chance
        assert made.atom_divergence < 0.06
        assert {t for p in test for t in p.target} <= {t for p in train for t in p.target}


PAIRS = [Pair.of(f'say "w{number}"', f"f(g(W{number}))", "case") for number in range(5)]


def test_the_command_splits_by_ids_into_files_that_read_back(tmp_path):
    rows = "".join(f"{' '.join(p.source)}\t{p.target[0]}\t{p.case}\n" for p in PAIRS)
    (tmp_path / "all.tsv").write_text(f"source\ttarget\tcase\n{rows}")
    (tmp_path / "ids.txt").write_text("4\n1\n")
    printed = run("met split all.tsv --by ids --ids ids.txt --out s", cwd=tmp_path).stdout
    assert "3 train, 2 test" in printed
    assert "on the targets' trees" in printed
    assert subsets(tmp_path / "s") == {"train": [PAIRS[0], *PAIRS[2:4]], "test": PAIRS[4::-3]}
    split_pairs(PAIRS, tmp_path / "again", "ids", tmp_path / "s/ids.json")
    assert subsets(tmp_path / "again") == subsets(tmp_path / "s")
    with pytest.raises(InputError, match="not an empty folder"):
        split_pairs(PAIRS, tmp_path / "s", "length")


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ("5", "pairs are 0 to 4"),
        (json.dumps({"train": [1], "test": [1]}), "row 1 twice"),
        ("one", "expected the test pairs"),
        ("", "leaves no test pair"),
    ],
)
def test_bad_ids_are_refused(tmp_path, ids, cause):
    (tmp_path / "ids").write_text(ids)
    with pytest.raises(InputError, match=cause):
        split_pairs(PAIRS, tmp_path / "out", "ids", tmp_path / "ids")


def test_the_manuals_example_prints_what_it_shows(tmp_path):
    _, command, _, shown, *_ = (ROOT / "docs/splits.md").read_text().split("```")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = run(command.removeprefix("sh").replace("\\\n", ""), cwd=tmp_path).stdout
    assert printed.strip() == shown.strip()


def test_where_each_template_has_its_own_function_the_split_names_the_unseen_ones(tmp_path):
    pairs = [Pair.of(f"{f} {x}", f"f ( {f}_of ( {x} ) )") for f in "ghij" for x in "ab"]
    made = split_pairs(pairs, tmp_path / "out", "template")
    (unseen,) = made.unseen
    assert [unseen in pairs[row].target for row in made.rows["test"]] == [True, True]


@pytest.mark.parametrize(
    ("first", "second", "are_alike"),
    [
        ('SELECT "name" FROM "t" WHERE "a" = "x"', "select name from t where a = 'y'", True),
        ('SELECT "name" FROM t', 'SELECT "age" FROM t', False),
        ('SELECT a FROM t WHERE b IN ("x", "y")', "SELECT a FROM t WHERE b IN (1, 2)", True),
        (
            'SELECT a FROM t JOIN u ON "t"."a" = "u"."a"',
            "SELECT a FROM t JOIN u ON t.a = u.a",
            True,
        ),
        ("SELECT x.a FROM t x JOIN u y ON y.a", "SELECT p.a FROM t AS p JOIN u AS q ON q.a", True),
        ("SELECT t FROM t WHERE t.a = 1", "SELECT u FROM u WHERE u.a = 1", False),
    ],
)
def test_sql_templates_ignore_quotes_and_aliases_but_not_names(first, second, are_alike):
    assert (sql.template((first,)) == sql.template((second,))) == are_alike


def test_copied_words_keep_their_class_in_a_template():
    def asked(text):
        words = text.split()
        return Pair(tuple(words), (*words, "?"))

    people = list(permutations(["Ada", "Bo", "Cy"], 2))
    late = [asked(f"{a} can see {b} who will sing") for a, b in people]
    early = [asked(f"{a} who will sing can see {b}") for a, b in people]
    structure = structure_of(late + early)
    assert len({structure.template(pair.target) for pair in late}) == 1
    assert structure.template(late[0].target) != structure.template(early[0].target)


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_search_for_divergence_never_ends_below_its_start(seed, tmp_path):
    rng, said = random.Random(0), []
    queries = (
        f"select {rng.choice(['', 'max', 'min'])} ( {table}{rng.randrange(4)} ) from {table} "
        f"where {table}{rng.randrange(4)} = 3"
        for table in rng.choices("abcde", k=40)
    )
    pairs = [Pair.of(query, query) for query in queries]
    made = split_pairs(pairs, tmp_path, "mcd", seed=seed, progress=said.append)
    assert round(made.compound_divergence, 3) >= float(said[0].split()[-1])
