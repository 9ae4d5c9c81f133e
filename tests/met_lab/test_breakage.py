"""`met run` and `met prepare` when things break, with stand-ins for fairseq's commands."""

import errno
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from met_lab.execution import checkpoints, forking, processes, sharing
from met_lab.execution.worker import RunFailed, Worker
from tests.helpers import FORMAT_1, environment
from tests.met_lab.stand_ins.fairseq_cli.train import save

# A process and its child hold a FIFO open for as long as either lives.
LINGER = """
import time
fifo = open({fifo!r}, "w")
if os.fork() == 0:
    print("started", file=fifo, flush=True)
time.sleep(60)
os._exit(1)
"""
# `met`, without the check of its rows, which needs the real fairseq.
UNCHECKED = """
from collections import defaultdict
from met_lab import cli
from met_lab.execution import checking
checking.check_rows = lambda *_: defaultdict(checking.Check)
cli.main()
"""
TORCH_ON_A_FULL_DISK = """
try:
    raise OSError({number}, os.strerror({number}))
finally:
    raise RuntimeError("unexpected pos 64 vs 0")
"""


@pytest.mark.parametrize(
    ("forks", "number"), [(False, signal.SIGKILL), (True, signal.SIGKILL), (True, signal.SIGTERM)]
)
def test_no_process_outlives_the_command(fork_server, lab, tmp_path, forks, number):
    os.mkfifo(fifo := tmp_path / "fifo")
    linger = LINGER.format(fifo=str(fifo))
    arguments, variables = lab.arguments(), environment(TRAIN=linger)
    if forks:
        (tmp_path / "lingering").mkdir()
        (tmp_path / "lingering/__init__.py").write_text(f"import os\n{linger}")
        arguments = lab.arguments(flags=f"--user-dir {tmp_path / 'lingering'}")
        variables["MET_FORK_SERVER"] = fork_server
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:

        def heard():
            return reader.read(100) if select.select([reader], [], [], 30)[0] else b"nothing"

        with subprocess.Popen(
            [sys.executable, "-c", UNCHECKED, *arguments], env=variables
        ) as process:
            assert heard().startswith(b"started")
            process.send_signal(number)
        while rest := heard():
            assert rest != b"nothing", "a process still lives"


