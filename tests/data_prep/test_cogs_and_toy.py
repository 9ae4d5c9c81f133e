from collections import Counter

from data_prep.base.pairs import source_words, target_words
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset


def test_cogs(public_data, tagger):
    dataset = build_dataset(PrepareOptions(benchmark="cogs", augment="prim2primx"))
    assert (
        dataset.training.analysis.lexicon["paint"]
        == dataset.training.analysis.lexicon["painted"]
        == "paint"
    )
    classes = dataset.training.classes
    changed = dataset.training.augmentation["prim2primx"].primitives
    assert len(changed) > 700
    assert {"a", "the", "was", "in", "that", "."}.isdisjoint(changed)
    assert classes["cake"] == classes["dog1"] != classes["Emma"]

    originals, augmented = dataset.originals["train"], dataset.subsets["train"]
    known = source_words(originals) | target_words(originals)

    def undone(sentence):
        return tuple(word if word in known else word[:-1] for word in sentence)

    # Each original is followed by its copies.
    remaining, copies = iter(originals), 0
    for pair in augmented:
        if known.issuperset(pair.source):
            original = next(remaining)
            assert pair == original
        else:
            assert (undone(pair.source), undone(pair.target)) == original[:2]
            copies += 1
    assert 1.9 * len(originals) < copies <= 2 * len(originals)

    challenge = BENCHMARKS["cogs"].case_groups["challenge"]
    held_out = dataset.subsets["valid"] + dataset.subsets["test"]
    rows = Counter(challenge[pair.case] for pair in held_out)
    assert rows == {"C1": 9000, "C2": 1000, "C3": 2000, "C4": 6000, "C5": 3000}
    assert len(dataset.subsets["in_distribution"]) == 3000


def test_train_100_is_its_own_file(public_data):
    lines = (public_data / "cogs/train_100.tsv").read_text().splitlines()
    assert len(BENCHMARKS["cogs/train_100"].load().train) == len(lines) > 24_155


def test_the_toy_task_tests_words_that_training_shows_only_alone():
    corpus = BENCHMARKS["toy"].load()
    first_words = {pair.source[0] for pair in corpus.test}
    assert (len(corpus.train), len(set(corpus.test)), len(first_words)) == (440, 400, 20)
    seen = [pair.source for pair in corpus.train if first_words & set(pair.source)]
    assert sorted(seen) == sorted((word,) for word in first_words)


def test_a_toy_negative_can_swap_a_seen_first_word_for_a_held_out_one():
    classes = build_dataset(PrepareOptions(benchmark="toy")).training.classes
    assert classes["gen0"] == classes["train0"] != classes["next0"]
    assert sorted(Counter(classes.values()).values()) == [20, 40]
