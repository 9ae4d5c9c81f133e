"""Which device a run gets, with stand-ins for torch and nvidia-smi."""

import json
import threading
from collections import Counter
from contextlib import ExitStack
from math import inf

import joblib
import pytest

from data_prep.base.errors import InputError
from met_lab.execution import checking, devices

TWO_CARDS = "GPU 0: A (UUID: GPU-a)\nGPU 1: B (UUID: GPU-b)"
MIG = """GPU 0: A (UUID: GPU-a)
  MIG 1g.10gb     Device  0: (UUID: MIG-x)
  MIG 1g.10gb     Device  1: (UUID: MIG-y)
GPU 1: B (UUID: GPU-b)"""


@pytest.fixture
def cards(stand_ins, monkeypatch):
    def install(listing, cards):
        monkeypatch.setenv("NVIDIA_SMI", listing)
        monkeypatch.setenv("CARDS", json.dumps(cards))

    return install


@pytest.mark.parametrize(
    ("listing", "chosen", "expected"),
    [
        (TWO_CARDS, None, ["GPU-a", "GPU-b"]),
        (TWO_CARDS, "", []),
        (TWO_CARDS, "1, 0", ["1", "0"]),
        (TWO_CARDS, "1,-1,0", ["1"]),
        (TWO_CARDS, "GPU-b", ["GPU-b"]),
        (MIG, None, ["MIG-x", "MIG-y", "GPU-b"]),
        (MIG, "MIG-y", ["MIG-y"]),
        ("", None, ["0", "1"]),
        ("", None, []),
    ],
)
def test_the_visible_cards_are_found(cards, monkeypatch, listing, chosen, expected):
    cards(listing, dict.fromkeys(expected, 8))
    if chosen is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert [gpu.name for gpu in devices.usable_gpus()] == [f"Card {name}" for name in expected]


@pytest.mark.parametrize(
    ("listing", "error", "cause"),
    [
        (TWO_CARDS, None, "it is a build for the CPU only"),
        (TWO_CARDS, "The driver is too old (found 12020). Please", r"too old \(found 12020\)"),
        (TWO_CARDS, "CUDA error: no kernel image\nFor debugging", "no kernel image"),
        ("Failed to initialize NVML: Driver/library version mismatch", "Error 804", "Error 804"),
    ],
)
def test_an_unusable_card_is_refused_with_the_cause(lab, cards, monkeypatch, listing, error, cause):
    cards(listing, {"GPU-a": 8, "GPU-b": error, "0": error})
    if not error:
        monkeypatch.setenv("CPU_BUILD", "1")
    with pytest.raises(InputError, match=rf"unusable \(torch 9.9: .*{cause}\); .* --cpu$"):
        lab.run()
    assert not (lab.out / "runs").exists()


def test_cpu_in_both_spellings_is_one_run_that_asks_no_card(lab, cards):
    cards(TWO_CARDS, {})
    assert lab.run("--cpu")[0] == 0
    assert "1 finished before" in lab.run(flags="--cpu")[1]
    assert [result["hardware"]["gpu"] for result in lab.results()] == [None]


def test_each_run_says_its_device_and_records_it(lab, cards, tmp_path):
    cards(TWO_CARDS, {"GPU-a": 8, "GPU-b": 9})
    (tmp_path / "grid.yaml").write_text("grids:\n- --cpu: [true, null]")
    _, output = lab.run("--jobs 1 --recipe", tmp_path / "grid.yaml")
    assert [line for line in output.splitlines() if ": on " in line] == [
        "LSTM, seed 1: on Card GPU-b"
    ]
    assert {result["hardware"]["gpu"] for result in lab.results()} == {None, "Card GPU-b"}


def test_a_run_that_loses_its_card_is_stopped_though_an_earlier_attempt_had_it(
    lab, cards, monkeypatch
):
    cards(TWO_CARDS, {"GPU-a": 8, "GPU-b": 8})
    monkeypatch.setenv("DIE_AFTER", "1")
    assert "died" in lab.run()[1]
    monkeypatch.setenv("TRAIN", "del os.environ['CUDA_VISIBLE_DEVICES']")
    status, output = lab.run()
    assert (status, lab.results()) == (1, [])
    assert "but fairseq took the CPU" in output


def test_one_full_card_does_not_refuse_the_sweep(lab, cards):
    cards(TWO_CARDS, {"GPU-a": "CUDA error: out of memory", "GPU-b": 8})
    assert "on Card GPU-b" in lab.run()[1]
    cards(TWO_CARDS, dict.fromkeys(["GPU-a", "GPU-b"], "CUDA error: out of memory"))
    with pytest.raises(InputError, match="every visible GPU is full"):
        lab.run("--seeds 2")


@pytest.mark.parametrize(
    ("free", "need", "expected"),
    [((7, 12), 2, (3, 6)), ((7, 12), 8.4, (0, 1)), ((7, 12), 28, (0, 1)), ((79, 80), inf, (1, 1))],
)
def test_runs_to_a_card_follow_their_need_and_its_free_memory(free, need, expected):
    gpus = [devices.Gpu("", size, name) for size, name in zip(free, "ab", strict=True)]
    (stop := threading.Event()).set()  # So the first run without room does not wait.
    pool, shares = devices.GpuPool(gpus, stop), Counter()
    with ExitStack() as running, pytest.raises(InterruptedError):
        while True:
            shares[running.enter_context(pool.reserved(need)).selector] += 1
    assert (shares["a"], shares["b"]) == expected
    with pool.reserved(need):
        pass


@pytest.mark.parametrize(
    ("failures", "status", "cause"), [(1, 0, "CUBLAS_STATUS_ALLOC_FAILED"), (2, 1, "out of memory")]
)
def test_a_run_that_ran_out_of_memory_runs_again_alone(
    lab, cards, monkeypatch, failures, status, cause
):
    cards(TWO_CARDS, {"GPU-a": 8, "GPU-b": 8})
    monkeypatch.setattr(
        checking,
        "check_rows",
        lambda runs, *_: {runs[0].folder.parent: checking.Check(gpu_bytes=1)},
    )
    log = "open(os.path.dirname(sys.argv[sys.argv.index('--save-dir') + 1]) + '/train.log').read()"
    fail = f"sys.exit('CUDA error: {cause}')"
    monkeypatch.setenv("TRAIN", f"{log}.count('$ fairseq') > {failures} or {fail}")
    found, output = lab.run("--seeds 2")
    assert (found, "out of memory (log: " in output) == (status, bool(status))
    assert lab.file("train.log", "models").read_text().count("$ fairseq") == 2


@pytest.mark.parametrize(
    ("variables", "threads"),
    [({}, 8), ({"OMP_NUM_THREADS": "3"}, 3), ({"SLURM_CPUS_ON_NODE": "2"}, 2)],
)
def test_threads_follow_the_user_and_the_job_and_do_not_spin(lab, monkeypatch, variables, threads):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    for name in ("OMP_NUM_THREADS", "OMP_WAIT_POLICY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv(
        "TRAIN", "print(os.environ['OMP_NUM_THREADS'], os.environ['OMP_WAIT_POLICY'])"
    )
    lab.run()
    assert f"\n{threads} passive\n" in lab.file("train.log").read_text()
