"""`met tune`, with a stand-in for training whose dev score follows the learning rate."""

import shutil

import pytest

import met_lab
from data_prep.preparation import prepare as preparing
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from met_lab import InputError
from met_lab.execution import checking
from met_lab.execution.stages import prepare
from met_lab.tuning.space import Range, Search, parse_space
from tests.helpers import ROOT, SAMPLES, TINY, planned

FILES = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid")}
# The best rate is 0.3 for the baseline, and 0.5 with MET. At 9 nothing is learned, and 8 fails.
TRAIN = """
from fairseq_cli import train
rate = float(sys.argv[len(sys.argv) - sys.argv[::-1].index("--lr")])
best = 0.5 if "met" in sys.argv else 0.3
rate == 8 and sys.exit("error: it diverged")
train.SCORES.update(dict.fromkeys(train.SCORES, max(1.0, 90 - 50 * abs(rate - best))))
"""


@pytest.fixture
def tune(lab, monkeypatch):
    monkeypatch.setattr(prepare, "_call", lambda run, _: shutil.copytree(TINY, run.data_folder))
    monkeypatch.setenv("TRAIN", TRAIN)
    monkeypatch.setenv("GENERATE", "sys.exit('it decodes')")
    usual = {"model": "lstm", "flags": "--max-update 3", "out": lab.out, **FILES}
    return lambda **options: met_lab.tune(**usual | options)


def test_each_row_gets_its_own_winner_and_test_is_read_once_by_the_recipe(tune, lab, monkeypatch):
    found = tune(method=["baseline", "met"], tries={"lr": [0.1, 0.3, 0.5]})
    assert [(trial["row"], trial["values"]["--lr"]) for trial in found.trials[::3]] == [
        ("lstm baseline", 0.3),
        ("lstm met", 0.5),
    ]
    assert not list(lab.out.rglob("result.json")) and "max-update" not in str(found)

    monkeypatch.setenv("TRAIN", "sys.exit('it trains again')")
    assert tune(method=["baseline", "met"], tries={"lr": "0.1,0.3,0.5"}).trials == found.trials

    monkeypatch.setenv("TRAIN", TRAIN)
    monkeypatch.delenv("GENERATE")
    met_lab.run(recipe=found, test=SAMPLES / "test.tsv", out=lab.out, name="My data")
    baseline, met = met_lab.report(lab.out).rows
    assert (met["data"], met["baseline_row"], met["also_differs"]) == ("My data", 1, "")
    assert met["options"] == baseline["options"] == "--max-update 3"
    assert "#2: tuned on dev in 3 trials, which chose --lr 0.5." in met["notes"]
    assert "in 3 trials" in met_lab.report(lab.out, paper=True, notes="full").render("latex")


def test_a_hopeless_trial_gets_no_second_seed_and_a_failed_one_stops_nothing(tune):
    found = tune(tries={"lr": [0.2, 0.3, 0.5, 8, 9]}, seeds=2)
    assert [(t["values"]["--lr"], t["seeds"], t["state"]) for t in found.trials] == [
        (0.3, 2, "finished"),
        (0.2, 2, "finished"),
        (0.5, 2, "finished"),
        (9, 1, "stopped early"),
        (8, 0, "failed"),
    ]
    assert "it diverged" in str(found)
    with pytest.raises(InputError, match="no trial of lstm baseline finished: it diverged"):
        tune(tries={"lr": [8]})


def test_a_search_of_ranges_repeats_itself_and_nears_the_best():
    def search():
        found, values = Search(parse_space({"lr": "1e-4..1", "spans.copies": "1..4"}), 40), []
        while found.left:
            values += (asked := found.ask(4))
            found.tell([-abs(each["--lr"] - 0.01) / max(each["--lr"], 0.01) for each in asked])
        return values

    values = search()
    assert values == search() and {each["spans.copies"] for each in values} == {1, 2, 3, 4}
    assert sum(0.003 < each["--lr"] < 0.03 for each in values[20:]) > 10


def test_what_try_takes():
    tries = {"adam-betas": "(0.9,0.98),(0.9,0.999)", "dropout": "0.1..0.5", "copies": "1,2"}
    assert parse_space(tries) == {
        "--adam-betas": ["(0.9,0.98)", "(0.9,0.999)"],
        "--dropout": Range(0.1, 0.5),
        "copies": [1, 2],
    }


@pytest.mark.parametrize(
    ("tries", "cause"),
    [
        ({}, "give --try"),
        ({"lr": ""}, "lr lacks a value"),
        ({"lr": "1..0.1"}, "LOW..HIGH"),
        ({"method": "met"}, "cannot choose the method"),
        ({"met-weight": "1,2"}, "--met-weight needs --method"),
        ({"beam": "1,5"}, "a trial ends before it decodes"),
        ({"valid-subset": "test"}, "manages --valid-subset"),
    ],
)
def test_a_bad_search_is_refused_before_any_trial(tune, lab, tries, cause):
    with pytest.raises(InputError, match=cause):
        tune(tries=tries)
    assert not list(lab.out.rglob("train.log"))


