"""fairseq's own trainer in this process, to look inside an update."""

from collections.abc import Sequence
from typing import Any

from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

import met_plugin  # noqa: F401

_USUAL = "--task met_translation --optimizer adam --lr 1e-4 --clip-norm 5 --batch-size 128 --cpu"


def trainer_and_batches(words: Sequence[str]) -> tuple[Any, Any]:
    args = options.parse_args_and_arch(options.get_training_parser(), [*_USUAL.split(), *words])
    cfg = convert_namespace_to_omegaconf(args)
    task = tasks.setup_task(cfg.task)
    task.load_dataset("train")
    trainer = Trainer(cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion))
    batches = trainer.get_train_iterator(1)
    trainer.begin_epoch(1)
    return trainer, batches
