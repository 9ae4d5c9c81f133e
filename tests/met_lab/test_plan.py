"""From the options of a sweep, or a shipped recipe, to its runs."""

import re

import pytest
from fairseq import options

import met_plugin  # noqa: F401  # Else the first parse here would lack its corrections.
from data_prep.base.errors import InputError
from met_lab.cli import app
from met_lab.experiment.flags import parse_flags
from met_lab.experiment.recipes import shipped_recipes
from met_lab.reporting.published import figure_for, published_figures
from tests.helpers import ROOT, SAMPLES, planned, words

TOY = {"benchmark": "toy", "model": "lstm"}


def recipe_runs(name, **overrides):
    return planned(recipe=name, seeds=1, **overrides)


def parsed(flags):
    return vars(options.parse_args_and_arch(options.get_training_parser(), flags))


def test_tables_have_their_papers_number_of_cells():
    cells = {"table2": 8, "table3": 32, "table5": 12, "table7": 18, "table10": 3, "table11": 12}
    assert {name: len(recipe_runs(f"jiang/{name}")) for name in cells} == cells


def test_every_published_figure_has_a_run_in_a_shipped_recipe():
    runs = [run for name in shipped_recipes() for run in recipe_runs(name)]
    shown = [figure_for(run.spec, subset) for run in runs for subset in ("test", "dev")]
    # Two tables may give one setting's figure.
    settings = [(figure[:4], figure.options, figure.subset) for figure in shown if figure]
    for figure in published_figures():
        assert (figure[:4], figure.options, figure.subset) in settings


@pytest.mark.parametrize(
    ("options", "test_table", "dev_table"),
    [
        ({}, "Table 2", "Table 7"),
        ({"variants": 2}, "Table 2", "Table 7"),
        ({"set": {"prim2primx.variants": "2"}}, "Table 2", "Table 7"),
        ({"variants": 3}, "Table 7", "Table 7"),
    ],
)
def test_naming_the_default_variants_changes_no_published_figure(options, test_table, dev_table):
    (run,) = planned(benchmark="cogs", model="transformer", augment="prim2primx", **options)
    on_test, on_dev = figure_for(run.spec, "test"), figure_for(run.spec, "dev")
    assert on_test.source.endswith(test_table)
    assert on_dev.source.endswith(dev_table)
    assert on_test.variants == on_dev.variants == options.get("variants", 2)


@pytest.mark.parametrize("size", ["small", "paper"])
def test_fairseq_takes_every_recipes_flags(size, monkeypatch):
    # No folder is prepared here, which would name its benchmark's metric.
    metrics = ["exact_match", "semantic_match"]
    monkeypatch.setattr("met_plugin.command_line.refused.scores_of", lambda folder: metrics)
    runs = [run for name in shipped_recipes() for run in recipe_runs(name, size=size)]
    for run in {
        str(run.spec.hyperparameters): run for run in runs if not run.spec.is_prompted
    }.values():
        arch = parsed(run.train_command()[1:])["arch"]
        # A pretrained model has the size of its checkpoint.
        assert arch == "pretrained" or arch.endswith("_small") == (size == "small")


