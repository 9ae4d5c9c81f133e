import pytest

from data_prep.augmenters.base import Augmented
from data_prep.augmenters.rewriting import on_trees
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.slog.forms import FORMATS
from data_prep.formats import UNCONVERTED
from data_prep.preparation.training import check_reversible
from tests.data_prep.building import request_for

# Made up, since no row of SLOG's test set may be published.
ROWS = [
    (
        "hum ( agent = * owl ( nmod = chase ( agent = Zed , theme = * owl ) ) )",
        "hum ( agent * owl ( nmod chase ( agent Zed theme _ ) ) )",
        "* owl ( Zed chase agent theme _ ) hum agent",
    ),
    (
        "try ( agent = elk ( nmod . on = log ) , xcomp = hum ( agent = elk ( nmod . on = log ) ) )",
        "try ( agent elk ( on log ) xcomp hum )",
        "elk on log try agent xcomp hum",
    ),
    (
        "vow ( agent = Zed , ccomp = chase ( agent = elk , theme = ? ) )",
        "vow ( agent Zed ccomp chase ( agent elk theme ? ) )",
        "Zed vow agent ccomp elk chase agent theme ?",
    ),
    ("* elk ( nmod . in = * fen )", "* elk ( in * fen )", "* elk in * fen"),
    ("hum", "hum", "hum"),
]


def tokens(text):
    return tuple(text.split())


@pytest.mark.parametrize(("plain", "tree", "flat"), ROWS)
def test_worked_examples(plain, tree, flat):
    for name, encoded in (("tree", tree), ("flat", flat)):
        assert FORMATS[name].encode(tokens(plain)) == tokens(encoded)
        assert FORMATS[name].decode(tokens(encoded), ()) == tokens(plain)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("tree", "hum ( agent elk"),
        ("tree", "hum ( agent elk ) )"),
        ("tree", "elk ( nmod hum ( agent elk ) )"),
        ("flat", "elk ( _ hum agent"),
        ("flat", "elk hum agent )"),
        ("flat", "elk hum"),
        ("flat", ""),
        ("flat", "elk ( " * 40 + "_" + " try agent xcomp hum )" * 40),
    ],
)
def test_no_output_is_repaired(name, output):
    assert FORMATS[name].decode(tokens(output), ()) == (UNCONVERTED, *tokens(output))


@pytest.mark.parametrize("name", ["tree", "flat"])
def test_every_row_of_slog_comes_back(public_data, name):
    corpus = BENCHMARKS["slog"].load()
    check_reversible(corpus.train + corpus.test, name, FORMATS[name])


def test_a_row_that_flat_cannot_hold_is_refused():
    two_modifiers = Pair.of("a", "elk ( nmod . in = fen , nmod . on = log )")
    check_reversible([two_modifiers], "tree", FORMATS["tree"])
    with pytest.raises(InputError, match="the flat target format cannot hold"):
        check_reversible([two_modifiers], "flat", FORMATS["flat"])


def flat_request(*targets):
    pairs = [Pair.of("a", target) for target in targets]
    return request_for("spans", pairs, target_format=FORMATS["flat"])


def test_an_augmenter_of_trees_sees_trees_and_the_model_only_what_flat_can_hold():
    def augment(request):
        assert [pair.target for pair in request.pairs] == [tokens(ROWS[0][1])]
        new = [ROWS[1][1], "elk ( in fen on log )", "hum ( agent )"]
        return request.with_new([Pair.of("b", target) for target in new], "")

    augmented = on_trees(augment, flat_request(ROWS[0][2]))
    assert [pair.target for pair in augmented.pairs] == [tokens(row[2]) for row in ROWS[:2]]
    assert augmented.facts == {"new_rows": 1, "rows_left_out": 2, "guessed_percent": 100}


def test_an_augmenter_whose_pairs_are_all_left_out_is_refused():
    def augment(request):
        return request.with_new([Pair.of("b", "hum ( agent )")], "")

    with pytest.raises(InputError, match="spans adds nothing"):
        on_trees(augment, flat_request("hum"))


def test_joined_rows_are_no_trees():
    with pytest.raises(InputError, match="spans needs each target to be one tree; put it first"):
        on_trees(lambda request: Augmented([]), flat_request("elk hum agent Zed"))
