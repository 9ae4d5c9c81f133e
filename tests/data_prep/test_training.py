"""What decides the training set: its size, the dev set, a validator, a user's lexicon."""

import json
import shutil

import pytest

import met_lab
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.metrics import VALIDATORS
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from data_prep.preparation.training import build_training
from data_prep.readers import read_pairs
from data_prep.sampling.negatives import SEED_SPACING, NegativeSampler
from tests.data_prep.building import pairs_of
from tests.helpers import SAMPLES, TINY, run

FILES = {"train": SAMPLES / "train.tsv", "test": SAMPLES / "test.tsv"}


def dataset(**options):
    return build_dataset(PrepareOptions.of(FILES | options))


def sampler_of(training):
    pairs = [pair[:2] for pair in training.pairs]
    return NegativeSampler(pairs, lambda: training.classes, lexicon=training.given_lexicon)


def test_each_seed_draws_nested_subsets_before_anything_is_learnt():
    whole = dataset(train_size="all", dev_fraction=0.3)
    small, large = (dataset(train_size=size, dev_fraction=0.3) for size in (3, 30))
    assert [len(each.subsets["train"]) for each in (small, large, whole)] == [3, 30, 77]
    assert set(small.subsets["train"]) < set(large.subsets["train"])
    assert dataset(train_size=30, seed=2).subsets["train"] != large.subsets["train"]
    assert (small.originals["valid"], small.test) == (whole.originals["valid"], whole.test)
    words = {word for pair in small.subsets["train"] for word in pair.source}
    assert small.training.classes.keys() == words >= small.training.analysis.lexicon.keys()
    with pytest.raises(InputError, match="78 is more than the 77 training pairs"):
        dataset(train_size=78)


def test_a_subset_takes_the_word_tables_of_the_whole_set(tmp_path):
    analysis = dataset().training.analysis
    for name, table in (("lexicon", analysis.lexicon), ("classes", analysis.classes)):
        (tmp_path / name).write_text("".join(f"{k}\t{v}\n" for k, v in table.items()))
    small = dataset(train_size=1, lexicon=tmp_path / "lexicon", classes=tmp_path / "classes")
    assert 0 < len(small.training.analysis.lexicon) < len(analysis.lexicon)


def test_a_users_test_set_chooses_nothing_unless_asked():
    own, asked = dataset(), dataset(dev_fraction=0.2)
    assert (own.selection.name, len(own.test), len(asked.test)) == ("last", 15, 12)
    assert set(own.subsets["valid"]) <= set(own.subsets["train"])
    tuning = dataset(for_tuning="usual")
    assert set(tuning.test) <= set(own.subsets["train"]).difference(tuning.subsets["train"])
    assert build_dataset(PrepareOptions(benchmark="toy")).selection.dev_fraction == 0.1


def test_pairs_in_memory_give_what_a_folder_gives(tmp_path):
    options = {"augment": "prim2primx", "seed": 2}
    shown = run(
        "met prepare --augment prim2primx --seed 2 --train", FILES["train"], "--out", tmp_path
    )
    assert "test" not in shown.stdout.replace(str(tmp_path), "")
    training = build_training(read_pairs(FILES["train"]).pairs, PrepareOptions.in_memory(options))
    assert [pair[:2] for pair in training.pairs] == [
        pair[:2] for pair in PreparedFolder(tmp_path).pairs("train")
    ]
    sampler = sampler_of(training)
    for row in met_lab.inspect(tmp_path, "negatives", rows=20):
        assert " ".join(sampler.for_row(row["id"], 2 * SEED_SPACING, 1)) == row["negative"]


@pytest.mark.parametrize("augment", ["prim2primx", "concat", "lexsym"])
def test_a_validator_drops_added_pairs_of_any_augmenter(augment, monkeypatch):
    def has_no_left(source, target):
        return "LEFT" not in target

    monkeypatch.setitem(VALIDATORS, "no_left", has_no_left)
    free, checked = (dataset(augment=augment, validator=name) for name in (None, "no_left"))
    given = set(free.training.given)
    kept = [pair for pair in free.subsets["train"] if pair in given or "LEFT" not in pair.target]
    assert checked.subsets["train"] == kept != free.subsets["train"]
    assert "left out by the validator no_left" in checked.notes[-1]


def test_negatives_follow_the_users_lexicon(tmp_path):
    pairs = pairs_of("""
        see cat -> SEE CAT
        see puss -> SEE CAT
        see dog -> SEE DOG""")
    (tmp_path / "classes").write_text("cat\tnoun\npuss\tnoun\ndog\tnoun\n")
    (tmp_path / "lexicon").write_text("cat\tCAT\npuss\tCAT\ndog\tDOG\n")

    def negatives(**files):
        options = PrepareOptions.in_memory({name: tmp_path / name for name in files})
        sampler = sampler_of(build_training(pairs, options))
        return {sampler.for_row(0, 1, epoch) for epoch in range(1, 20)}

    assert negatives(classes=True) == {None}
    assert negatives(classes=True, lexicon=True) == {Pair.of("see dog", "").source}


@pytest.mark.parametrize("damage", [{"counts": "many"}, {"hashes": {}}, {"files": None}])
def test_a_damaged_manifest_gets_one_line(tmp_path, damage):
    path = shutil.copytree(TINY, tmp_path / "data") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match="is damaged"):
        PreparedFolder(path.parent)
