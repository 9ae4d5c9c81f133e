"""What is measured, and the data and trained models that it needs."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import cpu_seconds, quoted

MLE = "--criterion cross_entropy --sentence-avg"
# fairseq's own models at our widths, with its task and its Adam.
_STOCK = "--task translation --use-old-adam"
STOCK_TRANSFORMER = " ".join(
    f"--{side}-layers 3 --{side}-embed-dim 256 --{side}-ffn-embed-dim 512 "
    f"--{side}-attention-heads 4 --{side}-normalize-before"
    for side in ("encoder", "decoder")
)
STOCK_TRANSFORMER += f" {_STOCK} --arch transformer --attention-dropout 0.1 --relu-dropout 0.1"
STOCK_LSTM = f"{_STOCK} --arch lstm --encoder-layers 2 --decoder-layers 2 --dropout 0.4"


class Case(NamedTuple):
    arch: str
    benchmark: str
    # Earlier releases skipped the gradient of unlikely negatives, so the model is trained first.
    pretraining_updates: int
    timed_updates: int
    stock: str | None = None

    def __str__(self) -> str:
        return f"`{self.arch}`, {self.benchmark}"

    @property
    def flags(self) -> str:
        return f"--arch {self.arch} --batch-size 64"

    def data(self, work: Path) -> Path:
        return work / self.benchmark.replace("/", "-")

    def checkpoint(self, work: Path) -> Path:
        return work / self.arch / "checkpoint_last.pt"


SMALL_TRANSFORMER = Case("met_transformer_small", "cogs", 2000, 16)
SMALL_LSTM = Case("met_lstm_small", "geoquery/query", 1000, 24)
SMALL_EMBEDDING = Case("embedding_attention_lstm_small", "scan/jump", 1000, 24)
TRANSFORMER = Case("met_transformer", "scan/jump", 300, 6, STOCK_TRANSFORMER)
LSTM = Case("met_lstm", "scan/jump", 200, 4, STOCK_LSTM)
EMBEDDING = Case("embedding_attention_lstm", "scan/jump", 400, 12)
CASES = SMALL_TRANSFORMER, SMALL_LSTM, SMALL_EMBEDDING, TRANSFORMER, LSTM, EMBEDDING


def make_ready(work: Path, earlier: Path) -> None:
    """Prepare the data and train each model with the earlier release, unless that is done."""
    for case in CASES:
        data, updates = quoted(case.data(work)), case.pretraining_updates
        if not case.data(work).exists():
            cpu_seconds((earlier, f"met prepare {case.benchmark} --out {data}"))
        if not case.checkpoint(work).exists():
            command = f"""fairseq-train {data} --user-dir "$PLUGIN" --task met_translation {MLE}
                --arch {case.arch} --optimizer adam --adam-betas 0.9,0.98 --lr 2e-3 --clip-norm 5
                --lr-scheduler polynomial_decay --warmup-updates {updates // 10} --batch-size 32
                --total-num-update {updates} --max-update {updates} --length-pool 256
                --disable-validation --no-epoch-checkpoints --save-interval {updates}
                --num-workers 0 --save-dir {quoted(case.checkpoint(work).parent)}"""
            cpu_seconds((earlier, command.replace("\n", " ")))
