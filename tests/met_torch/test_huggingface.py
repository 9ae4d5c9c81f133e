"""MetCollator and MetTrainer, against a loss that is worked out for one sentence at a time."""

import copy
import subprocess
import sys

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from tests.helpers import ROOT
from tests.met_torch.tuning import PAIRS, Swaps, change_by, load, trainer_for

transformers = pytest.importorskip("transformers")
peft = pytest.importorskip("peft")

from met_torch.huggingface import MetCollator, MetTrainer  # noqa: E402


def log_p(model, tokenizer, source, target):
    if model.config.is_encoder_decoder:
        inputs = tokenizer(source, text_target=target, return_tensors="pt")
        labels, logits = inputs["labels"][0], model(**inputs).logits[0]
    else:
        ids = tokenizer(f"{source}\n{target}{tokenizer.eos_token}", return_tensors="pt").input_ids
        labels = ids[0, len(source) + 1 :]  # A token is a byte.
        logits = model(input_ids=ids).logits[0, -len(labels) - 1 : -1]
    return logits.log_softmax(1)[range(len(labels)), labels]


def expected_change(model, tokenizer, weight):
    """One step of SGD at a rate of 1, with the sum of the words' unlikelihoods."""
    model, sampler, loss = copy.deepcopy(model), Swaps(), 0
    for index, (source, target) in enumerate(PAIRS):
        loss -= log_p(model, tokenizer, source, target).sum()
        if negative := sampler.draw(index, 1):
            loss -= weight * torch.log1p(-log_p(model, tokenizer, negative, target).exp()).sum()
    weights = [each for each in model.parameters() if each.requires_grad]
    return -parameters_to_vector(torch.autograd.grad(loss / len(PAIRS), weights))


def error(actual, expected):
    return (actual - expected).norm() / expected.norm()


def with_adapter(model, adapter):
    task = "SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM"
    if adapter == "lora":
        config = peft.LoraConfig(task_type=task, target_modules="all-linear", r=2)
    else:
        config = peft.PromptTuningConfig(task_type=task, num_virtual_tokens=3)
    return peft.get_peft_model(model, config)


@pytest.mark.parametrize("adapter", [None, "lora", "prompt"])
@pytest.mark.parametrize("name", ["t5", "bart", "gpt2", "llama"])
def test_uneven_accumulated_batches_give_the_gradient_of_the_whole(saved, tmp_path, name, adapter):
    model, tokenizer = load(saved[name])
    model = with_adapter(model, adapter) if adapter else model
    expected = expected_change(model, tokenizer, weight=30)
    assert error(expected_change(model, tokenizer, weight=0), expected) > 0.01
    batches = {"per_device_train_batch_size": 3, "gradient_accumulation_steps": 3}
    trainer = trainer_for(model, tokenizer, tmp_path, **batches)
    trainer.met_weight, trainer.met_loss = 30, "sum-word"
    assert error(change_by(trainer), expected) < 1e-3


@pytest.mark.parametrize("name", ["t5", "gpt2"])
def test_a_batch_without_a_negative_trains_on_the_likelihood(saved, tmp_path, name):
    model, tokenizer = load(saved[name])
    expected = expected_change(model, tokenizer, weight=0)
    trainer = trainer_for(model, tokenizer, tmp_path)
    trainer.data_collator.sampler.draw = lambda index, epoch: None
    assert error(change_by(trainer), expected) < 1e-3


def test_a_decoder_only_negative_has_labels_of_its_own(saved):
    model, tokenizer = load(saved["gpt2"])
    batch = MetCollator(tokenizer, model, Swaps())([0, 1])
    assert batch["is_negative"].tolist() == [False, False, True]
    texts = [
        (tokenizer.decode(ids[mask == 1]), tokenizer.decode(ids[labels != -100]))
        for ids, mask, labels, _ in zip(*batch.values(), strict=True)
    ]
    assert texts[0] == ("walk\nW<|endoftext|>", "W<|endoftext|>")
    assert texts[2] == ("go\nW<|endoftext|>", "W<|endoftext|>")


def test_a_negative_whose_edit_is_cut_off_is_dropped(saved):
    model, tokenizer = load(saved["t5"])
    sampler = Swaps([("turn and walk", "T W"), ("walk", "W")])
    collator = MetCollator(
        tokenizer, model, sampler, encode_source=lambda text: tokenizer(text).input_ids[:5]
    )
    assert collator([0])["is_negative"].tolist() == [False]
    assert collator([1])["is_negative"].tolist() == [False, True]