@pytest.mark.parametrize(
    ("example", "benchmark", "model", "augment", "method"),
    [
        ("cogs_met", "cogs", "transformer", "prim2primx", "met"),
        ("several_gpus", "cogs", "transformer", "prim2primx", "met"),
        ("scan_jump_met_meta", "scan/jump", "transformer", "prim2primx", "met_meta"),
        ("scan_mcd2_met", "scan/mcd2", "lstm", "none", "met"),
        (
            "scan_jump_embedding_attention",
            "scan/jump",
            "embedding_attention",
            "artificial",
            "baseline",
        ),
    ],
)
def test_examples_are_in_step_with_the_hyperparameters(example, benchmark, model, augment, method):
    setting = {"benchmark": benchmark, "model": model, "augment": augment, "method": method}
    if method == "baseline":
        (run,) = planned(**setting, size="paper", copies=60)
    else:
        (run,) = planned(**setting, size="paper", flags="--met-negatives classes")
    script = (ROOT / f"examples/{example}.sh").read_text().replace("\\\n", " ")
    script = script.replace("$((128 / gpus)) --ddp-backend legacy_ddp", "128")

    prepare = words(re.search(r"met prepare (.*) --out", script)[1])
    assert prepare[0] == benchmark
    ours = {"--augment": "none", "--seed": "1"} | parse_flags(prepare[1:])
    assert ours == parse_flags(run.prepare_command()[3:-2])

    flags = words(re.search(r'--save-dir "\S+" (.*) "\$\{@:2\}"', script)[1])
    theirs, ours = parsed(run.train_command()[1:]), parsed([*run.train_command()[1:4], *flags])
    differing = {name for name in theirs if theirs[name] != ours[name]}
    free = {"seed", "no_seed_provided", "save_dir", "log_format", "log_interval"}
    assert differing <= free | {"distributed_world_size"}


def test_seeds_are_far_apart_and_flags_reach_the_right_command():
    first, second = planned(**TOY, flags="--max-update=200 --beam 4 --cpu", seeds=2)
    train, later = (parse_flags(run.train_command()[2:]) for run in (first, second))
    generate = parse_flags(first.generate_command()[2:])
    assert int(later["--seed"]) - int(train["--seed"]) >= 1_000_000
    assert (train["--warmup-steps"], train["--cpu"], "--beam" in train) == ("10", True, False)
    assert (generate["--beam"], generate["--cpu"]) == ("4", True)


def test_each_saved_checkpoint_is_validated_even_at_the_end_of_an_epoch():
    (run,) = planned(**TOY, flags={"--save-interval-updates": 7})
    assert parse_flags(run.train_command()[2:])["--validate-interval-updates"] == "7"


def test_without_a_dev_set_the_last_checkpoint_is_decoded():
    runs = planned(**TOY, dev_fraction=[None, 0])
    assert [run.chosen_checkpoint.name for run in runs] == [
        "checkpoint_best.pt",
        "checkpoint_last.pt",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("toy", "give --model"),
        ("toy --model gru", "unknown model 'gru'"),
        ("toy --model lstm --method met,mte", "unknown method 'mte'"),
        ("toy --model lstm --preset mine", "unknown preset 'mine'"),
        ("toy --model lstm --seeds 0", "number of seeds"),
        ("toy --model lstm --seeds 7..6", "number of seeds"),
        ("toy --model lstm --decoder fast", "unknown decoder 'fast'"),
        ("toy --model prompted --pretrained m --decoder balanced", "needs a model that trains"),
        ("toy --model lstm --variants 3", "--variants needs --augment"),
        ("toy --model lstm -- --met-weight 2", "--met-weight needs --method"),
        ("toy --model lstm -- --seed 3", "manages --seed itself"),
        ("--recipe jiang/table3 --seeds 1000", "32,000 runs, above the limit"),
        ("toy --model lstm -- --beam 0", "--beam cannot be 0"),
        ("--recipe jiang/table99", "no recipe"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        app(words("run --out", tmp_path / "out", arguments), standalone_mode=False)
    assert list(tmp_path.iterdir()) == []


def test_rows_are_named_by_what_tells_them_apart(tmp_path):
    runs = planned(
        "toy", model=["lstm", "lstm_copy"], augment="concat", flags="--max-update 9 --lr 1,2"
    )
    assert [run.name for run in runs] == [
        "LSTM + concat (lr 1)",
        "LSTM + concat (lr 2)",
        "Copying LSTM + concat (lr 1)",
        "Copying LSTM + concat (lr 2)",
    ]
    grids = "grids: [{method: baseline}, {method: met, --met-weight: 2, --dropout: 0.3}]"
    (recipe := tmp_path / "recipe.yaml").write_text(grids)
    names = [run.name for run in planned(**TOY, recipe=recipe)]
    assert names == ["LSTM", "LSTM + MET (dropout 0.3)"]
    recipe.write_text("grids: [{--store-ema: true}, {concat.copies: 2, --dropout: 0.3}]")
    names = [run.name for run in planned(**TOY, augment="concat", recipe=recipe)]
    assert names == ["LSTM + concat", "LSTM + concat (dropout 0.3, concat.copies 2)"]
    assert planned("toy", model="lstm_copy", augment="spans")[0].name == "LSTM + spans"


@pytest.mark.parametrize("seeds", ["6..7", range(6, 8)])
def test_later_seeds_run_alone_in_the_folders_that_they_would_have_anyway(seeds):
    later = planned(**TOY, augment="concat", seeds=seeds)
    assert later == planned(**TOY, augment="concat", seeds=7)[5:]


def test_each_seed_draws_its_own_subset_of_each_size():
    runs = planned(**TOY, train_size=["100", "all"], seeds=2)
    assert [(run.name, run.prepare.train_size, run.prepare.seed) for run in runs] == [
        ("LSTM (100 pairs)", 100, 1),
        ("LSTM (100 pairs)", 100, 2),
        ("LSTM", None, 1),
        ("LSTM", None, 1),
    ]


def test_a_users_own_test_set_chooses_nothing_unless_they_ask():
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "test")}
    usual, asked = planned(model="lstm", dev_fraction=[None, 0.1], **files)
    assert usual.chosen_checkpoint.name == "checkpoint_last.pt"
    assert asked.chosen_checkpoint.name == "checkpoint_best.pt"