def test_a_dev_set_is_held_out_of_training_and_no_test_pair_is_kept():
    robot = {"train": ROOT / "examples/robot.csv", "source_column": "command"}
    options = robot | {"target_column": "program", "for_tuning": "template"}
    dataset = build_dataset(PrepareOptions.of(options))
    assert dataset.overlap["templates_in_training"] == 0 and len(dataset.subsets["valid"]) > 20

    scored = build_dataset(PrepareOptions(benchmark="toy")).subsets["test"]
    tuning = build_dataset(PrepareOptions(benchmark="toy", for_tuning="usual")).subsets
    assert set(scored).isdisjoint(pair for pairs in tuning.values() for pair in pairs)


def test_numbers_with_commas_are_an_axis_of_met_run():
    flags = "--lr 1e-3,3e-3 --adam-betas 0.9,0.99 --met-edits insert,delete"
    runs = planned("toy", model="lstm", method="met", flags=flags)
    assert [run.spec.hyperparameters["--lr"] for run in runs] == ["1e-3", "3e-3"]


@pytest.mark.parametrize("tries", [{"batch-size": "4..11"}, {"batch-size": "4..13", "lr": [1]}])
def test_no_trial_is_repeated(tries):
    search, tried = Search(parse_space(tries), 8), []
    while search.left:
        tried += (asked := search.ask(4))
        search.tell([-abs(values["--batch-size"] - 8) for values in asked])
    assert len({values["--batch-size"] for values in tried}) == len(tried) == 8


def test_a_range_of_widths_holds_only_those_that_heads_and_directions_divide():
    tried = Search(parse_space({"hidden-dim": "64..256"}), 8).ask(8)
    assert all(values["--hidden-dim"] in range(64, 257, 8) for values in tried)


def test_a_trial_that_fairseq_refuses_fails_alone(tune, monkeypatch):
    def refusing_odd_widths(runs, *_):
        odd = {run.folder.parent: run.spec.hyperparameters["--hidden-dim"] % 2 for run in runs}
        return {row: checking.Check("it is odd" if is_odd else None) for row, is_odd in odd.items()}

    monkeypatch.setattr(checking, "check_rows", refusing_odd_widths)
    found = tune(tries={"hidden-dim": "7..8"})
    assert [trial["state"] for trial in found.trials] == ["finished", "failed"]


def test_a_trial_that_one_search_stopped_is_finished_by_another_that_needs_it(tune):
    rates = [0.3 + n / 1000 for n in range(8)]
    order = [values["--lr"] for values in Search(parse_space({"lr": range(9)}), 9).ask(9)]
    rates.insert(order[-1], 9)
    assert tune(tries={"lr": rates}).trials[-1]["state"] == "stopped early"
    assert [trial["state"] for trial in tune(tries={"lr": [9]}).trials] == ["finished"]


def test_a_row_claims_only_the_tuning_that_it_had(tune, lab, monkeypatch):
    found = tune(tries={"lr": [0.1, 0.3], "dropout": [0.5]})
    monkeypatch.delenv("GENERATE")

    def run(**changes):
        (result,) = met_lab.run(recipe=found, test=SAMPLES / "test.tsv", out=lab.out, **changes)
        texts = [notice.text for notice in result.notices if notice.kind.startswith("tuned")]
        return result.spec.tuned, texts

    assert run() == ({"--lr": 0.3, "--dropout": 0.5}, [])
    assert run(flags="--lr 0.007") == (
        {"--dropout": 0.5},
        ["tuning chose --lr 0.3, which this run does not use"],
    )
    assert run(method="consistency", flags="--lr 0.007") == (
        {},
        ["it was not tuned itself, and starts from the values chosen for lstm baseline"],
    )
    assert "chose --lr 0.007" not in str(met_lab.report(lab.out))


@pytest.mark.parametrize(("dev_fraction", "is_noticed"), [(None, False), (0.05, True), (0, True)])
def test_scoring_the_examples_that_tuning_used_is_noticed(
    lab, monkeypatch, dev_fraction, is_noticed
):
    monkeypatch.setattr(
        prepare, "_call", lambda run, _: preparing.prepare(run.prepare, run.data_folder)
    )
    grid = {"out": lab.out, "flags": "--max-update 3"}
    found = met_lab.tune("toy", model="lstm", tries={"lr": [0.1]}, **grid)
    (result,) = met_lab.run(recipe=found, dev_fraction=dev_fraction, **grid)
    assert ("tuned_on_test" in [notice.kind for notice in result.notices]) == is_noticed


def test_a_recipe_that_an_earlier_release_tuned_still_says_so(tmp_path):
    grid = "{benchmark: toy, model: lstm, method: met, --lr: 0.3, trials: 5, tuned: --lr}"
    (tmp_path / "best.yaml").write_text(f"grids:\n- {grid}")
    (run,) = planned(recipe=tmp_path / "best.yaml")
    assert (run.spec.tuning.trials, run.spec.tuned) == (5, {"--lr": 0.3})
