"""Which runs a report pools, and which rows it compares."""

import json
import re

import pytest
from scipy import stats

import met_lab
from met_lab import InputError
from tests.helpers import FORMAT_1, SAMPLES, SOME_RESULTS, TINY, refusal, run
from tests.met_lab.stored_runs import rows_of, write_runs


def test_a_table_with_its_baseline_and_the_published_figures(tmp_path):
    write_runs(tmp_path, [30, 40, 50], "met")
    write_runs(tmp_path, [10, 12, 14])
    baseline, met = json.loads(run("met report --format json", tmp_path, tmp_path).stdout)["rows"]
    assert [baseline[key] for key in ("mean", "std", "n", "published_mean")] == [12, 2, 3, 13.52]
    assert [met[key] for key in ("values", "difference", "baseline_row")] == [[30, 40, 50], 28, 1]
    expected = stats.ttest_rel([30, 40, 50], [10, 12, 14]).pvalue
    assert (met["p"], met["published_mean"]) == (pytest.approx(expected), 38.66)
    assert f"| {expected:.3f} |" in met_lab.report(tmp_path).render("md")
    assert met["test_inputs_reachable_by_negatives"] == 13
    assert baseline["test_inputs_reachable_by_negatives"] is None


@pytest.mark.parametrize("paper", ["", "--paper --notes full"])
@pytest.mark.parametrize(("pace", "noted"), [(0.5, True), (1.0, False)])
def test_what_a_papers_method_lacks_is_noted(tmp_path, paper, pace, noted):
    write_runs(tmp_path, [10, 12], flags={"--output-pace": pace})
    shown = run(f"met report --format md {paper}", tmp_path, tmp_path).stdout
    assert (f"pace {pace}, which the published method lacks" in shown) == noted


def test_bf16_is_not_part_of_a_method(tmp_path):
    write_runs(tmp_path, [10, 12, 14])
    write_runs(tmp_path, [30, 40, 50], "met", {"--met-bf16": True})
    assert "--met-bf16" in rows_of(tmp_path)[1]["also_differs"]


def test_runs_of_one_seed_are_paired():
    *_, meta = (row for row in rows_of(SOME_RESULTS) if row["data"] == "scan/jump")
    assert [round(meta[key], 2) for key in ("interval_low", "interval_high")] == [1.26, 2.85]
    assert "has 50 variants, where the published figure had 5" in meta["notes"]
    assert "all seeds share one draw" in meta["notes"]
    assert meta["test"] == "paired t"


@pytest.mark.parametrize(
    ("ours", "theirs", "test"),
    [
        ([3, 4, 5], [1, 9], "Welch's t"),
        ([3, 5, 9], [1, 2], "Student's t"),
        ([60], [60], "McNemar's over examples"),
    ],
)
def test_each_row_says_which_test_it_got(tmp_path, ours, theirs, test):
    write_runs(tmp_path, ours, "met")
    write_runs(tmp_path, theirs)
    assert rows_of(tmp_path)[1]["test"] == test
    assert f"| {test} |" in met_lab.report(tmp_path).render("md")


def test_p_is_corrected_for_the_tables_rows(tmp_path):
    for method, scores in {"baseline": [1, 2, 3], "met": [5, 7, 6], "maml": [1, 4, 2]}.items():
        write_runs(tmp_path, scores, method)
    _, maml, met = rows_of(tmp_path)
    assert (met["holm_p"], maml["holm_p"]) == pytest.approx((2 * met["p"], maml["p"]))


def test_other_test_examples_are_never_compared_and_other_flags_never_pooled(tmp_path):
    write_runs(tmp_path, [10, 12])
    write_runs(tmp_path, [90], signature="test:other")
    write_runs(tmp_path, [50], flags={"--lr": 9})
    write_runs(tmp_path, [60], "met", flags={"--lr": 8})
    rows = rows_of(tmp_path)
    assert sorted(row["mean"] for row in rows) == [11, 50, 60, 90]
    assert all("other test examples" in row["notes"] for row in rows)
    by_mean = {row["mean"]: row for row in rows}
    assert by_mean[90]["difference"] is None
    assert by_mean[60]["also_differs"].startswith("--lr 8 vs ")
    assert "--lr 9" in [row["options"] for row in rows]


