import json
import os
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from met_lab.cli import app
from met_lab.execution import checking, view, worker
from tests.helpers import OWN_DATA, SAMPLES, TINY, planned, words

STAND_INS = Path(__file__).parent / "stand_ins"


class Lab:
    """`met run` in this process, on prepared data, with stand-ins for every other program."""

    def __init__(self, out, capsys):
        self.out, self._capsys = out, capsys
        files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
        self.data = words(*OWN_DATA)
        (run,) = planned(model="lstm", out=out, **files)
        shutil.copytree(TINY, run.data_folder)

    def arguments(self, *options, flags=""):
        ours = words("run", *self.data, "--model lstm --out", self.out)
        return ours + words(*options, "-- --max-update 3", flags)

    def run(self, *options, flags=""):
        """The exit status, and what went to stderr."""
        status = app(self.arguments(*options, flags=flags), standalone_mode=False)
        return status or 0, self._capsys.readouterr().err

    def file(self, name, stage="runs"):
        (path,) = self.out.glob(f"{stage}/*/seed1/{name}")
        return path

    def results(self):
        return [json.loads(path.read_text()) for path in sorted(self.out.rglob("result.json"))]


@pytest.fixture
def stand_ins(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(STAND_INS / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("CARDS", "{}")
    monkeypatch.setenv("MET_FORK_SERVER", "off")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def lab(stand_ins, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(view, "REFRESH_SECONDS", 0.01)
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(checking, "check_rows", lambda *_: defaultdict(checking.Check))
    return Lab(tmp_path / "out", capsys)
