"""The process behind `met run`'s check of its rows, before any of them trains.

It reads their flags from a JSON file, and replaces that by what it finds for each row.
"""

import io
import json
import sys
import time
from argparse import Namespace
from contextlib import redirect_stderr
from itertools import islice
from pathlib import Path
from statistics import median

from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

from data_prep.base.errors import last_line
from met_plugin.criterions.met import MetCriterion
from met_plugin.processes.memory import bytes_for_training

_MOST_UPDATES = 12
_MOST_SECONDS = 1.0


def _seconds_per_update(trainer: Trainer, args: Namespace) -> float | None:
    """Time a few updates. If one fails, that is for the run itself to report."""
    seconds: list[float] = []
    try:
        batches = trainer.get_train_iterator(epoch=1, load_dataset=False).next_epoch_itr()
        trainer.begin_epoch(1)
        for batch in islice(batches, _MOST_UPDATES):
            start = time.monotonic()
            trainer.train_step([batch])
            seconds.append(time.monotonic() - start)
            if sum(seconds[1:]) > _MOST_SECONDS:
                break
    except (Exception, SystemExit):
        return None
    # The first update also allocates memory.
    return median(seconds[1:] or seconds) * args.update_freq[0]


def _check(train: list[str], generate: list[str], for_gpus: bool, timed: bool) -> dict[str, object]:
    """Build all that fairseq builds from the flags."""
    sys.argv[1:] = generate  # fairseq looks there for --user-dir.
    search = options.parse_args_and_arch(options.get_generation_parser(), generate)
    sys.argv[1:] = train
    args = options.parse_args_and_arch(options.get_training_parser(), train)
    cfg = convert_namespace_to_omegaconf(args)
    assert args.batch_size or args.max_tokens, "give --batch-size"
    task = tasks.setup_task(cfg.task)
    model = task.build_model(cfg.model)
    criterion = task.build_criterion(cfg.criterion)
    task.load_dataset(args.train_subset)
    task.build_generator([model], search)
    trainer = Trainer(cfg, task, model, criterion)
    trainer.lr_step_update()
    return {
        "warning": criterion.negatives.check() if isinstance(criterion, MetCriterion) else None,
        "gpu_bytes": bytes_for_training(task, model, criterion, args) if for_gpus else None,
        "seconds_per_update": _seconds_per_update(trainer, args) if timed else None,
    }


def _finding(train: list[str], generate: list[str], **purposes: bool) -> dict[str, object]:
    try:
        with redirect_stderr(io.StringIO()) as printed:
            return _check(train, generate, **purposes)
    except (Exception, SystemExit) as error:
        # argparse prints its cause, and exits with a number.
        said = printed.getvalue() if getattr(error, "code", None) == 2 else str(error)
        return {"refusal": last_line(said or repr(error)).rpartition("error: ")[2]}


if __name__ == "__main__":
    file = Path(sys.argv[1])
    request = json.loads(file.read_bytes())
    rows = request.pop("rows")
    file.write_text(json.dumps([_finding(*row, **request) for row in rows]))
