"""Paths, and ways to run the real commands."""

import json
import os
import re
import shlex
import subprocess
import sysconfig
from pathlib import Path
from unittest import mock

from data_prep.base import hub
from met_lab.api.running import request

ROOT = Path(__file__).parent.parent
PLUGIN = ROOT / "met_plugin"
SAMPLES = ROOT / "tests/fixtures/samples"
FORMAT_1 = ROOT / "tests/fixtures/format1"
FORMAT_2 = ROOT / "tests/fixtures/format2"
FORMAT_3 = ROOT / "tests/fixtures/format3"
FORMAT_4 = ROOT / "tests/fixtures/format4"
# Three seeds each of some real runs on SCAN, of formats 1 and 2.
SOME_RESULTS = ROOT / "tests/fixtures/results.jsonl.gz"
# The samples, prepared: 77 training rows, 13 dev and 15 test, the last two with unknown words.
TINY = FORMAT_1 / "data"
OWN_DATA = [
    p for name in ("train", "valid", "test") for p in (f"--{name}", SAMPLES / f"{name}.tsv")
]

OUR_MODELS = {
    "met_transformer": "--embed-dim 8 --ffn-dim 12 --attention-heads 2 --encoder-layers 2 "
    "--decoder-layers 2 --max-relative-position 3 --embed-scale 1",
    "met_lstm": "--embed-dim 6 --hidden-dim 8",
    "embedding_attention_lstm": "--embed-dim 8 --hidden-dim 6",
}
STOCK_MODELS = {
    "lstm": "--encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8",
    "transformer": "--encoder-embed-dim 8 --decoder-embed-dim 8 --encoder-ffn-embed-dim 8 "
    "--encoder-layers 1 --decoder-layers 1 --encoder-attention-heads 2 "
    "--decoder-attention-heads 2",
}
CRITERIONS = ["met", "met_meta", "maml", "maml --met-weight 1"]


def tiny(arch):
    return f"--arch {arch} {(OUR_MODELS | STOCK_MODELS)[arch]}"


def words(*parts):
    """Strings are split as a shell would; paths and numbers stay whole."""
    return [w for p in parts for w in (shlex.split(p) if isinstance(p, str) else [str(p)])]


def environment(**changes):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return os.environ | {"PATH": path} | changes


def run(*parts, check=True, **options):
    options.setdefault("env", environment())
    done = subprocess.run(words(*parts), capture_output=True, text=True, timeout=900, **options)
    assert not (check and done.returncode), done.stdout[-1500:] + done.stderr[-3000:]
    return done


def fairseq(program, data, *parts, **options):
    return run(
        f"fairseq-{program}", data, "--user-dir", PLUGIN, "--num-workers 0", *parts, **options
    )


def refusal(*parts, **options):
    """The one line with which a `met` command refuses its input."""
    done = run("met", *parts, check=False, **options)
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def _config_without_a_network(name):
    return ROOT / f"tests/fixtures/hub/{'t5' if 't5' in name else 'decoder'}/config.json"


def planned(benchmark=None, out=ROOT / "out", **grid):
    """The runs that met_lab.run would carry out."""
    with mock.patch.object(hub, "download_config", _config_without_a_network):
        return request(benchmark, **grid).runs(out)


def logged(output, tag):
    return [json.loads(text) for text in re.findall(rf"\b{tag}\b[^{{\n]*(\{{\".*\}})", output)]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}
