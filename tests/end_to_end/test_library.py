"""The library against what `met run` and fairseq-train do, and its examples and its page."""

import re
import runpy
import sys

import pytest
import torch
from fairseq import checkpoint_utils

import met_lab
import met_plugin  # noqa: F401
from tests.end_to_end.forked import forked
from tests.helpers import ROOT, run
from tests.met_lab.test_library import PAIRS
from tests.met_plugin.building import batch_of, relative_error

pytestmark = pytest.mark.end_to_end


def written(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


def test_the_pairs_and_negatives_are_those_that_met_run_trains_on(warm, tmp_path):
    """In so few pairs, the lexicon and the classes of the made-up words decide many negatives."""
    pairs = PAIRS[:12]
    entries = [(word, word) for word in ("red", "blue", "green", "key", "box", "cup")]
    lexicon = written(tmp_path / "lexicon.tsv", entries)
    run(
        *("met run --train", written(tmp_path / "train.tsv", pairs)),
        *("--test", written(tmp_path / "test.tsv", PAIRS[-2:])),
        *("--lexicon", lexicon),
        "--model lstm --method met --augment prim2primx --seeds 2..2 --cpu --out out",
        "-- --max-update 1 --hidden-dim 8 --embed-dim 8",
        cwd=tmp_path,
    )
    (checkpoint,) = tmp_path.glob("out/runs/*/seed2/checkpoints/checkpoint_last.pt")
    (model,), cfg, task = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)])
    task.load_dataset("train")
    criterion, seen = task.build_criterion(cfg.criterion), []
    model.train().register_forward_pre_hook(
        lambda _model, _arguments, inputs: seen.extend(inputs["src_tokens"]), with_kwargs=True
    )

    train = met_lab.augment(pairs, "prim2primx", seed=2, lexicon=lexicon)
    sampler = met_lab.NegativeSampler(train, seed=2)
    assert len(train) == len(task.dataset("train")) > len(pairs)
    assert sum(sampler.draw(row, 1) is not None for row in range(len(train))) > len(train) / 2
    for row, (source, target) in enumerate(train):
        epoch = 1 + row % 3
        sample = batch_of(task, [row], epoch=epoch)
        seen.clear()
        criterion(model, sample)
        assert task.target_dictionary.string(sample["target"][0]) == target
        expected = list(filter(None, [source, sampler.draw(row, epoch)]))
        assert [task.source_dictionary.string(ids) for ids in seen] == expected


@pytest.mark.parametrize("name", ["t5", "llama"])
def test_an_update_of_the_trainer_is_that_of_fairseq_train(saved, tmp_path, name):
    """Each epoch is one step of SGD. The model is taught first, or no negative would be likely."""
    from tests.met_torch.tuning import change_by, load, trainer_for

    verbs, counts = ["go", "run", "hop", "fly"], ["i", "ii", "iii"]
    pairs = [(f"{v} {n}", " ".join([v.upper()] * len(n))) for v in verbs for n in counts]
    train = met_lab.augment(pairs, "none")
    data = met_lab.prepare(train=written(tmp_path / "train.tsv", pairs), out=tmp_path / "data")

    def trainer_of(folder, weight, **settings):
        model, tokenizer = load(folder)
        trainer = trainer_for(
            model, tokenizer, tmp_path, met_lab.NegativeSampler(train, seed=3), **settings
        )
        trainer.met_weight = weight
        if name == "llama":
            trainer.data_collator.encode_target = lambda text: tokenizer(text + "\n").input_ids
        return trainer

    teacher = trainer_of(saved[name], 0, optim="adamw_torch", learning_rate=0.01, max_steps=15)
    teacher.train()
    teacher.save_model(tmp_path / "taught")

    for updates in (1, 2):
        forked(
            *("train", data.path, "--arch pretrained --pretrained", tmp_path / "taught"),
            "--task met_translation --criterion met --met-weight 20 --seed 3 --batch-size 12",
            f"--optimizer sgd --lr 0.01 --max-update {updates} --disable-validation",
            *("--num-workers 0 --save-dir", tmp_path / "fairseq"),
        )
        theirs = torch.load(tmp_path / "fairseq/checkpoint_last.pt")["model"]
        settings = {"per_device_train_batch_size": 7, "gradient_accumulation_steps": 2}
        settings |= {"learning_rate": 0.01, "max_steps": updates}
        start = load(tmp_path / "taught")[0].named_parameters()
        expected = torch.cat([(theirs[f"decoder.network.{k}"] - w).flatten() for k, w in start])
        with_met, without = (
            change_by(trainer_of(tmp_path / "taught", weight, **settings)) for weight in (20, 0)
        )
        assert relative_error(with_met, expected) < 1e-3
        assert relative_error(without, expected) > 0.05


def test_the_plain_loop_learns(capsys):
    runpy.run_path(str(ROOT / "examples/pytorch_loop.py"))
    assert int(re.fullmatch(r"exact match: (\d+)%\n", capsys.readouterr().out)[1]) > 50


@pytest.mark.parametrize("name", ["t5", "gpt2"])
def test_the_trainer_example_runs(saved, tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example", str(saved[name]), "--updates", "2"])
    found = runpy.run_path(str(ROOT / "examples/huggingface_trainer.py"))
    assert "exact match: " in capsys.readouterr().out
    before = type(found["model"]).from_pretrained(saved[name])
    assert not torch.equal(next(found["model"].parameters()), next(before.parameters()))


def test_the_page_of_the_manual_runs(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    names = {}
    exec("".join(blocks).replace("google-t5/t5-small", str(saved["t5"])), names)
    assert names["collator"]([0])["is_negative"].tolist() == [False, True]
