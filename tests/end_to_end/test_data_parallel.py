import socket
from pathlib import Path

import pytest
import torch
from fairseq.trainer import Trainer

from tests.end_to_end.forked import start
from tests.end_to_end.training import COMMON, trained_weights
from tests.helpers import FORMAT_1, PLUGIN, TINY, run, tiny
from tests.met_plugin.building import stock

pytestmark = pytest.mark.end_to_end


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def two_ranks(folder, flags, patch=lambda: None, check=True):
    """Each rank's outcome. Each saves its own weights at the end."""
    flags += " --distributed-backend gloo --distributed-no-spawn --distributed-world-size 2"
    flags += f" --distributed-init-method tcp://127.0.0.1:{free_port()} --ddp-backend legacy_ddp"
    weights = []

    def note_model(module, _inputs):
        if hasattr(module, "encoder") and not weights:
            weights.extend(module.parameters())

    def before():
        torch.nn.modules.module.register_module_forward_pre_hook(note_model)
        patch()

    def rank(number):
        def save():
            torch.save([weight.detach() for weight in weights], f"rank{number}.pt")
            # A thread that is left when Python ends aborts the process now and then.
            threads = [name.read_text() for name in Path("/proc/self/task").glob("*/comm")]
            assert not [name for name in threads if "gloo" in name], threads

        own = f"--distributed-rank {number}"
        return start("train", TINY, COMMON, flags, own, before=before, after=save, cwd=folder)

    return [wait(check) for wait in [rank(0), rank(1)]]


def test_ranks_never_each_train_alone(tmp_path):
    """The makers' fairseq connects them by itself; fairseq-fixed does not, without GPUs."""
    done = run(
        f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}",
        *("--no-python fairseq-train", TINY, "--user-dir", PLUGIN, COMMON, tiny("met_lstm")),
        "--task scan --max-update 1 --cpu --distributed-world-size 1 --ddp-backend legacy_ddp",
        "--distributed-backend gloo",
        cwd=tmp_path,
        check=False,
    )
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
    two_ranks(tmp_path, flags)
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert all(map(torch.equal, first, second))
    together = torch.load(tmp_path / "checkpoints/checkpoint_last.pt")["model"]
    alone = trained_weights(tmp_path / "alone", flags, "--update-freq 2")
    torch.testing.assert_close(together, alone, atol=2e-3, rtol=0)


def test_two_ranks_resume(tmp_path):
    flags = f"{tiny('met_lstm')} --task scan --criterion met --cpu"
    resume = f"{flags} --max-update 101 --restore-file '{FORMAT_1}/met_lstm.pt'"
    if torch.__version__ >= "2.6":
        uncorrected = stock(Trainer, "load_checkpoint")
        _, second = two_ranks(
            tmp_path, resume, lambda: setattr(Trainer, "load_checkpoint", uncorrected), check=False
        )
        assert "Weights only load failed" in second.output
    two_ranks(tmp_path, resume)
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert all(map(torch.equal, first, second))
    saved = torch.load(tmp_path / "checkpoints/checkpoint_last.pt")
    assert saved["optimizer_history"][-1]["num_updates"] == 101
