"""`met run --slurm`, with the real submitit and stand-ins for Slurm's commands."""

import contextlib
import os
import pickle
import subprocess
from pathlib import Path

import pytest

import met_lab
from data_prep.base.errors import InputError
from met_lab.execution import slurm
from met_lab.execution.view import SweepView
from tests.helpers import SAMPLES

ONE_CARD = {"CUDA_VISIBLE_DEVICES": "0", "CARDS": '{"0": 8}'}


@pytest.fixture
def cluster(lab, tmp_path, monkeypatch):
    """Runs the sweep. Each of `events` happens after the view has looked once more."""
    monkeypatch.setenv("SUBMITTED", str(tmp_path / "job.sh"))
    monkeypatch.delenv("SBATCH_TIMELIMIT", raising=False)
    monkeypatch.setattr(slurm, "SECONDS_BETWEEN_QUESTIONS", -1)
    follow = SweepView.follow

    def sweep(options="", *events):
        waiting = list(events)

        def follow_with_events(view, poll):
            def poll_then_act():
                stages = poll()
                if waiting and not set(stages.values()) & {"failed", "done"}:
                    waiting.pop(0)()
                return stages

            follow(view, poll_then_act)

        monkeypatch.setattr(SweepView, "follow", follow_with_events)
        patience = 30 if events else -1
        monkeypatch.setattr(slurm, "SECONDS_FOR_FILES_TO_APPEAR", patience)
        return lab.run("--slurm", options)

    return sweep


def on_a_node(**variables):
    node = os.environ | {"SLURM_JOB_ID": "7"} | variables
    return lambda: subprocess.run(["bash", node["SUBMITTED"]], env=node, check=True)


def script():
    return Path(os.environ["SUBMITTED"]).read_text()


def test_options_reach_sbatch_with_or_without_a_value(cluster):
    cluster("--seeds 2 --slurm-option exclusive --slurm-option=--gres=gpu:1")
    lines = {"--exclusive", "--gres=gpu:1", "--time=1440", "--array=0-1%2"}
    assert {f"#SBATCH {line}" for line in lines} <= set(script().splitlines())


@pytest.mark.parametrize(
    ("option", "minutes"),
    [
        ("time=90", 90),
        ("time=90:01", 91),
        ("--time=2:30:00", 150),
        ("time=1-2", 1560),
        ("--time 1-2:30", 1590),
        ("t=1-2:30:30", 1591),
        ("-t45", 45),
        ("time=UNLIMITED", 525_600),
        ("time=0", 525_600),
    ],
)
def test_the_time_limit_reaches_submitit(lab, cluster, option, minutes):
    cluster(f"--slurm-option='{option}'")
    (job,) = (lab.out / "slurm").glob("*_submitted.pkl")
    assert pickle.loads(job.read_bytes())._timeout_min == minutes
    assert script().count("#SBATCH --t") == 1


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("time=2h", "not '2h'"),
        ("time", "Slurm's time is"),
        ("p=gpu", "long names"),
        ("parsable", "could not follow"),
        ("clusters=a,b", "on one cluster"),
        ("partition=none", "Slurm refused the jobs: .* invalid partition"),
    ],
)
def test_a_bad_option_is_refused(cluster, option, cause):
    with pytest.raises(InputError, match=cause):
        cluster(f"--slurm-option {option}")


def test_a_requeued_job_uses_its_nodes_card_and_its_late_result_counts(lab, cluster, monkeypatch):
    monkeypatch.setenv("NVIDIA_SMI", "GPU 0: the login node's, unusable (UUID: GPU-a)")
    out_of_time = "import signal; os.kill(os.getppid(), signal.SIGUSR2); signal.pause()"
    status, output = cluster("", on_a_node(TRAIN=out_of_time, **ONE_CARD), on_a_node(**ONE_CARD))
    assert Path(os.environ["SUBMITTED"] + ".scontrol").read_text() == "requeue 7\n"
    assert (status, lab.results()[0]["hardware"]["gpu"]) == (0, "Card 0")
    assert "seed 1: on Card 0" in output


def test_a_job_refuses_its_nodes_unusable_card(cluster):
    status, output = cluster("", on_a_node(CPU_BUILD="1", **ONE_CARD))
    assert status == 1
    assert "seed 1: GPU 0 is visible but unusable (torch 9.9: it is a build for" in output


def test_a_job_that_vanishes_fails_in_the_end(cluster):
    status, output = cluster()
    assert (status, "Slurm's log" in output) == (1, True)


@pytest.mark.parametrize("option", ["clusters=far", "cluster=far", "exclusive"])
def test_jobs_on_another_cluster_are_followed_and_cancelled_there(cluster, monkeypatch, option):
    def interrupt():
        raise KeyboardInterrupt

    if option == "exclusive":
        monkeypatch.setenv("SBATCH_CLUSTERS", "far")
    with contextlib.suppress(KeyboardInterrupt):
        cluster(f"--slurm-option {option}", interrupt)
    assert "--clusters=far" in Path(os.environ["SUBMITTED"] + ".squeue").read_text().split()
    assert Path(os.environ["SUBMITTED"] + ".scancel").read_text() == "--clusters=far 7\n"


def test_a_job_inherits_the_cluster_but_not_the_allocation_that_submits_it(cluster, monkeypatch):
    for name in ("SLURM_JOB_ID", "SLURM_NTASKS", "SLURM_CPU_BIND", "SLURM_CONF"):
        monkeypatch.setenv(name, "3")
    cluster()
    inherited = Path(os.environ["SUBMITTED"] + ".env").read_text().splitlines()
    assert [line for line in inherited if line.startswith("SLURM")] == ["SLURM_CONF=3"]


def test_a_dry_run_shows_what_would_be_submitted(lab, cluster):
    options = {"model": "lstm", "seeds": 2, "slurm": True, "slurm_option": "gres=gpu:1"}
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
    shown = met_lab.script(out=lab.out, flags="--max-update 3", **options, **files)
    assert not (lab.out / "slurm").exists()
    cluster("--seeds 2 --slurm-option gres=gpu:1")
    assert shown.startswith(script()) and shown.endswith("# task 1: LSTM, seed 2\n")
