"""The speed of training updates, and a GPU's operations, as the lines of Markdown tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import cases
from benchmarks.cases import CASES, MLE, Case
from benchmarks.timing import NOW, Worker, worker

_MET, _META = "--criterion met", "--criterion met_meta"


class Side(NamedTuple):
    worker: Worker
    flags: str
    without: str = ""


def _row(*cells: object) -> str:
    texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    return f"| {' | '.join(texts)} |"


def _heading(*cells: str) -> str:
    return f"{_row(*cells)}\n|{'---|' * len(cells)}"


def _speed_over(work: Path, case: Case, side: Side, other: Side) -> float:
    """Return the first side's tokens a second, over the other's."""
    for each in (side, other):
        checkpoint = None if "--arch" in each.flags else case.checkpoint(work)
        each.worker.send("build", case.data(work), f"{case.flags} {each.flags}", checkpoint)
    side.worker.answer()
    other.worker.answer()
    for each in (side, other):
        each.worker.send("time", case.timed_updates, each.without)
    return side.worker.answer() / other.worker.answer()


def over_the_earlier_release(work: Path, earlier: Path) -> Iterator[str]:
    yield _heading("Speed over the earlier release", "MLE", "`met`")
    with worker(NOW) as now, worker(earlier) as then:
        for case in CASES:
            speeds = [_speed_over(work, case, Side(now, f), Side(then, f)) for f in (MLE, _MET)]
            yield _row(case, *speeds)


def methods(work: Path, earlier: Path) -> Iterator[str]:
    others = _MET, _META, "--criterion maml", f"{MLE} --met-bf16"
    names = "`met`", "`met_meta`", "`maml`", "MLE with `--met-bf16`", "Stock fairseq"
    yield _heading("Time, in updates with MLE", *names)
    with worker(NOW) as first, worker(NOW) as second:
        for case in (cases.TRANSFORMER, cases.LSTM, cases.EMBEDDING):
            mle = Side(first, MLE)
            costs = [_speed_over(work, case, mle, Side(second, flags)) for flags in others]
            stock = case.stock and _speed_over(work, case, mle, Side(second, f"{case.stock} {MLE}"))
            yield _row(case, *costs, stock or "")


def operations(work: Path, earlier: Path) -> Iterator[str]:
    yield _heading("Operation", "Measured on", "Time without it")
    with worker(NOW) as first, worker(NOW) as second:
        for operation, case, flags in (
            ("packing", cases.SMALL_TRANSFORMER, MLE),
            ("dropout", cases.SMALL_TRANSFORMER, MLE),
            ("lstm_layer", cases.SMALL_EMBEDDING, MLE),
            ("input_feeding", cases.SMALL_LSTM, MLE),
            ("shared_weight", cases.LSTM, _META),
        ):
            gain = _speed_over(work, case, Side(first, flags), Side(second, flags, operation))
            yield _row(f"`{operation}`", f"{case}, `{flags.split()[1]}`", gain)


def on_a_gpu(work: Path, earlier: Path) -> Iterator[str]:
    yield _heading("An update", "Operations", "Earlier", "Our waits", "Earlier", "fairseq's waits")
    with worker(NOW) as now, worker(earlier) as then:
        for arch, flags in (
            *(("met_transformer", flags) for flags in (MLE, _MET, _META)),
            ("met_lstm", _MET),
            ("embedding_attention_lstm", _MET),
        ):
            # Widths change no count.
            widths = f"--embed-dim 8 --{'ffn' if 'transformer' in arch else 'hidden'}-dim 8"
            words = f"--arch {arch} {flags} {widths} --batch-size 128"
            for each in (now, then):
                each.send("build", cases.SMALL_TRANSFORMER.data(work), words, None)
                each.answer()
                each.send("count")
            launched, our_waits, other_waits, longest = now.answer()
            launched_then, our_waits_then, _, _ = then.answer()
            counts = launched, launched_then, our_waits, our_waits_then, other_waits
            yield _row(f"`{arch}`, `{flags.split()[1]}`", *(f"{count:,}" for count in counts))
    yield f"\nThe batch has 128 pairs of COGS, and its longest target has {longest} tokens."