def test_a_difference_names_all_that_differs(tmp_path):
    write_runs(tmp_path, [10, 12], flags={"--max-update": 1500, "--dropout": 0.6})
    write_runs(tmp_path, [20, 23], flags={"--dropout": 0.4}, named={"augment": "prim2primx"})
    augmented = rows_of(tmp_path)[1]
    assert augmented["also_differs"] == "--max-update 200 vs 1500; --dropout 0.4 vs 0.6"
    assert augmented["also_differs"] in met_lab.report(tmp_path).render("md")


def test_an_edited_architecture_is_not_credited_to_the_method(tmp_path):
    write_runs(tmp_path, [10], identity={"plugins": {"--arch": "old"}})
    write_runs(tmp_path, [20], "met", identity={"plugins": {"--arch": "new", "--criterion": "own"}})
    assert rows_of(tmp_path)[1]["also_differs"] == "code of --arch new vs old"


def test_rows_with_other_dev_sets_are_told_apart(tmp_path):
    for valid in ("aaaaaaaa", "bbbbbbbb"):
        write_runs(tmp_path, [10], data_hashes={"valid": valid})
    assert [row["options"] for row in rows_of(tmp_path)] == [
        "dev examples aaaaaa",
        "dev examples bbbbbb",
    ]


def test_a_result_of_format_1_is_named_after_the_criterion_that_ran(tmp_path):
    write_runs(tmp_path, [10], flags={"--criterion": "mine"})
    assert rows_of(tmp_path)[0]["method"] == "mine"


