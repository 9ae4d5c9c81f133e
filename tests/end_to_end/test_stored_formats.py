"""What users stored must open in every later release. Never regenerate these samples."""

import json

import pytest
import torch
from fairseq import checkpoint_utils

import met_lab
import met_plugin
from data_prep.preparation.folder import PreparedFolder
from met_lab.experiment.results import read_result
from met_lab.reporting.differences import differences_in
from met_lab.reporting.discovery import find_runs
from met_lab.reporting.report import FORMATS
from met_lab.reporting.rows import sections_of
from tests.end_to_end.training import trained_weights
from tests.helpers import (
    FORMAT_1,
    FORMAT_2,
    FORMAT_3,
    FORMAT_4,
    OUR_MODELS,
    SAMPLES,
    TINY,
    planned,
    tiny,
)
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
    score = met_lab.score(FORMAT_1 / "run/generate-test.txt", data=TINY)
    report = met_lab.report(FORMAT_1 / "run/result.json")
    assert report.rows[0]["mean"] == score.exact_match > 0
    assert all("train.tsv" in report.render(name) for name in FORMATS if name != "svg")


def holds(ours, theirs):
    """A migration may add to what was stored, and change nothing."""
    if not isinstance(theirs, dict):
        return ours == theirs
    return all(holds(ours[key], value) for key, value in theirs.items())


def test_a_result_keeps_every_key_that_it_had():
    for path in (
        FORMAT_1 / "run/result.json",
        *FORMAT_2.rglob("result.json"),
        *FORMAT_3.rglob("result.json"),
        *FORMAT_4.rglob("result.json"),
    ):
        stored, opened = json.loads(path.read_text()), read_result(path).model_dump(mode="json")
        del stored["format"], stored["format_version"]
        assert holds(opened, stored)


def test_a_sweep_of_format_2_reports_and_predicts():
    ours, external = met_lab.report(FORMAT_2).rows
    assert (ours["method"], ours["last_mean"] is None, external["name"]) == ("met", False, "copy")
    (run,) = FORMAT_2.glob("runs/*lstm*/seed1")
    rows = read_result(run / "result.json").predictions()[:13]
    assert met_plugin.load(run).predict([row.source for row in rows]) == [r.output for r in rows]


def test_a_sweep_of_format_3_reports_predicts_and_exports(tmp_path):
    baseline, met = met_lab.report(FORMAT_3).rows
    assert (baseline["preset"], met["against"], met["also_differs"]) == ("small-lstm", "#1", "")
    (run,) = FORMAT_3.glob("runs/*-met-*/seed1")
    rows = read_result(run / "result.json").predictions()
    exported = met_plugin.load(met_lab.export(run, out=tmp_path / "model"))
    assert exported.predict([row.source for row in rows]) == [row.output for row in rows]


def test_a_sweep_of_format_4_keeps_its_tuning_its_notices_and_its_declared_comparison():
    (section,) = sections_of(*find_runs([FORMAT_4]), None)
    plain, beam, met, _ = section.rows
    found = differences_in([section])
    assert (found[beam].baseline, found[beam].under_test) == (plain, ["--beam"])
    assert (found[met].baseline, found[met].others, found[met].is_declared) == (plain, [], True)
    assert (met.name, met.spec.tuned) == ("LSTM + MET (60 pairs)", {"--lr": 0.03})
    assert "low_dev_score" in [notice.kind for notice in met.first.notices]
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
    runs = planned(recipe=FORMAT_4 / "best.yaml", **files)
    assert [run.spec.tuning for run in runs] == [plain.spec.tuning, met.spec.tuning]