SLEEPER = """
import os, sys, time
with open(sys.argv[1], "a") as file:
    print(os.getppid(), file=file, flush=True)
    time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")
def test_a_fork_whose_guard_is_killed_ends_and_no_second_one_starts(fork_server, tmp_path):
    (script := tmp_path / "sleeper.py").write_text(SLEEPER)
    os.mkfifo(fifo := tmp_path / "fifo")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        guards = []

        def kill_the_guard():
            if said := reader.read(100):
                guards.append(int(said))
                os.kill(guards[-1], signal.SIGKILL)

        command = [sys.executable, str(script), str(fifo)]
        with pytest.raises(RunFailed, match="killed by signal 9"):
            Worker(fork_server=fork_server).call(
                command, [], tmp_path / "log", watch=kill_the_guard
            )
        # A FIFO reads as empty once no process has it open.
        assert select.select([reader], [], [], 30)[0] and reader.read(100) == b""
    assert len(guards) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")
def test_commands_still_run_after_the_fork_server_is_killed(tmp_path, monkeypatch):
    started, servers = processes.started, []

    @contextmanager
    def noting(*arguments, **options):
        with started(*arguments, **options) as process:
            servers.append(process)
            yield process

    monkeypatch.delenv(forking.VARIABLE, raising=False)
    monkeypatch.setattr(processes, "started", noting)
    (script := tmp_path / "hello.py").write_text("print('hello')")
    deadline = time.monotonic() + 30

    def watch():
        assert time.monotonic() < deadline, "it hangs"

    with forking.server() as address:
        servers[0].kill()
        Worker(fork_server=address).call(
            [sys.executable, str(script)], [], tmp_path / "log", watch=watch
        )
    assert (tmp_path / "log").read_text().endswith("hello\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")
def test_a_fork_finds_modules_on_a_relative_pythonpath(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/helper.py").write_text(
        "import sys\nprint('a fork:', 'fairseq' in sys.modules)"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "mine")
    monkeypatch.delenv(forking.VARIABLE, raising=False)
    with forking.server() as address:
        Worker(fork_server=address).call([sys.executable, "-m", "helper"], [], tmp_path / "log")
    assert (tmp_path / "log").read_text().endswith("a fork: True\n")


def test_a_failed_run_shows_its_cause_and_log_and_stops_no_other(lab, monkeypatch):
    monkeypatch.setenv("TRAIN", "'2000000' in sys.argv or sys.exit('error: a bad flag')")
    status, output = lab.run("--jobs 1 --seeds 2")
    assert (status, [result["seed"] for result in lab.results()]) == (1, [2])
    assert output.endswith(f"seed 1: a bad flag (log: {lab.file('train.log', 'models')})\n")


def test_a_resumed_run_records_the_time_of_all_its_attempts(lab, monkeypatch):
    monkeypatch.setenv("DIE_AFTER", "1")
    assert (lab.run()[0], lab.run()[0]) == (1, 0)
    assert lab.results()[0]["time"]["training_seconds"] == 300


def cut(content):
    return content[:50]


@pytest.mark.parametrize(
    ("update", "damage"),
    [(2, cut), (3, cut), (3, lambda content: content.replace(b"weights", bytes(7))), (3, None)],
)
def test_a_lost_best_checkpoint_is_redone_and_then_scored(lab, monkeypatch, update, damage):
    monkeypatch.setenv("DIE_AFTER", str(update))
    lab.run()
    best = lab.file("checkpoints/checkpoint_best.pt", "models")
    best.write_bytes(damage(best.read_bytes())) if damage else best.unlink()
    monkeypatch.delenv("DIE_AFTER")
    assert lab.run()[0] == 0
    assert [(r["chosen_update"], r["dev_exact_match"]) for r in lab.results()] == [(2, 30)]
    # At update 2 the last checkpoint is also the best, and nothing need be repeated.
    assert lab.file("train.log").read_text().count("train_inner") == {2: 3, 3: 6}[update]


@pytest.mark.parametrize(
    ("before", "needs_best", "after"),
    [
        ({"last": None}, True, {}),
        ({"1_3": 3, "best": 2, "last": None}, True, {"1_3": 3, "best": 2, "last": 3}),
        ({"1_2": 2, "best": 1, "last": 1}, True, {"1_2": 2, "best": 2, "last": 2}),
        ({"1_1": 1, "best": None, "last": 3}, True, {"1_1": 1, "best": 1, "last": 1}),
        ({"best": 1, "last": 3}, True, {"best": 1, "last": 1}),
        ({"best": None, "last": 3}, False, {"last": 3}),
    ],
)
def test_recovery_keeps_all_the_work_it_can(tmp_path, before, needs_best, after):
    def path(name):
        return tmp_path / f"checkpoint_{name}.pt"

    for name, updates in before.items():
        save(path(name), updates) if updates else path(name).write_text("cut")
    assert checkpoints.recover(tmp_path, needs_best) == after.get("last", 0)
    found = {file: checkpoints.read(file).updates for file in tmp_path.iterdir()}
    assert found == {path(name): updates for name, updates in after.items()}


def test_a_flipped_byte_anywhere_is_no_error(tmp_path):
    save(path := tmp_path / "checkpoint.pt", 1)
    whole, saved = path.read_bytes(), checkpoints.read(path)
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        assert checkpoints.read(path) in (None, saved)


def test_a_run_that_stopped_early_trains_no_further_after_a_kill_in_decoding(lab, monkeypatch):
    monkeypatch.setenv("GENERATE", "sys.exit('killed')")
    assert lab.run(flags="--max-update 9 --patience 1")[0] == 1
    monkeypatch.delenv("GENERATE")
    monkeypatch.setenv("TRAIN", "sys.exit('it trains')")
    assert lab.run(flags="--max-update 9 --patience 1")[0] == 0


def test_a_real_checkpoint_is_read_without_torch():
    saved = checkpoints.read(FORMAT_1 / "met_lstm.pt")
    assert saved == checkpoints.Saved(100, pytest.approx(8.459, abs=1e-3), 16.26, 16.26)


@pytest.mark.parametrize(
    ("command", "number"), [("TRAIN", errno.ENOSPC), ("GENERATE", errno.EDQUOT)]
)
def test_a_full_disk_is_named_under_other_errors(lab, monkeypatch, command, number):
    monkeypatch.setenv(command, TORCH_ON_A_FULL_DISK.format(number=number))
    assert f"the disk is full ({os.strerror(number)})" in lab.run()[1]


def test_a_full_disk_is_named_when_even_the_log_could_not_be_written(lab, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setenv("TRAIN", "sys.exit(1)")
    monkeypatch.setattr(os, "fsync", no_space)
    monkeypatch.setattr(sharing, "keep_how_to_repeat", lambda *_: None)
    assert "the disk is full" in lab.run()[1]
