"""fairseq-train's own main function, without the seconds that a new process takes to start."""

import torch
from fairseq import checkpoint_utils, options
from fairseq_cli import train

from tests.helpers import PLUGIN, TINY, words

# 77 rows make 5 batches an epoch.
COMMON = (
    "--optimizer adam --lr 0.01 --lr-scheduler inverse_sqrt --warmup-updates 3 --batch-size 16 "
    "--no-epoch-checkpoints --num-workers 0 --log-format none"
)


def trained_weights(folder, *flags):
    vars(checkpoint_utils.save_checkpoint).clear()
    arguments = words(TINY, "--user-dir", PLUGIN, "--save-dir", folder, COMMON, *flags)
    train.main(options.parse_args_and_arch(options.get_training_parser(), arguments))
    return torch.load(folder / "checkpoint_last.pt")["model"]
