"""A row and its baseline differ in nothing else, unless every table says so."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import met_lab
from data_prep.augmenters import AUGMENTERS
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from met_lab import InputError
from met_lab.experiment.changes import changes_between
from met_lab.experiment.choices import METHODS, MODELS
from met_lab.experiment.flags import for_decoding
from met_lab.experiment.presets import shipped
from met_lab.reporting.differences import differences_in
from met_lab.reporting.discovery import find_runs
from met_lab.reporting.report import FORMATS
from met_lab.reporting.rows import sections_of
from tests.helpers import FORMAT_1, FORMAT_2, FORMAT_3, SOME_RESULTS, planned
from tests.met_lab.stored_runs import write_runs

GRIDS = st.fixed_dictionaries(
    {
        "benchmark": st.sampled_from(sorted(BENCHMARKS)),
        "model": st.sampled_from(sorted({*MODELS} - {"prompted"})),
        "size": st.sampled_from(["small", "paper"]),
    }
)


@settings(max_examples=25)
@given(
    GRIDS, st.sampled_from(sorted(AUGMENTERS)), st.sampled_from(sorted({*METHODS} - {"baseline"}))
)
def test_a_row_and_its_baseline_differ_in_nothing_else(grid, augment, method):
    runs = planned(**grid, augment=["none", augment], method=["baseline", method])
    plain, with_method, augmented, both = runs
    for row, baseline, part in [
        (with_method, plain, "method"),
        (both, augmented, "method"),
        (augmented, plain, "augment"),
    ]:
        assert {change.part for change in changes_between(row.spec, baseline.spec)} == {part}
    assert both.data_folder == augmented.data_folder != with_method.data_folder


@settings(max_examples=10)
@given(GRIDS, st.sampled_from(sorted(METHODS)), st.randoms())
def test_giving_a_flag_the_value_that_it_has_changes_nothing(grid, method, rng):
    (run,) = planned(**grid, method=method)
    flags = run.spec.hyperparameters | for_decoding(run.spec.decoding.flags)
    for flag in ["--task", *rng.sample(sorted(flags), 3)]:
        value = flags[flag]
        spelt = f"{value:e}" if isinstance(value, float) else value
        (again,) = planned(**grid, method=method, flags={flag: spelt}, preset=run.spec.preset)
        assert (again.folder, again.label) == (run.folder, run.label)


@pytest.mark.parametrize("format", [name for name in FORMATS if name not in ("html", "svg")])
def test_a_report_does_not_depend_on_the_order_of_its_folders(format):
    folders = [FORMAT_1, FORMAT_2, FORMAT_3, SOME_RESULTS]
    first = met_lab.report(folders).render(format)
    random.Random(0).shuffle(folders)
    assert met_lab.report(folders).render(format) == first


def test_a_preset_applies_to_every_row_and_must_suit_its_model_and_size():
    grid = {"benchmark": "toy", "model": "lstm", "augment": ["none", "concat"]}
    runs = planned(**grid, preset="paper-lstm-long")
    assert [(run.spec.updates, run.spec.size) for run in runs] == [(40_000, "paper")] * 2
    with pytest.raises(InputError, match="not for the model lstm; choose from paper-lstm"):
        planned(**grid, preset="cogs-transformer")
    with pytest.raises(InputError, match="is for --size paper, not small"):
        planned(**grid, preset="paper-lstm", size="small")


def test_a_recipe_may_name_a_preset_for_one_size():
    small, paper = (planned(recipe="claims/geca", size=size)[0] for size in ("small", "paper"))
    assert (small.spec.preset, paper.spec.preset) == ("scan-bilstm-short", "paper-lstm")


def test_no_preset_changes_the_data_so_met_prepare_shows_what_a_run_trains_on():
    assert not any(preset.settings.prepare for preset in shipped().presets.values())
    assert not any(rule.settings.prepare for rule in shipped().needs)


@pytest.mark.parametrize("augment", ["none", "oversample", "concat"])
def test_the_data_alone_decides_the_lexicon(augment, tmp_path):
    lines = [f"{a} {b}\t{a.upper()} {b}" for a in ("go", "run", "hop") for b in "abcd"]
    (path := tmp_path / "a.tsv").write_text("\n".join([*lines, "go run hop\tFLEE", "a b c d\tALL"]))
    options = {"train": path, "test": path, "augment": augment}
    assert build_dataset(PrepareOptions.of(options)).training.analysis.lexicon_rule == "alignment"


def test_each_seed_has_its_own_draw_of_the_augmentation():
    runs = planned("toy", model="lstm", augment=["none", "concat"], seeds=2)
    assert [run.prepare.seed for run in runs] == [1, 1, 1, 2]
    assert len({run.data_folder for run in runs}) == 3
    assert runs[2].folder.parent == runs[3].folder.parent


def test_the_dry_run_tells_where_each_value_came_from(tmp_path):
    (rules := tmp_path / "mine.yaml").write_text("-\n  train: {--dropout: 0.2}")
    grid = {"model": "lstm", "method": "met", "hyperparameters": rules, "flags": "--lr 0.5"}
    script = met_lab.script("scan/mcd2", out=tmp_path, **grid)
    origins = dict(line[4:].split(": ") for line in script.splitlines() if line.startswith("#   "))
    assert "--max-update 1500" in origins["the preset mcd-lstm"]
    assert origins["the benchmark"] == "--task scan"
    assert origins["the method 'met'"] == "--criterion met"
    assert origins[f"{rules}, line 2"] == "--dropout 0.2"
    assert origins["your options"].endswith("--lr 0.5")


def test_a_users_rule_for_one_row_is_named_in_every_table(lab, tmp_path):
    (rules := tmp_path / "mine.yaml").write_text("- when: {method: met}\n  train: {--lr: 9}")
    lab.run("--method baseline,met --hyperparameters", rules)
    for paper in (False, True):
        for format in ("md", "latex", "csv", "html", "text"):
            text = met_lab.report(lab.out, paper=paper).render(format)
            assert re.search(r"lr 9 vs 0.004|learning rate \(9 against 0.004", text), (
                paper,
                format,
            )


def test_a_result_of_format_2_is_compared_with_the_control_that_trains_alike(tmp_path):
    write_runs(tmp_path, [10, 12])
    write_runs(tmp_path, [20, 22], flags={"--lr": 9}, named={"control_of": "geca"})
    for augment, rate in ("geca", 9), ("spans", 9):
        changes = {"named": {"augment": augment}, "data_hashes": {"train": augment}}
        write_runs(tmp_path, [50, 52], flags={"--lr": rate}, **changes)
    rows = met_lab.report(tmp_path).rows
    assert [row["difference"] for row in rows[2:]] == [30, 30]


def test_an_average_of_the_weights_does_not_keep_a_row_from_being_the_baseline():
    rows = [row for row in met_lab.report(SOME_RESULTS).rows if row["data"] == "scan/mcd2"]
    assert {row["method"]: row["baseline_row"] for row in rows}["met_meta"] == 1


IDEAS = """
from dataclasses import dataclass
import met_lab

