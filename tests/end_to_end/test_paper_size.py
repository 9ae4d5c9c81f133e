"""Each paper-size setting trains for two updates. Tiny data stands in for its benchmark."""

import math

import pytest
from fairseq import metrics, options
from fairseq_cli import train

from met_lab.sweep.hyperparameters import as_words, load_rules
from met_lab.sweep.plan import plan_runs
from met_lab.sweep.recipes import load_recipe, shipped_recipes
from tests.helpers import PLUGIN, ROOT, TINY, words

pytestmark = pytest.mark.end_to_end


def distinct_settings():
    settings = [
        setting
        for name in shipped_recipes()
        for setting in load_recipe(name).settings({"size": "paper"})
    ]
    distinct = {}
    for run in plan_runs(settings, load_rules(), 1, ROOT):
        kind = [word for word in as_words(run.train_flags) if not word.isdecimal()]
        distinct.setdefault(tuple(kind), pytest.param(run, id=run.label))
    return list(distinct.values())


@pytest.mark.parametrize("run", distinct_settings())
def test_it_starts(run, tmp_path):
    short = "--max-update 2 --no-save --disable-validation --log-format none --save-dir"
    flags = [
        *words(TINY, "--user-dir", PLUGIN),
        *as_words(run.train_flags),
        *words(short, tmp_path),
    ]
    train.main(options.parse_args_and_arch(options.get_training_parser(), flags))
    assert metrics.get_meter("default", "num_updates").val == 2
    assert math.isfinite(metrics.get_meter("default", "loss").avg)
