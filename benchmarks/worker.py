"""fairseq's own trainer, driven by lines of JSON. It runs with the code of any release."""

import json
import logging
import os
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
from counting import counted  # type: ignore[import-not-found]
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

import met_plugin  # noqa: F401

_USUAL = "--task met_translation --optimizer adam --lr 1e-6 --clip-norm 5 --cpu"
_AS_ON_A_GPU = {"MET_REHEARSE_GPU": "1"}


def _without(operation: str) -> AbstractContextManager:
    """Return a context in which one of met_torch's operations takes its plain form."""
    plain: dict[str, tuple[str, Any]] = {
        "packing": ("packing.takes_gpu_path", lambda x: True),
        "dropout": ("dropout.takes_gpu_path", lambda x: True),
        "input_feeding": ("input_feeding.needs_second_derivative", lambda: True),
        "lstm_layer": ("lstm.needs_second_derivative", lambda: True),
        "shared_weight": ("shared_weight.SharedWeight.times", lambda self, x: x @ self._weight.T),
    }
    if not operation:
        return nullcontext()
    target, replacement = plain[operation]
    return patch(f"met_torch.ops.{target}", replacement)


class Session:
    def build(self, data: str, flags: str, checkpoint: str | None) -> None:
        words = [data, *_USUAL.split(), *flags.split()]
        args = options.parse_args_and_arch(options.get_training_parser(), words)
        cfg = convert_namespace_to_omegaconf(args)
        task = tasks.setup_task(cfg.task)
        task.load_dataset("train")
        model = task.build_model(cfg.model)
        if checkpoint:
            model.load_state_dict(torch.load(checkpoint)["model"])
        self._trainer = Trainer(cfg, task, model, task.build_criterion(cfg.criterion))
        batches = self._trainer.get_train_iterator(1)
        self._trainer.begin_epoch(1)
        self._pairs, self._batches = batches.dataset, batches.frozen_batches
        # The first update also sets up Adam and the sampler.
        self._trainer.train_step([self._collated(self._batches[0])])

    def _collated(self, rows: Any) -> Any:
        return self._pairs.collater([self._pairs[row] for row in rows])

    def time(self, updates: int, without: str) -> float:
        """Return the target tokens that a CPU second trains on, over batches from all the epoch."""
        places = [(2 * at + 1) * len(self._batches) // (2 * updates) for at in range(updates)]
        samples = [self._collated(self._batches[place]) for place in places]
        with _without(without):
            start = time.process_time()
            for sample in samples:
                self._trainer.train_step([sample])
            return sum(sample["ntokens"] for sample in samples) / (time.process_time() - start)

    def count(self) -> tuple[int, int, int, int]:
        """Return a GPU update's operations, our waits, fairseq's, and its longest target."""
        sample = self._collated(self._batches[0])
        with patch.dict(os.environ, _AS_ON_A_GPU):
            operations, waits = counted(lambda: self._trainer.train_step([sample]))
        ours = waits.total() - waits["fairseq"]
        return operations.total(), ours, waits["fairseq"], sample["target"].size(1)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    session = Session()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(session, method)(*arguments)), flush=True)
