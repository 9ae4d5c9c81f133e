"""`met run`, with the real fairseq commands."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time

import pytest
import torch

from tests.helpers import OUR_MODELS, OWN_DATA, environment, run, words

pytestmark = [pytest.mark.end_to_end, pytest.mark.usefixtures("warm")]

FLAGS = (
    f"-- {OUR_MODELS['met_lstm']} --max-update 60 --batch-size 16 --lr 0.03 "
    "--save-interval-updates 7 --max-len-b 2 --cpu"
)


def sweep(out, *options):
    return words(
        "met run", *OWN_DATA, "--model lstm --method met --threads 1 --out", out, *options, FLAGS
    )


def heed_ctrl_c():
    """A shell's background job ignores SIGINT, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(out, *options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        sweep(out, *options),
        env=environment(),
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
        **pipes,
    )


def finish(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0, output
    return output


def first_run(out, stage="runs"):
    (folder,) = out.glob(f"{stage}/*/seed1")
    return folder


def assert_same_run(out, other):
    for name in ("checkpoints/checkpoint_best.pt", "checkpoints/checkpoint_last.pt"):
        ours, theirs = (
            torch.load(first_run(folder, "models") / name)["model"] for folder in (out, other)
        )
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def result_of(out):
    return json.loads((first_run(out) / "result.json").read_text())


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Two sweeps started together on one folder."""
    out = tmp_path_factory.mktemp("with space")
    for process in [start(out, "--seeds 2 --jobs 1") for _ in range(2)]:
        finish(process)
    return out


def test_two_sweeps_on_one_folder_do_each_run_once_and_keep_its_record(unbroken):
    logs = [path.read_text() for path in unbroken.glob("runs/*/seed*/train.log")]
    assert [log.count("$ fairseq-train") for log in logs] == [1, 1]
    kept = {path.name for path in (first_run(unbroken) / "checkpoints").iterdir()}
    assert kept == {"checkpoint_best.pt", "checkpoint_last.pt"}
    result = result_of(unbroken)
    assert result["dev_exact_match"] == max(result["curves"]["dev_exact_match"].values())
    assert (result["total"], result["seed"], result["hardware"]["threads"]) == (15, 1, 1)
    assert ["cut_outputs", "detail"] in [notice[:2] for notice in result["notices"]]
    assert any("cut at the cap of 2 tokens" in text for text in result["warnings"])
    assert result["options"]["train"]["--lr"] == "0.03"
    assert result["versions"]["torch"] and result["data_hashes"]["test"] and result["time"]
    rows = (first_run(unbroken) / "predictions.jsonl").read_text().splitlines()
    assert sum(json.loads(row)["correct"] for row in rows) == result["correct"]
    assert "2 finished before" in finish(start(unbroken, "--seeds 2"))
    assert result_of(unbroken) == result


def test_a_sweep_killed_again_and_again_ends_with_the_same_weights_and_score(unbroken, tmp_path):
    shutil.copytree(unbroken / "data", tmp_path / "data")
    for sign, kill, number, status in [
        ("checkpoints/checkpoint_2_7.pt", os.killpg, signal.SIGINT, 130),
        ("checkpoints/checkpoint_5_21.pt", os.kill, signal.SIGKILL, -signal.SIGKILL),
        ("generate.log", os.killpg, signal.SIGKILL, -signal.SIGKILL),
    ]:
        process = start(tmp_path)
        while process.poll() is None and not list(tmp_path.glob(f"*/*/seed1/{sign}")):
            time.sleep(0.005)
        kill(process.pid, number)
        output, _ = process.communicate(timeout=60)
        assert (process.returncode, "Traceback" in output) == (status, False), output
    last_line = finish(start(tmp_path)).splitlines()[-1]
    assert last_line.endswith(f"{result_of(unbroken)['exact_match']:.2f}%")
    assert (
        result_of(tmp_path)["curves"]["dev_exact_match"]
        == result_of(unbroken)["curves"]["dev_exact_match"]
    )
    assert_same_run(tmp_path, unbroken)
    saved = torch.load(first_run(tmp_path) / "checkpoints/checkpoint_last.pt")["extra_state"]
    assert result_of(tmp_path)["time"]["training_seconds"] == round(saved["previous_training_time"])


def test_the_dry_run_is_a_script_that_does_the_same(unbroken, tmp_path):
    out = tmp_path / "with space"
    script = finish(start(out, "--dry-run"))
    assert not out.exists()
    (tmp_path / "sweep.sh").write_text(script)
    done = run("bash", tmp_path / "sweep.sh", env=os.environ)
    assert done.stdout.endswith(f"{result_of(unbroken)['exact_match']:.2f}%\n")
    assert_same_run(out, unbroken)


def test_the_plugins_refusal_is_shown_as_the_cause(unbroken, tmp_path):
    shutil.copytree(unbroken / "data", tmp_path / "data")
    done = run(shlex.join(sweep(tmp_path)), "--dropout 2", check=False)
    last_line = done.stderr.splitlines()[-1]
    assert done.returncode == 1
    assert "LSTM + MET: --dropout must be at least 0" in last_line


def test_the_average_of_the_last_weights_is_scored_beside_the_chosen_ones(unbroken, tmp_path):
    shutil.copytree(unbroken / "data", tmp_path / "data")
    run(shlex.join(sweep(tmp_path)), "--store-ema")
    assert_same_run(tmp_path, unbroken)
    folder = first_run(tmp_path)
    last, average = (
        torch.load(folder / f"checkpoints/{name}.pt")["model"]["decoder.core.output.weight"]
        for name in ("checkpoint_last", "average")
    )
    assert 0 < (last - average).norm() < 0.1 * last.norm()
    score = run("met score --json", folder / "generate-test-average.txt").stdout
    averaged = result_of(tmp_path)["metrics"]["averaged_exact_match"]
    assert averaged == json.loads(score)["exact_match"]
    assert any("cut at the cap of 2" in text for text in result_of(tmp_path)["warnings"])
    assert "No dev set picked" in run("met report --metric averaged_exact_match", tmp_path).stdout


def test_another_beam_decodes_the_same_weights_without_training(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    done = run(shlex.join(sweep(tmp_path)), "--beam 1,2")
    assert "0 to do, 1 finished before, 1 to decode" in done.stderr
    assert (first_run(tmp_path, "models") / "train.log").read_text().count("$ fairseq-train") == 1
    results = [json.loads(path.read_text()) for path in tmp_path.glob("runs/*/seed1/result.json")]
    assert sorted(result["conditions"]["beam"] for result in results) == ["1", "2"]


def test_the_plan_comes_first_and_estimates_the_time(unbroken, tmp_path):
    shutil.copytree(unbroken / "data", tmp_path / "data")
    row, counts, estimate, *_ = run(shlex.join(sweep(tmp_path))).stderr.splitlines()
    assert (row, counts) == ("LSTM + MET  1 run of 60 updates", "runs: 1 to do, 0 finished before")
    assert estimate.startswith("training will take about ")