def test_slogs_defaults_give_way_to_the_users_task_and_length():
    (ours,) = planned("slog", model="lstm")
    assert (
        "--length-pool" in ours.spec.hyperparameters and "--max-len-a" in ours.spec.decoding.flags
    )
    flags = {"--task": "translation", "--max-output-length": 50}
    (theirs,) = planned("slog", model="lstm", flags=flags)
    assert "--length-pool" not in theirs.spec.hyperparameters
    assert not {"--max-len-a", "--max-len-b"} & theirs.spec.decoding.flags.keys()


def test_another_scheduler_or_optimizer_sheds_our_flags_for_the_old_one():
    (run,) = planned(**TOY, flags="--lr-scheduler fixed --optimizer sgd")
    assert parsed(run.train_command()[1:])["optimizer"] == "sgd"
    (run,) = planned(benchmark="cogs", model="transformer", flags="--optimizer sgd")
    assert not [flag for flag in run.spec.hyperparameters if flag.endswith("-pace")]


@pytest.mark.parametrize(
    ("flags", "frozen"),
    [
        ("", True),
        ("--tie-output-embeddings", False),
        ("--tie-output-embeddings --decoder-freeze-embed", True),
        ("--arch met_lstm_small", False),
        ("--arch embedding_attention_lstm", True),
    ],
)
def test_our_frozen_embeddings_give_way_to_tying_and_to_another_architecture(flags, frozen):
    (run,) = planned(
        benchmark="scan/jump", model="embedding_attention", augment="artificial", flags=flags
    )
    assert ("--decoder-freeze-embed" in run.train_command()) == frozen


def test_an_augmenters_own_option_is_an_axis_of_its_own_cells():
    runs = planned(**TOY, augment=["none", "concat"], set={"concat.copies": [1, 2]})
    assert [run.spec.given.get("concat.copies") for run in runs] == [None, 1, 2]
    assert "--set concat.copies=2" in " ".join(runs[2].prepare_command())


def test_every_method_of_a_grid_gets_bf16():
    runs = planned("toy", model="lstm", method=["baseline", "met"], flags="--met-bf16")
    assert [run.spec.hyperparameters["--met-bf16"] for run in runs] == [True, True]