def test_failed_runs_are_counted_and_links_are_followed(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAIN", "'2000000' in sys.argv and 'met' not in sys.argv or sys.exit('no')")
    lab.run("--jobs 1 --seeds 2 --method baseline,met")
    (tmp_path / "all").mkdir()
    (tmp_path / "all/link").symlink_to(lab.out)
    (tmp_path / "all/loop").symlink_to(tmp_path / "all")
    text = met_lab.report(tmp_path / "all").render("md")
    assert "| 1 + 1 failed |" in text
    assert re.search(r"lstm-none-met-\S+: failed, with no seed finished", text)


def test_the_tracks_are_groups_of_one_table_and_say_what_knew_the_benchmark(tmp_path):
    for augment in ("none", "concat", "grammar"):
        write_runs(tmp_path, [10], named={"augment": augment})
    rows = rows_of(tmp_path)
    assert [row["track"] for row in rows] == ["strict", "strict", "recombining"]
    assert [rows[2][key] for key in ("baseline_row", "against", "difference")] == [
        1,
        "#1",
        0,
    ]
    assert "#2: concat's bound on length was chosen with knowledge" in rows[0]["notes"]
    assert met_lab.report(tmp_path).render("md").count("*Recombining track*") == 1
    assert [(row["table"], row["row"]) for row in rows] == [(1, 1), (1, 2), (1, 3)]


def test_other_systems_join_the_table_and_the_audit_decides_their_track(tmp_path):
    write_runs(tmp_path, [60])
    outputs, leaky = TINY / "text/test.tgt", tmp_path / "leaky.tsv"
    leaky.write_text(f"src\ttgt\n{met_lab.inputs(TINY)[0]}\tX\n")
    for name, training in {"honest": SAMPLES / "train.tsv", "leaky": leaky, "closed": None}.items():
        met_lab.score(outputs, data=TINY, plain=True, out=tmp_path, name=name, trained_on=training)
    with pytest.raises(InputError, match="another --seed"):
        met_lab.score(outputs, data=TINY, plain=True, out=tmp_path, name="closed")
    _, honest, leaky, closed = rows_of(tmp_path)
    assert (honest["table"], honest["difference"], honest["p"]) == pytest.approx((1, 40, 2 / 2**6))
    assert (closed["track"], closed["test_inputs_in_training"]) == ("unaudited", None)
    assert "The training data of closed is unknown." in met_lab.report(tmp_path, paper=True).render(
        "csv"
    )
    assert (leaky["track"], leaky["test_inputs_in_training"]) == ("recombining", 1)


def test_a_run_on_a_users_own_training_set_gets_its_track_from_the_audit(tmp_path):
    write_runs(tmp_path, [60])
    for leaks in (0, 2):
        audit = {"test_rows": 15, "in_training": leaks, "in_unaugmented_training": leaks}
        named, hashes = {"train": f"more{leaks}.tsv"}, {"train": str(leaks)}
        write_runs(tmp_path, [70], named=named, audit=audit, data_hashes=hashes)
    found = [(row["options"], row["track"], row["baseline_row"]) for row in rows_of(tmp_path)]
    assert found[1:] == [("train more0.tsv", "strict", 1), ("train more2.tsv", "recombining", 1)]


def test_of_a_seed_that_ran_twice_the_first_run_counts(tmp_path):
    for score, day in ((11, "2026-02"), (10, "2026-01")):
        write_runs(
            tmp_path, [score], time={"training_seconds": 1, "decoding_seconds": 1, "finished": day}
        )
    (row,) = rows_of(tmp_path)
    assert row["values"] == [10] and "seed 1 ran again with another score" in row["notes"]


def test_holm_covers_a_column_across_its_tracks_and_one_seed_earns_no_dagger(tmp_path):
    write_runs(tmp_path, [10, 12, 14])
    write_runs(tmp_path, [14, 18, 22], "met")
    write_runs(tmp_path, [14, 17, 22], named={"augment": "geca"}, data_hashes={"train": "more"})
    _, met, geca = rows_of(tmp_path)
    assert met["p"] < 0.05 < met["holm_p"] == pytest.approx(2 * met["p"]) and geca["p"] > met["p"]
    assert "†" not in met_lab.report(tmp_path, paper=True).render("md")

    (one := tmp_path / "one").mkdir()
    write_runs(one, [60])
    perfect = {"data": TINY, "plain": True, "trained_on": SAMPLES / "train.tsv"}
    met_lab.score(TINY / "text/test.tgt", out=one, name="perfect", **perfect)
    (theirs,) = one.glob("runs/*/seed1")
    assert rows_of(one)[1]["p"] == met_lab.compare(one / "cell0/seed1", theirs).p < 0.05
    assert "†" not in met_lab.report(one, paper=True).render("md")


def test_another_system_leaves_the_rows_of_your_own_data_as_they_were(tmp_path):
    own = {"data": "train.tsv", "named": {"benchmark": None, "train": "train.tsv #1"}}
    write_runs(tmp_path, [10, 12], **own)
    own["named"]["augment"] = "spans"
    write_runs(tmp_path, [20, 23], data_hashes={"train": "more"}, **own)
    before = rows_of(tmp_path)
    met_lab.score(TINY / "text/test.tgt", data=TINY, plain=True, out=tmp_path, name="X")
    *after, other = rows_of(tmp_path)
    assert [(row["name"], row["p"]) for row in after] == [(row["name"], row["p"]) for row in before]
    assert other["difference"] == 89 and other["test"] is other["p"] is None


def test_bad_input_gets_one_line(tmp_path):
    assert "holds no result.json" in refusal("report", tmp_path)
    with pytest.raises(InputError, match="no number called 'speed'"):
        rows_of(FORMAT_1, metric="speed")
    for changes, cause in (
        ({"format_version": 5}, "version 5"),
        ({"total": "x"}, "no proper 'total'"),
    ):
        with pytest.raises(InputError, match=cause):
            rows_of(write_runs(tmp_path, [10], **changes))


def test_a_metric_can_be_any_number_of_a_result():
    result = json.loads((FORMAT_1 / "run/result.json").read_text())
    (row,) = rows_of(FORMAT_1, metric="by.case.once")
    assert row["mean"] == result["by"]["case"]["once"]["exact_match"]