class Seen(transformers.TrainerCallback):
    """The sources that the model was given, as a set for each update."""

    def __init__(self, trainer, tokenizer):
        self.updates = []
        trainer.add_callback(self)

        def note(_model, _arguments, inputs):
            texts = tokenizer.batch_decode(inputs["input_ids"], skip_special_tokens=True)
            self.updates[-1].update(texts)

        trainer.model.register_forward_pre_hook(note, with_kwargs=True)

    def on_step_begin(self, *_, **__):
        self.updates.append(set())


@pytest.mark.parametrize("workers", [0, 1])
def test_each_epoch_draws_new_negatives_and_resuming_keeps_them(saved, tmp_path, workers):
    settings = {"per_device_train_batch_size": 4, "max_steps": 6, "learning_rate": 1e-3}
    settings |= {"dataloader_num_workers": workers, "dataloader_persistent_workers": workers > 0}

    def seen(resume):
        model, tokenizer = load(saved["t5"])
        saving = {"save_strategy": "steps", "save_steps": 1}
        trainer = trainer_for(model, tokenizer, tmp_path, **settings, **saving)
        watcher = Seen(trainer, tokenizer)
        trainer.train(resume and str(tmp_path / f"checkpoint-{resume}"))
        return watcher.updates

    updates = seen(None)
    for epoch in (1, 2, 3):
        drawn = {Swaps().draw(index, epoch) for index in range(len(PAIRS))} - {None}
        assert (updates[2 * epoch - 2] | updates[2 * epoch - 1]) - dict(PAIRS).keys() == drawn
    assert seen(2) == updates[2:]
    assert seen(3) == updates[3:]


def test_rows_may_be_dicts_in_any_order(saved, tmp_path):
    rows = [{"source": source, "target": target, "id": 0} for source, target in reversed(PAIRS)]
    changes = [
        change_by(trainer_for(*load(saved["bart"]), tmp_path, train_dataset=dataset))
        for dataset in (PAIRS, rows)
    ]
    assert error(*changes) < 1e-4


def test_evaluation_has_no_negatives_and_can_generate(saved, tmp_path):
    class GeneratingTrainer(MetTrainer, transformers.Seq2SeqTrainer):
        pass

    model, tokenizer = load(saved["t5"])
    arguments = transformers.Seq2SeqTrainingArguments(tmp_path, predict_with_generate=True)
    collator = MetCollator(tokenizer, model, Swaps())
    trainer = GeneratingTrainer(model, arguments, collator, processing_class=tokenizer)
    rows = [{"source": source, "target": target} for source, target in PAIRS]
    nll = -torch.cat([log_p(model, tokenizer, *pair) for pair in PAIRS]).mean().item()
    assert trainer.evaluate(rows)["eval_loss"] == pytest.approx(nll, rel=1e-4)
    assert len(trainer.predict(rows).predictions) == len(PAIRS)


def test_what_cannot_work_is_refused(saved, tmp_path):
    model, tokenizer = load(saved["gpt2"])
    packed = [{"input_ids": [1, 2, 3, 4], "position_ids": [0, 1, 0, 1]}]
    for dataset, cause in [
        (packed, "packed"),
        ([("walk", "RUN")], "the sampler was not made from"),
        (iter(PAIRS), "must have a length"),
    ]:
        with pytest.raises(ValueError, match=cause):
            trainer_for(model, tokenizer, tmp_path, train_dataset=dataset).train()
    arguments = transformers.TrainingArguments(tmp_path)
    with pytest.raises(ValueError, match="packed"):
        MetTrainer(model, arguments, transformers.DataCollatorWithFlattening())
    collator = MetCollator(tokenizer, model, Swaps())
    for name, value in {"met_weight": -1, "met_loss": "words", "compute_loss_func": sum}.items():
        with pytest.raises(ValueError, match=name):
            MetTrainer(model, arguments, collator, **{name: value})


@pytest.mark.end_to_end
def test_two_processes_give_the_gradient_of_one(saved, tmp_path):
    """One process has batches of 2 and 2 pairs, and the other of 2 and 1."""
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr"]
    launch += ["127.0.0.1", "--nproc-per-node", "2", "-m", "tests.met_torch.tuning"]
    subprocess.run([*launch, saved["llama"], tmp_path], check=True, timeout=600, cwd=ROOT)
    expected = expected_change(*load(saved["llama"]), weight=30)
    for rank in (0, 1):
        assert error(torch.load(tmp_path / f"rank{rank}.pt"), expected) < 1e-3


def test_met_torch_imports_neither_transformers_nor_fairseq():
    code = "import sys, met_torch; assert not {'transformers', 'fairseq'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
