import argparse
import shutil
from collections import defaultdict
from dataclasses import fields

import pytest
import torch
from fairseq import options
from fairseq.criterions import CRITERION_DATACLASS_REGISTRY
from fairseq.models import MODEL_DATACLASS_REGISTRY
from fairseq.optim import OPTIMIZER_REGISTRY
from fairseq.optim.lr_scheduler import LR_SCHEDULER_REGISTRY
from fairseq.tasks import TASK_DATACLASS_REGISTRY
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from data_prep.readers.word_tables import read_word_table
from met_plugin.tasks.validation import greedy_tokens, mistakes
from tests.helpers import OUR_MODELS, ROOT, STOCK_MODELS, TINY, tiny
from tests.met_plugin.building import batch_of, build


def epoch_batches(task, epoch, subset="train", **settings):
    batches = task.get_batch_iterator(
        task.dataset(subset), max_sentences=16, epoch=epoch, **settings
    )
    return list(batches.next_epoch_itr())


def test_batches_are_drawn_anew_each_epoch_and_hold_every_row():
    def grouping(epoch, seed=1):
        task = build(tiny("met_lstm"), f"--seed {seed}").task
        batches = epoch_batches(task, epoch, required_batch_size_multiple=8)
        assert sorted(row for batch in batches for row in batch["id"].tolist()) == list(range(77))
        return {frozenset(batch["id"].tolist()) for batch in batches}

    assert grouping(1) == grouping(1)
    assert not grouping(1) & grouping(2)
    assert not grouping(2, seed=1) & grouping(1, seed=2)


def test_a_length_pool_sorts_each_run_of_the_shuffled_rows():
    plain, pooled = (
        build(tiny("met_lstm"), f"--length-pool {rows}").task.dataset("train") for rows in (0, 32)
    )
    shuffled, order = plain.ordered_indices().tolist(), pooled.ordered_indices().tolist()
    runs = (shuffled[start : start + 32] for start in range(0, len(shuffled), 32))
    assert order == [row for run in runs for row in sorted(run, key=plain.tgt_sizes.item)]
    assert order != shuffled


def negatives_by_row(task_name, workers):
    """For two epochs of the real train_step: row -> (source, negative), as words."""
    built = build(tiny("met_lstm"), "--criterion met", task=task_name)
    epochs, draw = defaultdict(dict), built.criterion.negatives.draw

    def text(tokens):
        return built.task.source_dictionary.string(tokens[tokens != 1]).split()

    def spy(sample, batch):
        # Each row carries its id in place of its decoder input, to be found again.
        traced = draw(sample, batch._replace(previous=sample["id"]))
        sources = dict(zip(sample["id"].tolist(), batch.source, strict=True))
        for row, negative in zip(traced.previous.tolist(), traced.source, strict=True):
            epochs[epoch][row] = text(sources[row]), text(negative)

    built.criterion.negatives.draw = spy
    optimizer = argparse.Namespace(get_lr=lambda: 0.1, backward=lambda loss: None)
    for epoch in (1, 2):
        built.task.begin_epoch(epoch, built.model)
        for number, sample in enumerate(epoch_batches(built.task, epoch, num_workers=workers)):
            torch.manual_seed(10 * epoch + number)  # As fairseq's trainer does.
            built.task.train_step(sample, built.model, built.criterion, optimizer, number)
    return epochs


@pytest.mark.parametrize("task", ["met_translation", "translation"])
def test_negatives_swap_one_word_in_its_class_and_change_each_epoch_for_any_workers(task):
    classes = read_word_table(TINY / "classes.tsv")
    epochs = negatives_by_row(task, workers=0)
    for source, negative in [*epochs[1].values(), *epochs[2].values()]:
        ((old, new),) = [pair for pair in zip(source, negative, strict=True) if len(set(pair)) > 1]
        assert classes[old] == classes[new]
    assert sum(epochs[1][row] != epochs[2].get(row) for row in epochs[1]) > 40
    assert epochs == negatives_by_row(task, workers=1)


def test_a_negative_is_never_a_training_pair(tmp_path):
    data = tmp_path / "raw"
    data.mkdir()
    for side, lines in {"src": ["a", "b", "c"], "tgt": ["X", "X", "Y"]}.items():
        (data / f"train.src-tgt.{side}").write_text("".join(f"{line}\n" for line in lines))
        (data / f"dict.{side}.txt").write_text("".join(f"{w} 1\n" for w in dict.fromkeys(lines)))
    flags = "--criterion met --met-negatives classes --dataset-impl raw"
    built = build(tiny("met_lstm"), flags, data=data)
    counts = [
        built.criterion(built.model, batch_of(built.task, [0], epoch=epoch))[2]["negatives"]
        for epoch in range(60)
    ]
    # Of a's two substitutes, b is known to mean X too.
    assert 15 < sum(counts) < 45


def test_an_unknown_word_is_wrong_even_when_the_model_says_unknown():
    dictionary = build(tiny("met_lstm")).task.target_dictionary
    target = torch.tensor([[5, 2, 1], [5, 6, 2], [dictionary.unk(), 2, 1]])
    predicted = torch.tensor([[5, 2, 7], [5, 7, 2], [dictionary.unk(), 2, 1]])
    log_probs = torch.nn.functional.one_hot(predicted, len(dictionary)).float()
    tokens = greedy_tokens(log_probs, target, dictionary)
    assert mistakes(tokens, target, dictionary).any(1).tolist() == [False, True, True]


def test_keeping_the_worst_checkpoint_is_refused():
    with pytest.raises(SystemExit, match="--maximize-best-checkpoint-metric"):
        build(tiny("met_lstm"), "--best-checkpoint-metric exact_match")


@pytest.mark.parametrize("name", ["dict.tgt.txt", "train.src-tgt.src.bin"])
def test_a_damaged_folder_is_refused(tmp_path, name):
    data = shutil.copytree(TINY, tmp_path / "data")
    (data / name).write_bytes((data / name).read_bytes()[:-4])
    with pytest.raises(SystemExit, match=f"damaged: {name} has changed"):
        build(tiny("met_lstm"), data=data)


def our_flags(registry, names):
    inherited = {field.name for field in fields(TranslationConfig)}
    return {
        "--" + field.name.replace("_", "-")
        for name in names
        for field in fields(registry[name])
        if field.name not in inherited and "help" in field.metadata
    }


def test_our_flags_clash_with_none_of_fairseqs_and_are_all_in_the_manual():
    stock_models = [type(build(tiny(arch)).model) for arch in STOCK_MODELS]

    def flags_of(parser, components):
        found = set(parser._option_string_actions)
        for component in components:
            component.add_args(own := argparse.ArgumentParser())
            found |= set(own._option_string_actions)
        return found

    others = [TranslationTask, *OPTIMIZER_REGISTRY.values(), *LR_SCHEDULER_REGISTRY.values()]
    general = flags_of(options.get_training_parser(), others)
    general |= flags_of(options.get_interactive_generation_parser(), [])
    models = our_flags(MODEL_DATACLASS_REGISTRY, OUR_MODELS)
    tasks = our_flags(TASK_DATACLASS_REGISTRY, ["met_translation"])
    criterions = our_flags(CRITERION_DATACLASS_REGISTRY, ["met", "met_meta", "maml", "consistency"])
    assert len(criterions) == 12
    assert not models & (general | tasks | criterions)
    assert not (tasks | criterions) & (general | flags_of(options.get_parser(""), stock_models))
    manual = (ROOT / "docs/flags.md").read_text()
    assert [flag for flag in models | tasks | criterions if f"`{flag}`" not in manual] == []