@dataclass
class Config(Exception):
    focus: float = 1.0

met_lab.method("focal", {"--criterion": "focal", "--focus": 2, "--batch-size": 8, "--patience": 3})
met_lab.method("nothing_new", {})
met_lab.model("alike", {"--arch": "alike", "--encoder-layers": 9}, like="transformer")
met_lab.model("unlike", {"--arch": "unlike"})
"""


@pytest.fixture
def ideas(tmp_path):
    (tmp_path / "ideas.py").write_text(IDEAS)
    return tmp_path / "ideas.py"


def differences(folder, **options):
    sections = sections_of(*find_runs([folder]), None)
    return {row.name: found for row, found in differences_in(sections, **options).items()}


def test_a_methods_general_flags_are_named_and_its_own_are_not(lab, ideas):
    lab.run("--method baseline,focal --plugin", ideas)
    found = differences(lab.out)["LSTM + focal"]
    assert found.under_test == ["method"]
    assert list(map(str, found.others)) == ["--batch-size 8 vs 64", "--patience 3 vs unset"]


def test_a_model_takes_the_preset_of_the_one_it_is_like_and_the_first_is_the_baseline(lab, ideas):
    lab.run("--model transformer,alike,unlike --plugin", ideas)
    found = differences(lab.out)
    assert {name: each.baseline.name for name, each in found.items()} == {
        "alike": "Transformer",
        "unlike": "Transformer",
    }
    assert (found["alike"].under_test, found["alike"].others) == (["model"], [])
    assert "--lr 0.001 vs 0.003" in map(str, found["unlike"].others)
    assert found["alike"].test and found["unlike"].test

    assert differences(lab.out, against="unlike").keys() == {"Transformer", "alike"}
    assert "0 to do" in lab.run("--model unlike,alike,transformer --plugin", ideas)[1]
    assert {each.baseline.name for each in differences(lab.out).values()} == {"unlike"}


def test_two_models_are_compared_under_a_method_too(lab):
    lab.run("--model transformer,lstm --method met")
    ((name, found),) = differences(lab.out).items()
    assert (name, found.baseline.name) == ("LSTM + MET", "Transformer + MET")
    assert "--lr 0.004 vs 0.003" in map(str, found.others)


def test_a_method_that_trains_as_the_baseline_says_so(lab, ideas):
    lab.run("--method baseline,nothing_new,met --plugin", ideas, flags="--met-weight 0,1")
    (section,) = sections_of(*find_runs([lab.out]), None)
    said = {row.name: [notice.kind for notice in row.first.notices] for row in section.rows}
    assert {name for name, kinds in said.items() if "same_as_baseline" in kinds} == {
        "LSTM + nothing_new",
        "LSTM + MET (met-weight 0)",
    }


def test_holm_covers_only_comparisons_that_were_declared_before_the_runs(lab, tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("seeds: 2\ngrids:\n- method: [baseline, met, maml]\n")
    lab.run("--method baseline,maml --recipe", recipe)
    recipe.write_text(recipe.read_text() + "comparisons: {LSTM + MET: LSTM, LSTM + MAML: LSTM}")
    lab.run("--recipe", recipe)
    found = differences(lab.out)
    assert (found["LSTM + MET"].is_declared, found["LSTM + MET"].holm_p) == (True, 1)
    assert (found["LSTM + MAML"].is_declared, found["LSTM + MAML"].holm_p) == (False, None)
