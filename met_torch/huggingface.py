"""MET for Hugging Face's Trainer. docs/library.md shows how to use it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from itertools import cycle
from numbers import Integral
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, TrainerCallback

from met_torch.losses import UNLIKELIHOODS, unlikelihood

IGNORED = -100
Pair = tuple[str, str]
Encode = Callable[[str], list[int]]


class Sampler(Protocol):
    """The part of `met_lab.NegativeSampler` that is used here."""

    pairs: Sequence[Pair]

    def draw(self, index: int, epoch: int) -> str | None: ...


def _as_pair(row: Any) -> Pair:
    if isinstance(row, Mapping):
        row = row.get("source"), row.get("target")
    match row:
        case (str(source), str(target)):
            return source, target
    raise ValueError(
        "MET edits the words of one source at a time, so it refuses tokenized or packed "
        "sequences; give (source, target) strings, or rows with a 'source' and a 'target'"
    )


def _padded(rows: Iterable[list[int]], value: int) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


class MetCollator:
    """Tokenize a batch of pairs, and add the negatives of those that are training pairs.

    A training pair is given as its index in `sampler.pairs`, and any other pair as strings.
    `encode_source` and `encode_target` turn a text into ids, in place of the methods below.
    """

    def __init__(
        self,
        tokenizer: Any,
        model: Any,
        sampler: Sampler,
        *,
        encode_source: Encode | None = None,
        encode_target: Encode | None = None,
    ) -> None:
        self.tokenizer, self.sampler = tokenizer, sampler
        self.is_decoder_only = not model.config.is_encoder_decoder
        self.encode_source = encode_source or self._encode_source
        self.encode_target = encode_target or self._encode_target
        # Shared, so that a DataLoader's persistent workers see each new epoch.
        self._epoch = torch.tensor(1).share_memory_()

    def _encode_source(self, source: str) -> list[int]:
        if not self.is_decoder_only:
            return self.tokenizer(source)["input_ids"]
        ids = self.tokenizer(source + "\n")["input_ids"]
        # Some tokenizers end every text, but this one goes on.
        return ids[:-1] if ids[-1] == self.tokenizer.eos_token_id else ids

    def _encode_target(self, target: str) -> list[int]:
        if not self.is_decoder_only:
            return self.tokenizer(text_target=target)["input_ids"]
        ids = self.tokenizer(target, add_special_tokens=False)["input_ids"]
        return [*ids, self.tokenizer.eos_token_id]

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch, counted from 1, whose negatives are drawn. MetTrainer calls it."""
        self._epoch.fill_(epoch)

    def __call__(self, rows: Sequence[Any]) -> dict[str, Tensor]:
        """Return `input_ids`, `attention_mask` and `labels`; for training, `is_negative` too."""
        if not all(isinstance(row, Integral) for row in rows):
            return self._batch([self._encoded(_as_pair(row)) for row in rows])
        positives = [self._encoded(self.sampler.pairs[index]) for index in rows]
        negatives = []
        for index, (source, target) in zip(rows, positives, strict=True):
            text = self.sampler.draw(index, int(self._epoch))
            # Truncation or an unknown token can hide the edit, and the target is then right.
            if text is not None and (edited := self.encode_source(text)) != source:
                negatives.append((edited, target))
        is_negative = torch.tensor([False] * len(positives) + [True] * len(negatives))
        return self._batch(positives + negatives) | {"is_negative": is_negative}

    def _encoded(self, pair: Pair) -> tuple[list[int], list[int]]:
        return self.encode_source(pair[0]), self.encode_target(pair[1])

    def _batch(self, encoded: list[tuple[list[int], list[int]]]) -> dict[str, Tensor]:
        if self.is_decoder_only:
            inputs = [source + target for source, target in encoded]
            labels = [[IGNORED] * len(source) + target for source, target in encoded]
        else:
            inputs = [source for source, _ in encoded]
            labels = [target for _, target in encoded]
        return {
            # Padding is masked, so any id serves a tokenizer that has none for it.
            "input_ids": _padded(inputs, self.tokenizer.pad_token_id or 0),
            "attention_mask": _padded(([1] * len(ids) for ids in inputs), 0),
            "labels": _padded(labels, IGNORED),
        }


