"""The time of whole commands, each as a sentence."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import met_lab
from benchmarks.cases import SMALL_TRANSFORMER
from benchmarks.timing import NOW, cpu_seconds, quoted

# The widths of the preset few-pairs-lstm.
_STOCK_LSTM = (
    "--arch lstm --encoder-bidirectional --encoder-embed-dim 64 --encoder-hidden-size 64 "
    "--decoder-embed-dim 64 --decoder-hidden-size 128 --decoder-out-embed-dim 128"
)
_FURTHER_RUNS = 5


def decoding(work: Path, earlier: Path) -> Iterator[str]:
    data, checkpoint = SMALL_TRANSFORMER.data(work), SMALL_TRANSFORMER.checkpoint(work)
    command = (
        f'fairseq-generate {quoted(data)} --user-dir "$PLUGIN" --path {quoted(checkpoint)} '
        "--task cogs --beam 1 --batch-size 256 --num-workers 0 --scoring exact_match"
    )
    files = work / "decoded-now.txt", work / "decoded-earlier.txt"
    now, then = cpu_seconds(
        (NOW, f"{command} > {quoted(files[0])}"), (earlier, f"{command} > {quoted(files[1])}")
    )
    ours, theirs = (dict(re.findall(r"(?m)^H-(\d+)\t\S+\t(.*)", f.read_text())) for f in files)
    cut = sum(ours[row] != text and text.startswith(ours[row]) for row, text in theirs.items())
    same = sum(ours[row] == text for row, text in theirs.items())
    yield f"Decoding COGS takes {now:.0f} s, and is {then / now:.2f} x as fast as before."
    yield f"Of its {len(theirs):,} outputs, {same:,} are the same, and {cut:,} stop sooner."


def start_up(work: Path, earlier: Path) -> Iterator[str]:
    grid = "met run geoquery/query --model lstm --out {} --seeds {} -- --max-update 10"
    with tempfile.TemporaryDirectory() as out:
        one, several, starts = cpu_seconds(
            (NOW, grid.format(quoted(Path(out, "one")), 1)),
            (NOW, grid.format(quoted(Path(out, "several")), 1 + _FURTHER_RUNS)),
            (NOW, "fairseq-train --help\n" * _FURTHER_RUNS),
        )
    further = (several - one) / _FURTHER_RUNS
    yield f"A further run of 10 updates takes {further:.1f} s, or {(several - one) / starts:.2f}"
    yield f"start-ups of fairseq-train, which take {starts / _FURTHER_RUNS:.1f} s each."


def sweep(work: Path, earlier: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as out:
        grid = "geoquery/query --model lstm --method baseline,met"
        script = met_lab.script(
            "geoquery/query", model="lstm", method=["baseline", "met"], out=Path(out, "loop")
        )
        loop = script.replace(" --bidirectional", "").replace("--arch met_lstm_small", _STOCK_LSTM)
        ours, theirs = cpu_seconds(
            (NOW, f"met run {grid} --out {quoted(Path(out, 'sweep'))}"), (NOW, loop)
        )
    yield f"A sweep of GeoQuery takes {ours:.0f} s, and is {theirs / ours:.2f} x as fast as a loop."
