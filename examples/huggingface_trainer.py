"""MET and prim2primX with Hugging Face's Trainer. It needs no fairseq.

python examples/huggingface_trainer.py google-t5/t5-small
"""

import argparse
import csv
from pathlib import Path

import torch
import transformers

import met_lab
from met_torch.huggingface import MetCollator, MetTrainer

parser = argparse.ArgumentParser()
parser.add_argument("model", help="an encoder-decoder or a decoder-only model, by name or folder")
parser.add_argument("--updates", type=int, default=200)
parser.add_argument("--lr", type=float, default=1e-3)
parser.add_argument("--seed", type=int, default=1)
given = parser.parse_args()

with Path(__file__).with_name("robot.csv").open(encoding="utf-8") as file:
    pairs = [(row["command"], row["program"]) for row in csv.DictReader(file)]
train, test = pairs[:250], pairs[250:]
train = met_lab.augment(train, "prim2primx", seed=given.seed)
sampler = met_lab.NegativeSampler(train, seed=given.seed)

tokenizer = transformers.AutoTokenizer.from_pretrained(given.model)
if transformers.AutoConfig.from_pretrained(given.model).is_encoder_decoder:
    kind = transformers.AutoModelForSeq2SeqLM
else:
    kind = transformers.AutoModelForCausalLM
# Otherwise a GPU would fetch kernels from the Hub, which fails offline.
model = kind.from_pretrained(given.model, use_kernels=False, dtype=torch.float32)

collator = MetCollator(tokenizer, model, sampler)
arguments = transformers.TrainingArguments(
    "runs/trainer",
    max_steps=given.updates,
    learning_rate=given.lr,
    per_device_train_batch_size=8,
    seed=given.seed,
)
MetTrainer(model, arguments, data_collator=collator, train_dataset=train).train()

model.eval()
right = 0
for source, target in test:
    prompt = torch.tensor([collator.encode_source(source)], device=model.device)
    (ids,) = model.generate(prompt, max_new_tokens=64, do_sample=False)
    if collator.is_decoder_only:
        ids = ids[prompt.size(1) :]
    output = tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    right += output.split() == target.split()
print(f"exact match: {right / len(test):.0%}")