def _indices(dataset: Any, pairs: Sequence[Pair]) -> list[int]:
    """Return each row's index in `pairs`. The copies of a pair take its indices in turn."""
    if not isinstance(dataset, Sized):
        raise ValueError("train_dataset must have a length, since negatives come from all of it")
    places = defaultdict(list)
    for index, pair in enumerate(pairs):
        places[pair].append(index)
    turns = {pair: cycle(indices) for pair, indices in places.items()}
    rows = [_as_pair(dataset[at]) for at in range(len(dataset))]  # type: ignore[index]
    for row in rows:
        if row not in turns:
            raise ValueError(f"train_dataset has {row}, which the sampler was not made from")
    return [next(turns[row]) for row in rows]


class _EpochCounter(TrainerCallback):
    def __init__(self, collator: MetCollator) -> None:
        self._collator = collator

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._epoch = int(state.epoch or 0)  # It is above 0 when training resumes.

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._epoch += 1
        self._collator.set_epoch(self._epoch)


class MetTrainer(Trainer):
    """A Trainer whose loss is NLL(y | x) + met_weight * UL(y | x~), averaged over sentences.

    `data_collator` must be a MetCollator. `met_loss` is the `kind` of `met_torch.unlikelihood`.
    """

    def __init__(
        self, *args: Any, met_weight: float = 1.0, met_loss: str = "sentence", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if not isinstance(self.data_collator, MetCollator):
            raise ValueError("data_collator must be a MetCollator; packed sequences are refused")
        if self.compute_loss_func is not None:
            raise ValueError("MetTrainer has its own loss, so it takes no compute_loss_func")
        if not (met_weight >= 0 and met_loss in UNLIKELIHOODS):
            raise ValueError(f"met_weight must be 0 or more, and met_loss in {[*UNLIKELIHOODS]}")
        self.met_weight, self.met_loss = met_weight, met_loss
        self.args.remove_unused_columns = False  # The collator reads the text.
        self.add_callback(_EpochCounter(self.data_collator))

    def get_train_dataloader(self) -> Any:
        """Return a loader that gives the collator the indices of the training pairs."""
        rows: Any = self.train_dataset
        self.train_dataset: Any = _indices(rows, self.data_collator.sampler.pairs)
        try:
            return super().get_train_dataloader()
        finally:
            self.train_dataset = rows

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Any], None]:
        """Return the batches of one update, and note their mean number of sentences.

        Given no count of tokens, the Trainer averages the losses of all batches and processes.
        Dividing each by this one mean then weighs every sentence of the update alike.
        """
        batches, _ = super().get_batch_samples(*args, **kwargs)
        if batches:
            sizes = torch.stack([(~batch["is_negative"]).sum() for batch in batches])
            mean_size = sizes.to(self.args.device).float().mean()
            self._mean_batch_size = self.accelerator.reduce(mean_size, "mean")
        return batches, None

    def compute_loss(
        self, model: Any, inputs: dict[str, Tensor], return_outputs: bool = False, **kwargs: Any
    ) -> Any:
        """Return MET's loss in training, and the Trainer's usual loss in evaluation."""
        if "is_negative" not in inputs:
            return super().compute_loss(model, inputs, return_outputs, **kwargs)
        is_negative, labels = inputs["is_negative"], inputs["labels"]
        given = {name: inputs[name] for name in ("input_ids", "attention_mask")}
        if self.data_collator.is_decoder_only:
            outputs = model(**given, use_cache=False)
            # Counted from the end, since peft's prompt tuning adds positions at the start.
            logits, labels = outputs.logits[:, -labels.size(1) : -1], labels[:, 1:]
        else:
            outputs = model(**given, labels=labels, use_cache=False)
            logits = outputs.logits
        nll = cross_entropy(
            logits[~is_negative].flatten(0, 1).float(),
            labels[~is_negative].flatten(),
            reduction="sum",
            label_smoothing=self.args.label_smoothing_factor,
        )
        ul = unlikelihood(logits[is_negative], labels[is_negative], kind=self.met_loss).sum()
        loss = (nll + self.met_weight * ul) / self._mean_batch_size
        return (loss, outputs) if return_outputs else loss
