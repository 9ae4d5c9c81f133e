"""MET and prim2primX in a plain PyTorch loop. It needs neither fairseq nor transformers.

python examples/pytorch_loop.py
"""

import csv
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

import met_lab
import met_torch

SEED, EPOCHS, BATCH_SIZE = 1, 6, 32
PAD, START, END = 0, 1, 2

with Path(__file__).with_name("robot.csv").open(encoding="utf-8") as file:
    pairs = [(row["command"], row["program"]) for row in csv.DictReader(file)]
train, test = pairs[:250], pairs[250:]
train = met_lab.augment(train, "prim2primx", seed=SEED)
sampler = met_lab.NegativeSampler(train, seed=SEED)

words = sorted({word for pair in train + test for text in pair for word in text.split()})
id_of = {word: number for number, word in enumerate(words, END + 1)}


def encode(texts):
    rows = [[id_of[word] for word in text.split()] + [END] for text in texts]
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD)


def logits_and_labels(batch):
    sources, targets = zip(*batch, strict=True)
    labels = encode(targets)
    previous = pad(labels[:, :-1], (1, 0), value=START)
    return model(encode(sources), previous), labels


torch.manual_seed(SEED)
size = END + 1 + len(words)
model = met_torch.Lstm(size, size, pad=PAD, layers=1, embed_dim=64, hidden_dim=64, dropout=0.1)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

for epoch in range(1, EPOCHS + 1):
    for indices in torch.randperm(len(train)).split(BATCH_SIZE):
        logits, labels = logits_and_labels([train[index] for index in indices])
        loss = cross_entropy(logits.mT, labels, ignore_index=PAD, reduction="sum")

        # MET: an edited source must not give the same target.
        drawn = [(sampler.draw(index, epoch), train[index][1]) for index in indices]
        negatives = [(source, target) for source, target in drawn if source is not None]
        if negatives:
            logits, labels = logits_and_labels(negatives)
            loss = loss + met_torch.unlikelihood(logits, labels, ignore_index=PAD).sum()

        optimizer.zero_grad()
        (loss / len(indices)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimizer.step()

# Greedy decoding is right exactly when the likeliest token is right at every position.
model.eval()
with torch.no_grad():
    logits, labels = logits_and_labels(test)
is_right = ((logits.argmax(-1) == labels) | (labels == PAD)).all(1)
print(f"exact match: {is_right.float().mean():.0%}")
