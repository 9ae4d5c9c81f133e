"""One step of MetTrainer with plain SGD. Under torchrun, each process saves its weights' change."""

import sys
from pathlib import Path

import pytest
import torch
from torch.nn.utils import parameters_to_vector

transformers = pytest.importorskip("transformers")

from met_torch.huggingface import MetCollator, MetTrainer  # noqa: E402

PAIRS = [
    ("walk", "W"),
    ("run", "R"),
    ("walk left", "L W"),
    ("run around left", "L R L R L R L R"),
    ("walk twice", "W W"),
    ("look and walk", "K W"),
    ("walk after run thrice", "R R R W"),
]


class Swaps:
    """A sampler that replaces `walk` by a word of another length in each epoch."""

    def __init__(self, pairs=PAIRS):
        self.pairs = pairs

    def draw(self, index, epoch):
        source, word = self.pairs[index][0], ["go", "stumble", "hop"][epoch - 1]
        return source.replace("walk", word) if "walk" in source else None


def load(folder):
    is_seq2seq = transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if is_seq2seq else transformers.AutoModelForCausalLM
    return kind.from_pretrained(folder), transformers.AutoTokenizer.from_pretrained(folder)


def trainer_for(model, tokenizer, folder, sampler=None, train_dataset=None, **settings):
    sgd = {"optim": "sgd", "learning_rate": 1, "lr_scheduler_type": "constant", "max_grad_norm": 0}
    quiet = {"save_strategy": "no", "disable_tqdm": True, "use_cpu": True}
    arguments = transformers.TrainingArguments(folder, **sgd | quiet | {"max_steps": 1} | settings)
    collator = MetCollator(tokenizer, model, sampler or Swaps())
    return MetTrainer(model, arguments, collator, train_dataset or collator.sampler.pairs)


def change_by(trainer):
    weights = [each for each in trainer.model.parameters() if each.requires_grad]
    before = parameters_to_vector(weights).detach()
    trainer.train()
    return parameters_to_vector(weights).detach() - before


if __name__ == "__main__":
    model_folder, out = map(Path, sys.argv[1:])
    batches = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    batches["accelerator_config"] = {"even_batches": False}
    trainer = trainer_for(*load(model_folder), out, ddp_backend="gloo", **batches)
    trainer.met_weight, trainer.met_loss = 30, "sum-word"
    assert trainer.args.world_size == 2
    torch.save(change_by(trainer), out / f"rank{trainer.args.process_index}.pt")
    torch.distributed.destroy_process_group()
