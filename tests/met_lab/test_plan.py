import re
import shutil

import pytest
from fairseq import options

from data_prep.errors import InputError
from met_lab.report.published import _figures, published_figure
from met_lab.sweep.hyperparameters import load_rules, parse_flags
from met_lab.sweep.plan import plan_runs
from met_lab.sweep.recipes import load_recipe, shipped_recipes
from tests.helpers import ROOT, SAMPLES, refusal, words

RULES = load_rules()
TOY = {"benchmark": "toy", "model": "lstm"}


def planned(*settings, rules=RULES, seeds=1):
    return plan_runs(settings, rules, seeds, ROOT / "out")


def recipe_runs(name, **overrides):
    return planned(*load_recipe(name).settings(overrides))


def parsed(flags):
    return vars(options.parse_args_and_arch(options.get_training_parser(), flags))


def test_tables_have_their_papers_number_of_cells():
    cells = {"table2": 8, "table3": 32, "table5": 12, "table7": 18, "table10": 3, "table11": 12}
    assert {name: len(recipe_runs(f"jiang/{name}")) for name in cells} == cells


def test_every_published_figure_has_a_run_in_a_shipped_recipe():
    runs = [run for name in shipped_recipes() for run in recipe_runs(name)]
    shown = {published_figure(run.setting, subset) for run in runs for subset in ("test", "dev")}
    for table in _figures()["tables"]:
        for row in table["rows"]:
            # Two tables may give one setting's figure.
            setting = dict(zip(("benchmark", "model", "augment", "method"), row, strict=False))
            assert published_figure(
                setting | dict(*row[6:]), table.get("subset", "test")
            ) in shown - {None}


@pytest.mark.parametrize("size", ["small", "paper"])
def test_fairseq_takes_every_recipes_flags(size):
    runs = [run for name in shipped_recipes() for run in recipe_runs(name, size=size)]
    for run in {str(run.train_flags): run for run in runs}.values():
        assert parsed(run.train_command()[1:])["arch"].endswith("_small") == (size == "small")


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
    (run,) = planned(setting | {"size": "paper"})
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


def test_anything_that_could_change_a_result_changes_its_folder(tmp_path):
    train = shutil.copy(SAMPLES / "train.tsv", tmp_path / "train.tsv")
    own = {"train": train, "test": SAMPLES / "test.tsv", "model": "lstm"}
    changes = [{}, {"--lr": 1}, {"--beam": 2}, {"method": "met"}, {"dev_fraction": 0.5}]
    before = planned(*(own | change for change in changes), own)
    assert len(before) == len(changes)
    assert planned(own)[0].folder == before[0].folder
    train.write_text(train.read_text() + "a\tA\n")
    assert planned(own)[0].folder != before[0].folder
    with pytest.raises(InputError, match="an input file changed"):
        before[0].check_files_unchanged()


def test_seeds_are_far_apart_and_flags_reach_the_right_command():
    flags = parse_flags(words("--max-update=200 --beam 4 --cpu"))
    first, second = planned(TOY | flags, seeds=2)
    train, later = (parse_flags(run.train_command()[2:]) for run in (first, second))
    generate = parse_flags(first.generate_command()[2:])
    assert int(later["--seed"]) - int(train["--seed"]) >= 1_000_000
    assert (train["--warmup-steps"], train["--cpu"], "--beam" in train) == ("10", True, False)
    assert (generate["--beam"], generate["--cpu"]) == ("4", True)


def test_each_saved_checkpoint_is_validated_even_at_the_end_of_an_epoch():
    (run,) = planned(TOY | {"--save-interval-updates": 7})
    assert parse_flags(run.train_command()[2:])["--validate-interval-updates"] == "7"


def test_without_a_dev_set_the_last_checkpoint_is_decoded():
    runs = planned(TOY, TOY | {"dev_fraction": 0})
    assert [run.chosen_checkpoint.name for run in runs] == [
        "checkpoint_best.pt",
        "checkpoint_last.pt",
    ]


def test_a_users_rules_and_recipe(tmp_path):
    (tmp_path / "rules.yaml").write_text(
        "- when: {model: ls*}\n  train: {--lr: 0.5, --clip-norm: null}"
    )
    (tmp_path / "grid.yaml").write_text(
        "grids:\n- {benchmark: toy, model: lstm, method: [baseline, met], --met-weight: [1, 2]}"
    )
    settings = load_recipe(str(tmp_path / "grid.yaml")).settings({})
    runs = planned(*settings, rules=load_rules(tmp_path / "rules.yaml"))
    assert [run.train_flags.get("--met-weight") for run in runs] == [None, 1, 2]
    assert "--lr 0.5" in " ".join(runs[0].train_command())
    assert "--clip-norm" not in runs[0].train_command()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("toy", "give --model"),
        ("toy --model gru", "unknown model 'gru'"),
        ("toy --model lstm --method met,mte", "unknown method 'mte'"),
        ("toy --model lstm --seeds 0", "number of seeds"),
        ("toy --model lstm --variants 3", "--variants needs --augment"),
        ("toy --model lstm -- --met-weight 2", "--met-weight needs --method"),
        ("toy --model lstm -- --seed 3", "manages --seed itself"),
        ("--recipe jiang/table99", "no recipe"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(tmp_path, arguments, cause):
    assert cause in refusal("run --out out", arguments, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
