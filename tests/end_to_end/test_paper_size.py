"""Each paper-size setting trains for two updates. Tiny data stands in for its benchmark."""

import math

import pytest
from fairseq import metrics, options
from fairseq_cli import train

from met_lab.experiment.flags import as_words
from met_lab.experiment.recipes import shipped_recipes
from tests.helpers import PLUGIN, TINY, planned, words

pytestmark = pytest.mark.end_to_end


def distinct_settings():
    distinct = {}
    for run in (r for n in shipped_recipes() for r in planned(recipe=n, size="paper", seeds=1)):
        if "--pretrained" in run.spec.hyperparameters:
            continue  # It would need a download.
        kind = [word for word in as_words(run.spec.hyperparameters) if not word.isdecimal()]
        distinct.setdefault(tuple(kind), pytest.param(run, id=run.label))
    return list(distinct.values())


@pytest.mark.parametrize("run", distinct_settings())
def test_it_starts(run, tmp_path):
    short = "--max-update 2 --no-save --disable-validation --log-format none --save-dir"
    flags = [
        *words(TINY, "--user-dir", PLUGIN),
        *as_words(run.spec.hyperparameters),
        *words(short, tmp_path),
    ]
    train.main(options.parse_args_and_arch(options.get_training_parser(), flags))
    assert metrics.get_meter("default", "num_updates").val == 2
    assert math.isfinite(metrics.get_meter("default", "loss").avg)
