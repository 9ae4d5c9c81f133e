"""A user's own files of rules and recipes."""

from itertools import pairwise

import pytest

from data_prep.base.errors import InputError
from tests.helpers import planned

TOY = {"benchmark": "toy", "model": "lstm"}


def test_a_users_rules_and_recipe(tmp_path):
    (tmp_path / "rules.yaml").write_text(
        "- when: {model: ls*}\n  train: {--lr: 0.5, --clip-norm: null}"
    )
    (tmp_path / "grid.yaml").write_text(
        "grids:\n- {benchmark: toy, model: lstm, method: [baseline, met], --met-weight: [1, 2]}"
    )
    runs = planned(recipe=tmp_path / "grid.yaml", hyperparameters=tmp_path / "rules.yaml")
    assert [run.spec.hyperparameters.get("--met-weight") for run in runs] == [None, 1, 2]
    assert "--lr 0.5" in " ".join(runs[0].train_command())
    assert "--clip-norm" not in runs[0].train_command()


@pytest.fixture
def with_rules(tmp_path):
    def plan(text, **grid):
        (tmp_path / "rules.yaml").write_text(text)
        return planned(**TOY | grid, hyperparameters=tmp_path / "rules.yaml")

    return plan


BOMB = "a: &a [1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{f'*{old}, ' * 9}1]\n" for old, new in pairwise("abcdefghij")
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- train: {--lr: 1}\n- when: {model: lstn}", "line 2: no model matches 'lstn'"),
        ("- when: {benchmark: scan/mdc*}", "line 1: no benchmark matches"),
        ("- when: {size: smal}\n  train: {--max-update: 9}", "line 1: no size matches"),
        ("- when: {augment: concat+gramar}", "line 1: no augment matches 'gramar'"),
        ("- train:\n    --lr: 1\n    --lr: 2", "line 3: the key '--lr' is repeated"),
        ("- train: {--lr: [1, 2]}", "line 1: a rule gives --lr one value"),
        ("- train: {lr: 1}", "line 1: fairseq's flags begin with --"),
        ("- trian: {--lr: 1}", "line 1: unknown key 'trian'"),
        ("-\n  train: {--valid-subset: test}", "line 2: `met run` manages --valid-subset"),
        ("- generate: {--prefix-size: 3}", "line 1: `met run` manages --prefix-size"),
        ("- prepare: {lexicon: 3}", "line 1: 3: No such file"),
        ("- prepare: {dev_fraction: 2}", "line 1: --dev-fraction should be less"),
        ("- prepare: {variants: true}", "line 1: --variants should be a valid integer"),
        ("-\n  prepare: {variants: 3}", "line 2: --variants needs --augment"),
        ("-\n  train: {--max-update: many}", "line 2: --max-update must be a whole number"),
        ("- prepare: {augment: concat}", "line 1: a rule cannot choose the augmenter"),
        (BOMB, "more than 100,000 values"),
        ("&a [*a]", "not YAML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_rule_is_refused_with_its_file_and_line(with_rules, text, cause):
    with pytest.raises(InputError, match=f"rules.yaml.*{cause}"):
        with_rules(text)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("model: gru", "unknown model 'gru'"),
        ("model: lstm\n  model: transformer", "the key 'model' is repeated"),
        ("model: lstm\n  augment: [none, nonesuch]", "unknown augmenter 'nonesuch'"),
        ("model: lstm\n  lexicon: 3", "No such file"),
        ("model: lstm\n  --met-weight: 2", "needs --method"),
        ("model: lstm\ncomparisons: {LSTM + MTE: LSTM}", "unknown row 'LSTM . MTE'"),
        ("model: lstm\n  tuning: 3", "not what `met tune` wrote"),
        ("model: lstm\n  varaints: 2", "unknown option 'varaints'"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_file_and_line(tmp_path, entry, cause):
    text = f"grids:\n- benchmark: toy\n  {entry}"
    (tmp_path / "grid.yaml").write_text(text)
    with pytest.raises(InputError, match=f"grid.yaml, line {len(text.splitlines())}: .*{cause}"):
        planned(recipe=tmp_path / "grid.yaml")


def test_options_mean_what_they_would_on_the_command_line(with_rules):
    rule = "- prepare: {primitives: [no, on], split_punctuation: 'no', dev-fraction: 1e-1}"
    options = with_rules(rule, augment="prim2primx")[0].prepare
    assert (options.primitives, options.split_punctuation, options.dev_fraction) == (
        "no,on",
        False,
        0.1,
    )


def test_anchors_and_merges_work(with_rules):
    (run,) = with_rules("- train: &a {--lr: 1, --dropout: 0}\n- train: {<<: *a, --lr: 2}")
    assert (run.spec.hyperparameters["--lr"], run.spec.hyperparameters["--dropout"]) == (2, 0)


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("train: {--criterion: met}", "LSTM + MET"),
        ("train: {--criterion: mine}", "LSTM + mine"),
        ("train: {--arch: met_lstm}", "LSTM"),
        ("train: {--arch: met_transformer_small}", "met_transformer_small"),
        ("{when: {model: lstm}, train: {--arch: fconv}}", "fconv"),
        ("train: {--patience: 3}", "LSTM"),
    ],
)
def test_another_criterion_or_architecture_does_not_run_under_the_old_name(with_rules, rule, name):
    assert with_rules(f"- {rule}")[0].name == name


def test_a_rule_may_define_a_method_and_a_criterion_may_follow_the_dashes(with_rules):
    rule = "- when: {method: strong}\n  train: {--criterion: met, --met-weight: 2}"
    assert with_rules(rule, method="strong")[0].spec.method.name == "strong"
    assert with_rules(rule)[0].spec.method.name == "baseline"
    (run,) = planned(**TOY, flags="--criterion met --met-weight 2")
    assert (run.label, run.spec.draws_negatives) == ("LSTM + MET, seed 1", True)


def test_a_users_rule_freezes_a_tied_output_too(with_rules):
    rule = "- train: {--decoder-freeze-embed: true}"
    (run,) = with_rules(rule, model="embedding_attention", flags="--tie-output-embeddings")
    assert "--decoder-freeze-embed" in run.train_command()


def test_a_users_rule_turns_our_flag_off_and_the_spec_says_so(with_rules):
    jump = {"benchmark": "scan/jump", "model": "embedding_attention", "augment": "artificial"}
    (run,) = with_rules("- train: {--decoder-freeze-embed: false}", **jump)
    assert "--decoder-freeze-embed" not in run.train_command()
    assert run.spec.by_rules == {"--decoder-freeze-embed": False}


def test_the_command_line_beats_a_rule_for_one_augmenter(with_rules):
    (run,) = with_rules("- prepare: {concat.copies: 5}", augment="concat", copies=2)
    assert (run.prepare.for_augmenter("concat"), run.spec.by_rules) == ({"copies": 2}, {})
