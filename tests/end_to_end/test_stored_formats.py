"""What users stored with format 1 must open in every later release. Never regenerate it."""

import json

import pytest
import torch
from fairseq import checkpoint_utils

import met_plugin  # noqa: F401
from data_prep.folder import PreparedFolder
from met_lab.report.formats import FORMATS
from met_lab.report.table import build_report
from met_lab.scoring.score import score_output
from tests.end_to_end.training import trained_weights
from tests.helpers import FORMAT_1, OUR_MODELS, TINY, tiny
from tests.met_plugin.building import batch_of


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_a_checkpoint_opens_computes_what_it_did_and_resumes(arch, tmp_path):
    path = FORMAT_1 / f"{arch}.pt"
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task(
        [str(path)], {"data": str(TINY)}
    )
    task.load_dataset("valid")
    sample = batch_of(task, range(13), "valid")
    logits, _ = model.eval()(**sample["net_input"])
    loss = torch.nn.functional.cross_entropy(
        logits.transpose(1, 2), sample["target"], ignore_index=1
    )
    assert loss.item() == pytest.approx(
        json.loads((FORMAT_1 / "dev_loss.json").read_text())[arch], 1e-4
    )
    trained_weights(
        tmp_path,
        tiny(arch),
        "--task scan --criterion met --cpu --max-update 101 --restore-file",
        path,
    )
    assert (
        torch.load(tmp_path / "checkpoint_last.pt")["optimizer_history"][-1]["num_updates"] == 101
    )


def test_the_folder_and_the_result_open():
    PreparedFolder(TINY).verify()
    score, _ = score_output(FORMAT_1 / "run/generate-test.txt", TINY)
    report = build_report([FORMAT_1 / "run/result.json"])
    assert report.sections[0].rows[0].mean == score["exact_match"] > 0
    for render in FORMATS.values():
        assert "train.tsv" in render(report)
