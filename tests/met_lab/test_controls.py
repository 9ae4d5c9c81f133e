import pytest

from met_lab import InputError
from tests.helpers import SAMPLES, planned
from tests.met_lab.test_report import rows_of, write_runs


def test_a_control_trains_as_its_augmenter_does_on_the_plain_data():
    grid = {"model": "transformer", "augment": ["none", "grammar"], "copies": 2}
    plain, control, augmented = planned("scan/mcd2", control=True, **grid)
    assert control.options.train == augmented.options.train != plain.options.train
    assert control.data_folder == plain.data_folder != augmented.data_folder
    assert control.cell_label == "scan/mcd2 transformer baseline control_of grammar"
    assert control.overrides == {}


def test_where_the_rules_agree_the_control_is_the_plain_run():
    control, _ = planned("toy", model="lstm", augment="concat", control=True)
    assert [control] == planned("toy", model="lstm")


def test_a_control_copies_through_its_augmenters_lexicon(monkeypatch):
    monkeypatch.setattr("met_lab.experiment.rules._FEW_ROWS", 0)
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "test")}
    control, _ = planned(model="lstm_copy", augment="lexsym", control=True, **files)
    (plain,) = planned(model="lstm_copy", **files)
    assert (control.prepare.lexicon_rule, plain.prepare.lexicon_rule) == ("alignment", None)
    control, _ = planned(model="lstm", augment="lexsym", control=True, **files)
    assert [control] == planned(model="lstm", **files)


def test_a_recipes_controls_can_be_left_out():
    assert len(planned(recipe="claims/geca", seeds=1)) == 2
    assert len(planned(recipe="claims/geca", seeds=1, control=False)) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"control": True}, "needs --augment"), ({"control": "some", "augment": "geca"}, "'some'")],
)
def test_a_control_of_nothing_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        planned("toy", model="lstm", **options)


def test_an_augmenter_is_compared_with_the_control_that_trains_alike(tmp_path):
    write_runs(tmp_path, [10, 12])
    write_runs(tmp_path, [20, 22], flags={"--lr": 9}, named={"control_of": "geca"})
    for augment, rate in ("geca", 9), ("lexsym", 8), ("spans", 9):
        hashes = {"train": augment}
        write_runs(
            tmp_path, [50, 52], flags={"--lr": rate}, named={"augment": augment}, data_hashes=hashes
        )
    assert [row["gain"] for row in rows_of(tmp_path)[2:]] == [30, 40, 30]


def test_a_control_is_not_a_papers_baseline(tmp_path):
    write_runs(tmp_path, [10, 12])
    write_runs(tmp_path, [20, 22], flags={"--lr": 9}, named={"control_of": "geca"})
    assert [row["published_mean"] for row in rows_of(tmp_path)] == [13.52, None]


def test_an_augmenter_is_compared_with_the_control_that_copies_through_its_lexicon(tmp_path):
    def write(scores, named, prepare=(), **changes):
        options = {"prepare": dict(prepare), "train": {"--lexicon-copy": True}}
        write_runs(tmp_path, scores, named=named, options=options, **changes)

    write([10, 12], {}, data_hashes={"train": "plain"})
    write([20, 22], {"control_of": "lexsym"}, {"lexicon_rule": "alignment"})
    for augment in "concat", "lexsym":
        write([50, 52], {"augment": augment}, data_hashes={"train": augment})
    assert [row["gain"] for row in rows_of(tmp_path)[2:]] == [40, 30]
