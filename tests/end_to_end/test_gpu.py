import pytest
import torch
from fairseq import utils

from tests.end_to_end.training import trained_weights
from tests.helpers import CRITERIONS, OUR_MODELS, STOCK_MODELS, tiny
from tests.met_plugin.building import (
    NO_RANDOMNESS,
    batch_of,
    build,
    loss_and_gradient,
    relative_error,
)

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("criterion", CRITERIONS)
@pytest.mark.parametrize("arch", [*OUR_MODELS, *STOCK_MODELS])
def test_gradients_equal_the_cpus_which_for_lstms_needs_cudnn_turned_off(arch, criterion):
    built = build(tiny(arch), NO_RANDOMNESS[arch], f"--criterion {criterion} --met-loss sum-word")
    sample = batch_of(built.task) | {"lr": 0.05}
    _, expected = loss_and_gradient(built, sample)
    built.model.cuda()
    _, gradient = loss_and_gradient(built, utils.move_to_cuda(sample))
    assert relative_error(gradient.cpu(), expected) < 1e-2


@pytest.mark.parametrize("precision", ["--fp16 --fp16-init-scale 4", "--amp"])
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_met_trains_in_half_precision(tmp_path, arch, precision):
    flags = f"{tiny(arch)} --task scan --criterion met --distributed-world-size 1 {precision}"
    losses = []
    for updates in (1, 40):
        trained_weights(tmp_path, flags, f"--max-update {updates}")
        losses.append(torch.load(tmp_path / "checkpoint_last.pt")["extra_state"]["val_loss"])
    assert losses[1] < 0.8 * losses[0]
