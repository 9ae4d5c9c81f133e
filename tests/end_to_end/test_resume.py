import pytest
import torch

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
