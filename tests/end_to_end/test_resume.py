import os
import subprocess

import pytest
import torch
from fairseq.dataclass.configs import DistributedTrainingConfig
from fairseq.distributed import utils as distributed_utils
from fairseq_cli import train
from omegaconf import OmegaConf

import met_plugin  # noqa: F401
from tests.end_to_end.training import trained_weights
from tests.helpers import tiny

pytestmark = pytest.mark.end_to_end


@pytest.mark.parametrize(
    ("arch", "flags"),
    [
        ("met_transformer", "--task scan --criterion cross_entropy"),
        ("embedding_attention_lstm", "--task scan --criterion met"),
        ("met_lstm", "--task scan --criterion met_meta"),
        ("met_transformer", "--task scan --criterion maml"),
        ("embedding_attention_lstm", "--task scan --criterion maml --met-weight 1"),
        ("lstm", "--task scan --criterion met"),
    ],
)
def test_a_run_stopped_within_and_between_epochs_ends_as_an_unbroken_one(tmp_path, arch, flags):
    flags = f"{tiny(arch)} {flags} --cpu"
    unbroken = trained_weights(tmp_path / "unbroken", flags, "--max-update 12")
    for stop in (5, 7, 12):
        resumed = trained_weights(tmp_path / "resumed", flags, f"--max-update {stop}")
        assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken) == (stop == 12)


def test_met_does_not_depend_on_update_freq(tmp_path):
    flags = f"{tiny('met_lstm')} --task scan --criterion met --met-loss sum-word --dropout 0 --cpu"
    whole, parts = (
        trained_weights(tmp_path / name, flags, "--max-update 3", batching)
        for name, batching in (("a", "--batch-size 77"), ("b", "--batch-size 16 --update-freq 5"))
    )
    torch.testing.assert_close(whole, parts, atol=1e-4, rtol=0)


def test_patience_goes_on_counting_after_a_stop(tmp_path):
    flags = f"{tiny('met_lstm')} --task scan --cpu --patience 3 "
    flags += "--lr 0 --lr-scheduler fixed --warmup-updates 0"
    for stop in (15, 99):
        vars(train.should_stop_early).clear()  # As in a new process.
        trained_weights(tmp_path, flags, f"--max-update {stop}")
    # The first of the epochs, of 5 updates each, is the best.
    assert torch.load(tmp_path / "checkpoint_last.pt")["optimizer_history"][-1]["num_updates"] == 20


def test_training_starts_inside_sbatch_without_ntasks(monkeypatch):
    cfg = OmegaConf.structured(DistributedTrainingConfig)
    cfg.distributed_world_size, cfg.distributed_port, cfg.tpu = 2, 12345, False
    job = {"SLURM_JOB_NODELIST": "a", "SLURM_NNODES": "1", "SLURM_NODEID": "0"}
    monkeypatch.setattr(os, "environ", job)
    monkeypatch.setattr(subprocess, "check_output", lambda command: b"a\n")
    distributed_utils.infer_init_method(cfg)
    assert cfg.distributed_init_method == "tcp://a:12345"


@pytest.mark.parametrize("stops", [[25], [15, 25]])
def test_the_dev_loss_breaks_a_tie_between_checkpoints(tmp_path, monkeypatch, stops):
    # By epoch of 5 updates. The third has the best score and, of those, the lowest loss.
    scores = iter([(0, 1.0), (50, 3.0), (50, 2.0), (50, 2.5), (10, 0.5)])

    def with_scores(cfg, trainer, stats, *_):
        stats["exact_match"], stats["loss"] = next(scores)
        return stats | {"num_updates": trainer.get_num_updates()}

    monkeypatch.setattr(train, "get_valid_stats", with_scores)
    flags = "--task scan --best-checkpoint-metric exact_match --maximize-best-checkpoint-metric"
    for stop in stops:
        trained_weights(tmp_path, tiny("met_lstm"), flags, f"--max-update {stop}")
    best = torch.load(tmp_path / "checkpoint_best.pt")
    assert best["optimizer_history"][-1]["num_updates"] == 15
    assert best["extra_state"]["val_loss"] == best["extra_state"]["best"] == 50
