"""Which device a run gets, with stand-ins for torch and nvidia-smi."""

import json
from collections import Counter

import pytest

from data_prep.base import processes
from data_prep.base.errors import InputError
from met_lab.execution import devices, local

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
    assert "seed 1: on the CPU\n" in lab.run("--cpu")[1]
    assert "1 finished before" in lab.run(flags="--cpu")[1]
    assert [result["hardware"]["gpu"] for result in lab.results()] == [None]


def test_each_run_says_its_device_and_records_it(lab, cards, tmp_path):
    cards(TWO_CARDS, {"GPU-a": 8, "GPU-b": 9})
    (tmp_path / "grid.yaml").write_text("grids:\n- --cpu: [true, null]")
    _, output = lab.run("--jobs 1 --recipe", tmp_path / "grid.yaml")
    assert "--cpu --max-update 3 seed 1: on the CPU\n" in output
    assert "baseline --max-update 3 seed 1: on Card GPU-b (CUDA_VISIBLE_DEVICES=GPU-b)\n" in output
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


@pytest.mark.parametrize(
    ("free", "options", "expected"),
    [
        ((7, 12), "--threads 1", (3, 6)),
        ((7, 12), "--threads 1 --size paper", (1, 2)),
        ((1, 12), "--threads 1", (0, 6)),
        ((1, 1), "--threads 1", (1, 1)),
        ((80, 80), "--threads 4", (4, 4)),
        ((80, 80), "--threads 64", (1, 1)),
    ],
)
def test_runs_to_a_card_follow_its_free_memory_and_the_cores(
    lab, cards, monkeypatch, free, options, expected
):
    def count(runs, jobs, threads, gpus):
        shares.update(gpu.selector for gpu in gpus[:jobs])
        return {run.folder: "not run" for run in runs}

    shares = Counter()
    cards(TWO_CARDS, dict(zip(("GPU-a", "GPU-b"), free, strict=True)))
    monkeypatch.setattr(processes, "core_count", lambda: 32)
    monkeypatch.setattr(local, "run_locally", count)
    lab.run(options)
    assert (shares["GPU-a"], shares["GPU-b"]) == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [("TRAIN", "error: out of memory"), ("GENERATE", "CUDA error: out of memory\nFor debugging")],
)
def test_out_of_memory_is_passed_on_with_advice(lab, monkeypatch, command, message):
    monkeypatch.setenv(command, f"sys.exit({message!r})")
    last_line = lab.run()[1].splitlines()[-1]
    assert "out of memory (log: " in last_line
    assert last_line.endswith("--jobs lowers the number of runs that share a card")
