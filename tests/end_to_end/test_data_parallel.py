import socket
from pathlib import Path

import pytest
import torch

from tests.end_to_end.training import COMMON, trained_weights
from tests.helpers import PLUGIN, TINY, environment, run, tiny

pytestmark = pytest.mark.end_to_end


def two_ranks(folder, flags, **options):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    return run(
        f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}",
        Path(__file__).with_name("rank.py"),
        *(TINY, "--user-dir", PLUGIN, COMMON, flags, "--distributed-backend gloo"),
        cwd=folder,
        **options,
    )


def test_ranks_never_each_train_alone(tmp_path):
    """The makers' fairseq connects them by itself; fairseq-fixed does not, without GPUs."""
    flags = f"{tiny('met_lstm')} --task scan --max-update 1 --cpu --distributed-world-size 1"
    flags += " --ddp-backend legacy_ddp"
    done = two_ranks(tmp_path, flags, env=environment(UNCONNECTED="1"), check=False)
    sign = "error: torchrun's processes are not connected" if done.returncode else "training on 2 "
    assert sign in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arch", "flags"),
    [
        ("met_transformer", "--criterion met"),
        ("met_lstm", "--criterion met_meta"),
        ("embedding_attention_lstm", "--criterion maml"),
        ("met_transformer", "--criterion maml --met-weight 1"),
    ],
)
def test_two_ranks_with_an_odd_number_of_batches_train_as_one_process(tmp_path, arch, flags):
    """Five batches an epoch, so one rank idles at every third update."""
    quiet = "--embedding-noise 0" if arch.startswith("embedding") else "--dropout 0"
    flags = f"{tiny(arch)} {quiet} {flags} --task scan --max-update 7 --cpu"
    two_ranks(tmp_path, f"{flags} --ddp-backend legacy_ddp")
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert all(map(torch.equal, first, second))
    together = torch.load(tmp_path / "checkpoints/checkpoint_last.pt")["model"]
    alone = trained_weights(tmp_path / "alone", flags, "--update-freq 2")
    torch.testing.assert_close(together, alone, atol=2e-3, rtol=0)
